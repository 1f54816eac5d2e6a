"""Patient-level intervals for AUROC and average precision, beside a plain scikit-learn loop.

python -m benchmarks.intervals [--images N] [--labels N] [--resamples N] [--plain-resamples N]
"""

import argparse
import time

import numpy as np
from sklearn.metrics import average_precision_score, roc_auc_score

from monai_siaug.stats.intervals import Bootstrap, interval
from monai_siaug.stats.metrics import patient_numbers

IMAGES_PER_PATIENT = 3.5


def simulate(images: int, labels: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Prevalences from 1% to 60%, which span those of the public chest X-ray sets."""
    random = np.random.default_rng(0)
    patients = random.integers(round(images / IMAGES_PER_PATIENT), size=images)
    targets = (random.random((images, labels)) < np.geomspace(0.01, 0.6, labels)).astype(np.float32)
    return targets, (targets + random.normal(size=targets.shape)).astype(np.float32), patients


def plain_loop(targets: np.ndarray, scores: np.ndarray, patients: np.ndarray, resamples: int) -> np.ndarray:
    """[2, labels, resamples]. It draws the patients as Bootstrap does, so that the results compare."""
    random = np.random.default_rng(0)
    patients = patient_numbers(patients)
    order = np.argsort(patients)
    rows_of = np.split(order, np.unique(patients[order], return_index=True)[1][1:])
    draws = []
    for _ in range(resamples):
        rows = np.concatenate([rows_of[each] for each in random.integers(len(rows_of), size=len(rows_of))])
        metrics = (roc_auc_score, average_precision_score)
        draws.append([metric(targets[rows], scores[rows], average=None) for metric in metrics])
    return np.stack(draws, axis=-1)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--images", type=int, default=40_000)
    parser.add_argument("--labels", type=int, default=14)
    parser.add_argument("--resamples", type=int, default=1000)
    parser.add_argument(
        "--plain-resamples", type=int, default=50, help="the loop's time is projected from these"
    )
    args = parser.parse_args()
    timed = min(args.plain_resamples, args.resamples)
    targets, scores, patients = simulate(args.images, args.labels)

    start = time.perf_counter()
    draws = Bootstrap(patients, args.resamples).areas(targets, scores)
    macro = interval(draws[0].mean(axis=0))
    ours = time.perf_counter() - start

    start = time.perf_counter()
    expected = plain_loop(targets, scores, patients, timed)
    plain = (time.perf_counter() - start) * args.resamples / timed

    print(f"{args.resamples:,} resamples of {args.images:,} images and {args.labels} labels")
    print(f"{'monai-siaug':<20}{ours:8.1f} s")
    print(
        f"{'scikit-learn loop':<20}{plain:8.1f} s  (a projection from {timed} resamples; {plain / ours:.0f}x)"
    )
    print(f"Macro AUROC {macro.value:.4f} ({macro.low:.4f} to {macro.high:.4f})")
    print(f"Largest difference between the two: {np.abs(draws[..., 1 : timed + 1] - expected).max():.1e}")


if __name__ == "__main__":
    main()
