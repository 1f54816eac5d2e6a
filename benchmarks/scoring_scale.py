"""siaug-score on an archive of small files: memory, a rerun with nothing new, and optionally kills.

    python -m benchmarks.scoring_scale [MODEL] [--files 100000] [--kills 20]

Without a model it uses the tests' tiny one, which leaves only the scorer's own cost.
Memory is the peak over all processes together: PSS counts a shared page once, RSS in every process.
"""

import argparse
import io
import random
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
from PIL import Image

from tests.export.tiny_model import write_tiny_model

COMMAND = Path(sys.executable).with_name("siaug-score")


def write_archive(folder: Path, count: int) -> None:
    rng = np.random.default_rng(0)
    contents = [io.BytesIO() for _ in range(97)]
    for content in contents:
        Image.fromarray(rng.integers(0, 256, (8, 8), np.uint8)).resize((128, 128)).save(content, "JPEG")
    for index in range(count):
        file = folder / f"study-{index // 100}" / f"{index}.jpg"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(contents[index % len(contents)].getvalue())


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
    args = parser.parse_args()
    with TemporaryDirectory() as scratch:
        archive, whole, broken = (Path(scratch) / name for name in ("archive", "whole.csv", "broken.csv"))
        write_archive(archive, args.files)
        model = args.model or write_tiny_model(Path(scratch) / "tiny.onnx", list("ABCDEFGHIJKLMN"), size=128)
        command = [COMMAND, model, archive, "-o"]

        print(f"{f'{args.files:,} files':<20}{'seconds':>10}{'PSS, MB':>10}{'RSS, MB':>10}")
        first = measure("first run", [*command, whole])
        rerun = measure("nothing new", [*command, whole])
        if (rows := whole.read_bytes().count(b"\n") - 1) != args.files:
            sys.exit(f"The output has {rows:,} rows.")
        if args.kills:
            killed = kill_repeatedly([*command, broken], args.kills, 1.5 * (rerun + first / args.kills))
            measure(f"after {killed} kills", [*command, broken])
            if broken.read_bytes() != whole.read_bytes():
                sys.exit("The killed runs gave other rows than the unbroken one.")
            print("The killed runs gave the unbroken run's output, byte for byte.")


if __name__ == "__main__":
    main()
