"""siaug-score on an archive of small files: memory, a rerun with nothing new, and optionally kills.

    python -m benchmarks.scoring_scale [MODEL] [--files 100000] [--kills 20]
    python -m benchmarks.scoring_scale --old-rows 500000     a night with one new file
    python -m benchmarks.scoring_scale --release             beside release 0.1.0

Without a model it uses the tests' tiny one, which leaves only the scorer's own cost.
Memory is the peak over all processes together: PSS counts a shared page once, RSS in every process.
"""

import argparse
import io
import os
import random
import re
import resource
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
from PIL import Image
from pydicom import dcmread, uid

from benchmarks.radiographs import write_radiographs
from monai_siaug.deployed.ledger import ledger_path
from siaug_serving.inputs import Listing
from siaug_serving.ledger_file import writing
from siaug_serving.reading import digest
from tests.conftest import ROOT
from tests.export.tiny_model import write_tiny_model
from tests.release.released import shell, unpack_release

COMMAND = Path(sys.executable).with_name("siaug-score")
LABELS = list("ABCDEFGHIJKLMN")


def write_archive(folder: Path, count: int) -> None:
    rng = np.random.default_rng(0)
    contents = [io.BytesIO() for _ in range(97)]
    for content in contents:
        Image.fromarray(rng.integers(0, 256, (8, 8), np.uint8)).resize((128, 128)).save(content, "JPEG")
    for index in range(count):
        file = folder / f"study-{index // 100}" / f"{index}.jpg"
        if index % 100 == 0:
            file.parent.mkdir(parents=True)
        # Bytes after the end of a JPEG make each file an image of its own.
        file.write_bytes(contents[index % len(contents)].getvalue() + str(index).encode())


def measure(name: str, command: list) -> float:
    start = time.perf_counter()
    peak = np.zeros(2)
    run = psutil.Popen(command, stderr=subprocess.DEVNULL)
    while True:
        with suppress(psutil.NoSuchProcess):
            uses = [process.memory_full_info() for process in (run, *run.children())]
            peak = np.maximum(peak, np.sum([(use.pss, use.rss) for use in uses], axis=0) / 1e6)
        with suppress(psutil.TimeoutExpired):
            if code := run.wait(0.25):
                sys.exit(f"siaug-score ended with exit code {code}")
            break
    seconds = time.perf_counter() - start
    print(f"{name:<20}{seconds:>10.1f}{peak[0]:>10.0f}{peak[1]:>10.0f}", flush=True)
    return seconds


def timed(command: list, **options: object) -> np.ndarray:
    """Seconds on the clock and on the processors."""
    before = np.array([time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])])
    subprocess.run(command, check=True, stderr=subprocess.DEVNULL, **options)
    return [time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])] - before


def one_new_file(folder: Path, model: Path, count: int) -> None:
    """The old rows are copies of one true DICOM row, each for a file of its own, which is there but empty."""
    archive, output = folder / "archive", folder / "scores.csv"
    first, new = write_radiographs(folder / "films", 2)
    film = dcmread(first)
    film.StudyInstanceUID, film.SeriesInstanceUID = uid.generate_uid(), uid.generate_uid()
    film.save_as(first)
    for index in range(count):
        if index % 1000 == 0:
            (month := archive / f"month-{index // 1000:03}").mkdir(parents=True)
        os.mknod(f"{month}/IM{index:06}")
    command = [COMMAND, model, archive, "-o", output]
    timed([COMMAND, model, first, "-o", output])
    with writing(ledger_path(output)) as ledger, ledger.db:
        [result], line = ledger.results("1"), ledger.value("SELECT line FROM rows")
        for source in Listing([archive]).files:
            key = digest(source.path)
            copy = ledger.save(result._replace(id=None, path=source.path, image=key, content=key))
            text = line.replace(bytes(first), source.location)
            row = (source.location, source.stamp, "never", copy.id, source.path, text)
            ledger.db.execute("INSERT INTO rows VALUES (?, ?, ?, ?, ?, ?)", row)
    output.unlink()
    timed(command)
    new.rename(archive / "new.dcm")
    night = timed(command)
    if (rows := output.read_bytes().count(b"\n") - 1) != count + 2:
        sys.exit(f"The output has {rows:,} rows.")
    before = np.array([time.perf_counter(), time.process_time()])
    Listing([archive])
    listing = [time.perf_counter(), time.process_time()] - before
    print(f"{f'{count:,} old rows':<20}{'seconds':>10}{'CPU':>10}   ({output.stat().st_size / 1e6:.0f} MB)")
    for name, cost in {
        "one new file": night,
        "listing alone": listing,
        "beyond listing": night - listing,
    }.items():
        print(f"{name:<20}{cost[0]:>10.1f}{cost[1]:>10.1f}")


def beside_release(folder: Path) -> None:
    """With the tiny model, where any cost of the scorer's own shows most. The best of three runs."""
    release = unpack_release(folder / "release")
    script = "from tests.export.tiny_model import *; from pathlib import Path"
    script += f"; write_tiny_model(Path('m.onnx'), {LABELS}, 128)"
    shell(f'python -c "{script}"', folder, release)
    write_archive(folder / "small JPEGs", 3000)
    for index, file in enumerate(write_radiographs(folder / "full-size DICOMs", 4) * 40):
        file.with_name(f"copy-{index}").hardlink_to(file)
    print(f"{'seconds (CPU)':<20}{'0.1.0':>16}{'today':>16}")
    for kind in ("small JPEGs", "full-size DICOMs"):
        costs = np.zeros((3, 2, 2))
        for attempt, index in np.ndindex(3, 2):
            code = (release, ROOT)[index]
            command = [COMMAND, "m.onnx", kind, "-o", f"{kind}-{attempt}-{index}.csv"]
            environment = os.environ | {"PYTHONPATH": f"{code}{os.pathsep}{code / 'serving'}"}
            costs[attempt, index] = timed(command, cwd=folder, env=environment)
        print(f"{kind:<20}" + "".join(f"{f'{clock:.2f} ({cpu:.2f})':>16}" for clock, cpu in costs.min(0)))


def timeless(file: Path) -> bytes:
    return re.sub(rb"\d{4}-\d\d-\d\dT[\d:]{8}Z", b"", file.read_bytes())


def kill_repeatedly(command: list, kills: int, longest: float) -> int:
    """How many runs were still going when their kill came."""
    moments = random.Random(0)
    killed = 0
    for _ in range(kills):
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as run:
            time.sleep(moments.uniform(0, longest))
            run.kill()
        killed += run.returncode < 0
    return killed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model", type=Path, nargs="?")
    parser.add_argument("--files", type=int, default=100_000)
    parser.add_argument("--kills", type=int, default=0, help="then compare a run broken by this many kill -9")
    parser.add_argument("--old-rows", type=int)
    parser.add_argument("--release", action="store_true")
    args = parser.parse_args()
    with TemporaryDirectory() as scratch:
        archive, whole, broken = (Path(scratch) / name for name in ("archive", "whole.csv", "broken.csv"))
        model = args.model or write_tiny_model(Path(scratch) / "tiny.onnx", LABELS, size=128)
        if args.old_rows:
            return one_new_file(Path(scratch).resolve(), model, args.old_rows)
        if args.release:
            return beside_release(Path(scratch))
        write_archive(archive, args.files)
        command = [COMMAND, model, archive, "-o"]

        print(f"{f'{args.files:,} files':<20}{'seconds':>10}{'PSS, MB':>10}{'RSS, MB':>10}")
        first = measure("first run", [*command, whole])
        rerun = measure("nothing new", [*command, whole])
        if (rows := whole.read_bytes().count(b"\n") - 1) != args.files:
            sys.exit(f"The output has {rows:,} rows.")
        if args.kills:
            killed = kill_repeatedly([*command, broken], args.kills, 1.5 * (rerun + first / args.kills))
            measure(f"after {killed} kills", [*command, broken])
            if timeless(broken) != timeless(whole):
                sys.exit("The killed runs gave other rows than the unbroken one.")
            print("The killed runs gave the unbroken run's output, but for the times of scoring.")


if __name__ == "__main__":
    main()
