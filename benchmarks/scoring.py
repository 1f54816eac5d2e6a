"""siaug-score beside the usual script: one file at a time, pydicom's functions and eager torch.

    python -m benchmarks.scoring models/classifier
    python -m benchmarks.scoring models/classifier --reports     the cost of --studies and --sr

Both use the bundle's weights and every core, and read from the page cache. The rates leave out imports and
loading the model on both sides; the last row is the whole of a run on one file, with them.
"""

import argparse
import csv
import os
import re
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pydicom
import torch
from PIL import Image

from benchmarks.plain_reader import read_plain
from benchmarks.radiographs import COMPRESSIONS, write_radiographs
from monai_siaug import paths
from monai_siaug.classifiers.files import load_classifier
from monai_siaug.deployed.model_file import onnx_path
from monai_siaug.workers import usable_cores

COMMAND = Path(sys.executable).with_name("siaug-score")
DISTINCT_FILES = 4  # pictures; the other files repeat them under other UIDs
# Slow codecs get fewer files, so that each row takes about as long.
SHARE = {"none": 1, "jpeg_lossless": 0.25, "jpeg_ls": 0.25, "jpeg_2000": 0.1, "rle": 0.1, "small_jpeg": 1}
PLAIN_FIRST_SCORE = """
import pathlib, sys
from benchmarks.scoring import plain_rate
plain_rate(pathlib.Path(sys.argv[1]), [pathlib.Path(sys.argv[2])], warm_up=False)
"""


def plain_rate(bundle: Path, files: list[Path], warm_up: bool = True) -> float:
    torch.set_num_threads(usable_cores())
    classifier = load_classifier(bundle / "models/model.pt").eval()
    size = classifier.size

    def score(file: Path) -> list[float]:
        if file.suffix == ".jpg":
            picture = np.asarray(Image.open(file).convert("L").resize((size, size), Image.Resampling.BOX))
        else:
            picture = read_plain(file, size)
        with torch.inference_mode():
            return classifier(torch.tensor(picture)[None, None] / 255).sigmoid()[0].tolist()

    if warm_up:
        score(files[0])
    start = time.perf_counter()
    scores = [score(file) for file in files]
    return len(scores) / (time.perf_counter() - start)


def our_rate(model: Path, files: list[Path], *options: str) -> float:
    with TemporaryDirectory() as scratch:
        output = Path(scratch) / "scores.csv"
        run = subprocess.run(
            [COMMAND, model.resolve(), *files, *options], cwd=scratch, capture_output=True, text=True
        )
        if run.returncode:
            sys.exit(run.stderr)
        with output.open() as stream:
            scored = sum(row["status"] in ("ok", "unfamiliar") for row in csv.DictReader(stream))
        if "--sr" in options:
            scored = min(scored, len(list(Path(scratch).glob("sr/*.dcm"))))
    if scored != len(files):
        sys.exit(f"Only {scored} of {len(files)} files were scored.")
    return float(re.findall(r"([\d.,]+) files/s\)", run.stderr)[0].replace(",", ""))


def write_files(folder: Path, kind: str, count: int) -> list[Path]:
    originals = write_radiographs(folder, DISTINCT_FILES, "none" if kind == "small_jpeg" else kind)
    files = [folder / f"copy-{index}.{'jpg' if kind == 'small_jpeg' else 'dcm'}" for index in range(count)]
    for index, file in enumerate(files):  # each differs in its bytes, or the scorer would know it already
        original = originals[index % DISTINCT_FILES]
        if kind == "small_jpeg":
            Image.fromarray(read_plain(original, 224)).save(file, quality=90, comment=str(index))
        else:
            film = pydicom.dcmread(original)
            film.SOPInstanceUID = pydicom.uid.generate_uid()
            film.save_as(file, enforce_file_format=True)
    os.sync()
    return files


def cost_of_reports(model: Path, count: int) -> None:
    """One film in each study, which is the worst case. The best of three runs each."""
    with TemporaryDirectory() as folder:
        film = pydicom.dcmread(*write_radiographs(Path(folder), 1))
        files = [Path(folder) / f"study-{index}.dcm" for index in range(count)]
        for index, file in enumerate(files):
            for level in ("Study", "Series", "SOP"):
                setattr(film, f"{level}InstanceUID", pydicom.uid.generate_uid())
            film.AccessionNumber, film.PatientName = f"A{index}", "Phantom^Chest"
            film.save_as(file, enforce_file_format=True)
        os.sync()
        runs = np.zeros((3, 2, 2))
        for attempt, index in np.ndindex(3, 2):
            before = sum(os.times()[2:4])
            rate = our_rate(model, files, *["--studies", "studies.csv", "--sr", "sr"] * index)
            runs[attempt, index] = rate, count / (sum(os.times()[2:4]) - before)
    plain, full = runs.max(0)
    print(f"{f'{count} studies':<20}{'images/s':>12}{'a CPU second':>14}")
    for name, row in {
        "scores alone": plain,
        "--studies --sr": full,
        "kept, in %": 100 * full / plain,
    }.items():
        print(f"{name:<20}{row[0]:>12.1f}{row[1]:>14.1f}")


def has_plain_decoder(file: Path) -> bool:
    try:
        return file.suffix == ".jpg" or pydicom.dcmread(file).pixel_array.size > 0
    except RuntimeError:
        return False


def seconds_to_first_score(model: Path, file: Path) -> float:
    times = []
    for _ in range(3):
        start = time.perf_counter()
        our_rate(model, [file])
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("bundle", type=Path)
    parser.add_argument("--files", type=int, default=100, help="uncompressed; slow codecs get fewer")
    parser.add_argument("--kinds", nargs="+", choices=SHARE, default=[*COMPRESSIONS, "small_jpeg"])
    parser.add_argument("--reports", metavar="STUDIES", type=int, nargs="?", const=200)
    args = parser.parse_args()
    if args.reports:
        return cost_of_reports(onnx_path(args.bundle), args.reports)
    models = {"float32": args.bundle / paths.ONNX_IN_BUNDLE, "INT8": args.bundle / "models/model.int8.onnx"}
    models = {name: file for name, file in models.items() if file.exists()}

    print(f"Images/s on {usable_cores()} cores; DICOMs are 2500 x 3000, small JPEGs 224 x 224")
    print(f"{'':<16}{'files':>6}{'usual script':>14}" + "".join(f"{name:>16}" for name in models))
    for kind in args.kinds:
        with TemporaryDirectory() as folder:
            files = write_files(Path(folder), kind, max(2, round(args.files * SHARE[kind])))
            plain = plain_rate(args.bundle, files) if has_plain_decoder(files[0]) else None
            rates = [our_rate(model, files) for model in models.values()]
        cells = [f"{rate:.1f} ({rate / plain:.1f}x)" if plain else f"{rate:.1f}" for rate in rates]
        usual = f"{plain:.1f}" if plain else "no decoder"
        print(f"{kind:<16}{len(files):>6}{usual:>14}" + "".join(f"{cell:>16}" for cell in cells), flush=True)

    with TemporaryDirectory() as folder:
        [file] = write_radiographs(Path(folder), 1)
        start = time.perf_counter()
        subprocess.run([sys.executable, "-c", PLAIN_FIRST_SCORE, args.bundle, file], check=True)
        usual = f"{time.perf_counter() - start:.2f} s"
        cells = [f"{seconds_to_first_score(model, file):.2f} s" for model in models.values()]
    print(f"{'first score':<16}{1:>6}{usual:>14}" + "".join(f"{cell:>16}" for cell in cells))


if __name__ == "__main__":
    main()
