from types import SimpleNamespace

import pytest

from monai_siaug.params import Training
from monai_siaug.report import stage, verdict
from monai_siaug.stats.intervals import Interval


@pytest.mark.parametrize(
    ("auroc", "words"),
    [
        ((0.95, 0.93, 0.97), "findings very well."),
        ((0.92, 0.65, 0.99), "findings weakly to very well."),
        ((0.80, 0.49, 0.99), "not shown to beat chance."),
        ((0.20, 0.10, 0.30), "the wrong way round."),
    ],
)
def test_the_headline_follows_the_interval_not_the_value(auroc, words):
    assert verdict.headline(
        SimpleNamespace(figures={"macro_auroc": Interval(*auroc)}, mined=False), "them"
    ).endswith(words)


@pytest.mark.parametrize(
    ("lead", "words"),
    [
        ((0.03, 0.01, 0.05), "Pretraining helped"),
        ((0.03, -0.01, 0.07), "No clear gain"),
        ((-0.03, -0.05, -0.01), "does better on test"),
    ],
)
def test_a_gain_is_claimed_only_when_its_interval_clears_zero(lead, words):
    test = SimpleNamespace(figures={"macro_auroc_over_baseline": Interval(*lead)})
    [remark] = verdict.against_baseline(test, "finetune-simsiam", "baseline-imagenet", "finetune")
    assert words in remark.text


@pytest.mark.parametrize(
    ("winner", "baseline", "opening"),
    [
        ("finetune-simsiam", "baseline-imagenet", "Pretraining helped"),
        ("finetune-simsiam", "baseline-imagenet-resnet50", "Pretraining another encoder helped"),
        ("baseline-imagenet", "baseline-imagenet", "Pretraining did not help"),
        ("baseline-imagenet-resnet50", "baseline-imagenet-resnet50", "The supervised baseline"),
    ],
)
def test_pretraining_is_judged_only_against_the_same_encoder(winner, baseline, opening):
    encoders = ["resnet18", {"name": "resnet50", "candidates": ["baseline"]}]
    alike = stage.tests_pretraining(Training.checked({"model": {"encoder": encoders}}), winner, baseline)
    test = SimpleNamespace(figures={"macro_auroc_over_baseline": Interval(0.03, 0.01, 0.05)})
    [remark] = verdict.against_baseline(test, winner, baseline, winner.partition("-")[0], alike)
    assert remark.text.startswith(opening)


def test_a_distilled_winners_gain_is_not_credited_to_pretraining():
    test = SimpleNamespace(figures={"macro_auroc_over_baseline": Interval(0.03, 0.01, 0.05)})
    [remark] = verdict.against_baseline(test, "distilled", "baseline-imagenet", "distil")
    assert remark.text.startswith("Distilling the candidates helped")
