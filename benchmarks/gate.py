"""How often the gate passes a model of known worth, on simulated patients.

python -m benchmarks.gate [--trials N] [--seed N]
"""

import argparse

import numpy as np
from scipy.stats import norm

from monai_siaug.params.evidence import Gate
from monai_siaug.stats.non_inferiority import compare

# The prevalence of each finding, the old model's AUROC, and the correlation of the two models' errors.
SETTINGS = {
    "1 finding": ([0.3], 0.82, 0.8),
    "1 finding, AUROC 0.98": ([0.3], 0.98, 0.8),
    "5 findings": ([0.3] * 5, 0.82, 0.8),
    "5 findings, unrelated errors": ([0.3] * 5, 0.82, 0.0),
    "14 findings, 2 to 50%": (np.geomspace(0.02, 0.5, 14), 0.82, 0.8),
}


def passes(random, patients: int, setting: tuple, falls, resamples: int = 200) -> bool:
    """One trial. A patient has 1 to 3 images, which share the findings and most of the noise.

    Scores are normal with unit variance in each class, so a separation d gives an AUROC of Phi(d / sqrt 2).
    """
    prevalence, auroc, correlation = setting
    owner = np.repeat(np.arange(patients), random.integers(1, 4, patients))
    targets = (random.random((patients, len(prevalence))) < prevalence).astype(np.float32)[owner]
    noise, other = 0.8 * random.normal(size=(2, patients, len(prevalence)))[:, owner] + 0.6 * random.normal(
        size=(2, *targets.shape)
    )
    old = np.sqrt(2) * norm.ppf(auroc) * targets + noise
    new = np.sqrt(2) * norm.ppf(auroc - falls) * targets + correlation * noise
    new += np.sqrt(1 - correlation**2) * other
    found, gate = compare(targets, new, old, owner, resamples), Gate()
    return found is not None and found.within(gate.margin) and not found.collapsed(gate.finding_margin)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=150)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    random = np.random.default_rng(args.seed)
    print("| Setting | The new model | 50 patients | 200 | 1,000 |\n|---|---|---|---|---|")
    for name, setting in SETTINGS.items():
        cases = {"0.05 worse": 0.05, "equal": 0.0}
        if (labels := len(setting[0])) > 5:
            cases["equal, but 0.2 worse on one"] = 0.2 * (np.arange(labels) == labels // 2)
        for case, falls in cases.items():
            rates = [
                np.mean([passes(random, patients, setting, falls) for _ in range(args.trials)])
                for patients in (50, 200, 1000)
            ]
            print(f"| {name} | {case} |", *(f"{rate:.1%} |" for rate in rates), flush=True)


if __name__ == "__main__":
    main()
