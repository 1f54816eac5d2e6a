"""How well copies are found among real X-rays, and how long that takes in a large archive.

    python -m benchmarks.copies DATA
    python -m benchmarks.copies DATA --pictures 400000

DATA holds nih-128, pool-64 and copies. The method was designed on NIH's patients with even numbers and on
the even rows of copies.csv, so the odd ones are reported apart. The large archive is made of the same films,
each turned, moved and enlarged at random several times, with changed copies hidden among them.
"""

import argparse
import resource
import time
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from monai_siaug.splits.copies import find_copies
from tests.splits.test_copies import CHANGES, small

HIDDEN = 1000


def read(files: list[Path]) -> list[Image.Image]:
    return [Image.open(file).convert("L") for file in files]


def accuracy(data: Path) -> None:
    films, pairs = sorted((data / "nih-128/images").iterdir()), pd.read_csv(data / "copies/copies.csv")
    odd = np.flatnonzero([int(file.name[:8]) % 2 for file in films])
    changed = odd[:: len(odd) // HIDDEN][:HIDDEN]
    groups = [
        read(films),
        read(list(data / "copies/images" / pairs.file)),
        read(sorted((data / "pool-64").glob("*.jpg"))),
        [CHANGES[n % len(CHANGES)](film) for n, film in enumerate(read([films[n] for n in changed]))],
    ]
    found = find_copies(np.concatenate([small(group) for group in groups]))
    nih, real, pool, ours = np.split(found, np.cumsum([len(group) for group in groups])[:-1])
    matched = real == nih[pd.Index([file.name for file in films]).get_indexer(pairs.copy_of)]
    print(f"real copies matched: {matched.sum()} of {len(real)}; odd rows {matched[1::2].sum()}")
    print(f"our own changes of odd patients' films matched: {(ours == nih[changed]).sum()} of {len(ours)}")
    print(f"pool-64 matched to nih-128: {np.isin(pool, nih).sum()} of {len(pool)}")
    print(f"films of nih-128 matched to each other: {len(nih) - len(set(nih))} of {len(nih)}")


def scale(data: Path, count: int) -> None:
    films = read(sorted([*(data / "nih-128/images").iterdir(), *(data / "pool-64").glob("*.jpg")]))
    random = np.random.default_rng(0)

    def film(number: int) -> Image.Image:
        source = films[number % len(films)]
        turn, zoom, (left, top) = random.uniform(-0.15, 0.15), random.uniform(0.75, 0.95), random.random(2)
        cos, sin = (zoom * source.width / 64 * part(turn) for part in (np.cos, np.sin))
        room = (1 - zoom) * source.width
        matrix = (cos, -sin, left * room + 32 * sin, sin, cos, top * room - 32 * sin)
        return source.transform((64, 64), Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR)

    originals = [film(number) for number in range(HIDDEN)]
    batches = [small(originals), small(CHANGES[n % len(CHANGES)](each) for n, each in enumerate(originals))]
    batches += [small(map(film, range(start, start + HIDDEN))) for start in range(2 * HIDDEN, count, HIDDEN)]
    thumbs = np.concatenate(batches)
    del batches
    wall, cpu = time.perf_counter(), time.process_time()
    found = find_copies(thumbs)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"{len(thumbs):,} pictures: {wall:.0f} s ({cpu:.0f} s of CPU), peak {peak:.1f} GB")
    print(f"hidden copies found: {(found[:HIDDEN] == found[HIDDEN : 2 * HIDDEN]).sum()} of {HIDDEN}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--pictures", type=int)
    args = parser.parse_args()
    scale(args.data, args.pictures) if args.pictures else accuracy(args.data)


if __name__ == "__main__":
    main()
