"""`siaug ingest` beside pydicom's own functions, on Linux.

    python -m benchmarks.ingest                          # speed per core, and on all cores
    python -m benchmarks.ingest --kinds jpeg_2000        # the same for one codec
    python -m benchmarks.ingest --reduced FILE.dcm ...   # JPEG 2000: reduced beside full decoding
    python -m benchmarks.ingest --scale 10000 100000     # time and memory as the archive grows

Files come from the page cache. Ingest's rates leave out its start-up, which is measured by a run on one
file and shown apart; the plain reader's leave out imports, and it stores nothing.
"""

import argparse
import os
import subprocess
import sys
import time
import timeit
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import psutil
from pydicom.pixels import get_decoder

from benchmarks.plain_reader import read_plain
from benchmarks.radiographs import COMPRESSIONS, radiograph, write_radiographs
from monai_siaug import paths
from monai_siaug.workers import usable_cores
from monai_siaug.xray import PIXEL_PIPELINE, read_picture, read_xray

COMMAND = Path(sys.executable).with_name("siaug")
SIZE = 224
DISTINCT_FILES = 8  # the rest are hard links to these, each of which is decoded anew
# Slow codecs get fewer files, so that each row takes about as long.
SHARE = {"none": 1, "jpeg_lossless": 0.25, "jpeg_ls": 0.1, "jpeg_2000": 0.1, "rle": 0.5}
PARAMS = f"data: {{size: {SIZE}, sets: {{bench: {{role: train, images: ../images, labels: ../labels.csv}}}}}}"


def run_stage(stage: str, workspace: Path, cores: int, watch_memory: bool = False) -> tuple[float, float]:
    """Seconds, and peak GB over all processes (PSS, which counts a shared page once)."""
    allowed = sorted(os.sched_getaffinity(0))[:cores]
    start, peak = time.perf_counter(), 0
    run = psutil.Popen(
        [COMMAND, stage], cwd=workspace, stdout=subprocess.DEVNULL,
        preexec_fn=lambda: os.sched_setaffinity(0, allowed),
    )  # fmt: skip
    while watch_memory and run.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(process.memory_full_info().pss for process in (run, *run.children())))
        time.sleep(0.25)
    if code := run.wait():
        sys.exit(f"siaug {stage} ended with exit code {code}")
    return time.perf_counter() - start, peak / 1e9


def ingest(folder: Path, cores: int, watch_memory: bool = False) -> tuple[float, float]:
    """Ingest folder/images into a new workspace."""
    names = [file.name for file in (folder / "images").rglob("*.dcm")]
    pd.DataFrame({"file": names, "Mass": np.arange(len(names)) % 2}).to_csv(
        folder / "labels.csv", index=False
    )
    with TemporaryDirectory(dir=folder) as name:
        workspace = Path(name)
        (workspace / paths.PARAMS).write_text(PARAMS)
        run_stage("scan", workspace, usable_cores())
        measured = run_stage("ingest", workspace, cores, watch_memory)
        stored = (pd.read_parquet(workspace / paths.STORE / "index.parquet").outcome == "stored").sum()
    if stored != len(names):
        sys.exit(f"Only {stored} of {len(names)} files were stored")
    return measured


def start_up_seconds() -> float:
    with TemporaryDirectory() as name:
        write_small_files(Path(name) / "images", 1)
        return min(ingest(Path(name), cores=1)[0] for _ in range(2))  # the first may find a cold cache


def plain_rate(files: list[Path], compression: str) -> float | None:
    if not get_decoder(COMPRESSIONS[compression]).is_available:
        return None
    read_plain(files[0], SIZE)
    start = time.perf_counter()
    for file in files:
        read_plain(file, SIZE)
    return len(files) / (time.perf_counter() - start)


def compare_speed(count: int, compressions: list[str]) -> None:
    cores, start_up = usable_cores(), start_up_seconds()
    print(f"Images/s, 2500 x 3000 to {SIZE} px. Each ingest also takes {start_up:.1f} s to start.")
    print(f"{'':<14}{'files':>6}{'pydicom, 1 core':>18}{'ingest, 1 core':>18}{f'ingest, {cores} cores':>20}")
    for compression in compressions:
        total = max(DISTINCT_FILES, round(count * SHARE[compression]))
        with TemporaryDirectory() as name:
            files = write_radiographs(Path(name) / "images", DISTINCT_FILES, compression)
            for index in range(DISTINCT_FILES, total):
                files[0].with_name(f"link{index}.dcm").hardlink_to(files[index % DISTINCT_FILES])
            plain = plain_rate(files, compression)
            one, every = (total / (ingest(Path(name), used)[0] - start_up) for used in (1, cores))
        if min(one, every) < 0:
            sys.exit("The run was shorter than the noise in its start-up. Give more --files.")
        usual, gain = (f"{plain:.1f}", f" ({one / plain:.1f}x)") if plain else ("no decoder", "")
        ours = f"{f'{one:.1f}{gain}':>18}{f'{every:.1f} ({every / one:.1f}x 1 core)':>20}"
        print(f"{compression:<14}{total:>6}{usual:>18}{ours}", flush=True)


def compare_reduced(files: list[Path]) -> None:
    def cpu_seconds(read: Callable, *arguments: object) -> float:
        return min(timeit.repeat(lambda: read(*arguments), timer=time.process_time, number=1, repeat=5))

    print(f"CPU seconds to {SIZE} px, and the difference in grey levels from decoding in full.")
    print(f"{'':<20}{'pydicom':>9}{'in full':>9}{'reduced':>9}{'gain':>7}{'mean':>7}{'most':>6}")
    for file in files:
        plain = cpu_seconds(read_plain, file, SIZE)
        full, reduced = (cpu_seconds(read_picture, file, SIZE, version) for version in (1, PIXEL_PIPELINE))
        moved = np.abs(read_picture(file, SIZE)[0] - read_xray(file).picture(SIZE).astype(int))
        times = f"{plain:>9.3f}{full:>9.3f}{reduced:>9.3f}{plain / reduced:>6.1f}x"
        print(f"{file.name:<20}{times}{moved.mean():>7.2f}{moved.max():>6}", flush=True)


def write_small_files(folder: Path, count: int) -> None:
    """Each has pixels of its own, so that the store has to keep every one."""
    rng = np.random.default_rng(0)
    for index in range(count):
        file = folder / f"{index // 1000:04d}" / f"{index:07d}.dcm"
        file.parent.mkdir(parents=True, exist_ok=True)
        stored = rng.integers(0, 4096, (32, 32), np.uint16)
        radiograph(stored, "none", index).save_as(file, enforce_file_format=True)


def measure_growth(counts: list[int]) -> None:
    start_up = start_up_seconds()
    print(f"32 x 32 DICOMs to {SIZE} px on {usable_cores()} cores. Start-up takes {start_up:.1f} s.")
    print(f"{'files':>8}{'seconds':>10}{'ms per file after start-up':>29}{'peak GB':>10}")
    for count in counts:
        with TemporaryDirectory() as name:
            write_small_files(Path(name) / "images", count)
            seconds, memory = ingest(Path(name), usable_cores(), watch_memory=True)
        print(
            f"{count:>8}{seconds:>10.1f}{(seconds - start_up) / count * 1000:>29.2f}{memory:>10.2f}",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--files", type=int, default=1500, help="uncompressed; slow codecs get fewer")
    parser.add_argument("--kinds", nargs="+", choices=SHARE, default=["none", "jpeg_lossless", "jpeg_2000"])
    parser.add_argument("--scale", nargs="+", type=int, metavar="FILES", help="needs 55 kB of disk a file")
    parser.add_argument("--reduced", nargs="*", type=Path, metavar="FILE", help="a phantom is always added")
    args = parser.parse_args()
    if args.reduced is not None:
        with TemporaryDirectory() as name:
            compare_reduced([*args.reduced, *write_radiographs(Path(name), 1, "jpeg_2000")])
    elif args.scale:
        measure_growth(args.scale)
    else:
        compare_speed(args.files, args.kinds)


if __name__ == "__main__":
    main()
