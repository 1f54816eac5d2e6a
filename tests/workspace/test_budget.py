from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from monai_siaug.params import Params
from monai_siaug.training.hardware import Hardware
from monai_siaug.workspace import speeds
from monai_siaug.workspace.budget import Workload, estimate_minutes
from monai_siaug.workspace.shortening import fit

PARAMS = Params.checked(
    {"data": {"sets": {"a": {"role": "train", "images": "."}}}, "finetune": {"epochs": 10, "baselines": []}}
)
WORK = Workload(images=20_000, labelled=10_000, decoding=0)


def rates(training=0.0, pretraining=0.0):
    return SimpleNamespace(
        training=lambda _: training, pretraining=lambda _: pretraining, scoring=lambda _, exported=False: 0
    )


def test_the_estimate_counts_each_image_of_each_epoch():
    idle = estimate_minutes(PARAMS, WORK, rates())
    assert estimate_minutes(PARAMS, WORK, rates(training=0.006)) - idle == pytest.approx(
        10 * 7000 * 0.006 / 60
    )
    assert estimate_minutes(PARAMS, WORK, rates(pretraining=0.003)) - idle == pytest.approx(
        100 * 17_000 * 0.003 / 60
    )


@given(st.floats(1, 300))
def test_the_changes_fit_the_minutes_or_are_the_shortest_run(minutes):
    machine = rates(0.006, 0.003)
    fitted = PARAMS.changed(**(changes := fit(PARAMS, WORK, machine, minutes)))
    shortest = (fitted.pretrain.epochs, fitted.finetuning.epochs) == (1, 1)
    assert estimate_minutes(fitted, WORK, machine) <= minutes or shortest
    assert bool(changes) == (estimate_minutes(PARAMS, WORK, machine) > minutes)
    if changes:  # no time is left over that would pay for one more epoch of a shortened job
        if fitted.pretrain.epochs < 100:
            longer = fitted.changed(pretrain={"epochs": fitted.pretrain.epochs + 1})
            assert estimate_minutes(longer, WORK, machine) > minutes
        if fitted.finetuning.epochs < 10:
            encoder = {"name": "resnet18", "epochs": fitted.finetuning.epochs + 1}
            assert estimate_minutes(fitted.changed(model={"encoder": encoder}), WORK, machine) > minutes


@pytest.mark.parametrize(
    ("others", "left"),
    [
        ([], ["finetune-simsiam", "baseline-imagenet"]),
        (
            [{"name": "resnet50", "candidates": ["baseline"]}],
            ["finetune-simsiam", "baseline-imagenet-resnet50"],
        ),
    ],
)
def test_a_fine_tunes_twin_goes_before_any_epoch_unless_it_is_the_only_baseline(others, left):
    encoders = [{"name": "resnet18", "candidates": ["finetune", "baseline"]}, *others]
    params = PARAMS.changed(model={"encoder": encoders}, finetune={"baselines": ["imagenet"]})
    minutes = estimate_minutes(params, WORK, rates(0.006)) - 1
    fitted = params.changed(**fit(params, WORK, rates(0.006), minutes))
    assert [each.name for each in fitted.candidates()] == left
    assert ({each.epochs for each in fitted.model.encoder} == {10}) == bool(others)


@pytest.mark.parametrize(
    ("labelled", "epochs_in_time", "expected"),
    [
        (10_000, 12, {"resnet18": 6, "resnet50": 3, "timm:test_resnet": 3}),
        (10_000, 8, {"resnet50": 4, "timm:test_resnet": 4}),
        (10_000, 3, {"timm:test_resnet": 3}),
        (100_000, 4, {"resnet18": 2, "resnet50": 1, "timm:test_resnet": 1}),  # an epoch is long enough
    ],
)
@pytest.mark.parametrize("kind", ["finetune", "baseline"])
def test_a_baseline_is_left_out_rather_than_undertrained(labelled, epochs_in_time, expected, kind):
    encoders = [
        {"name": "resnet18", "candidates": ["baseline"], "epochs": 8},
        {"name": "resnet50", "candidates": ["baseline"], "epochs": 4},
        {"name": "timm:test_resnet", "candidates": [kind], "epochs": 4},
    ]
    params = PARAMS.changed(model={"encoder": encoders}, finetune={"baselines": ["imagenet"]})
    work, machine = Workload(labelled, labelled, decoding=0), rates(600 / (0.7 * labelled))  # 10 minutes each
    fitted = params.changed(**fit(params, work, machine, 10 * epochs_in_time + 5))
    assert {each.encoder.name: each.encoder.epochs for each in fitted.candidates()} == expected


def test_shortening_a_run_times_no_network_again(monkeypatch):
    timed, params = [], PARAMS.changed(data={"size": 32}, model={"encoder": "timm:test_resnet"})
    monkeypatch.setattr(speeds, "_seconds", lambda work: timed.append(work) or 1.0)
    machine = speeds.Speeds(params, Hardware(params.runtime))
    estimate_minutes(params, WORK, machine)
    timed.clear()
    assert fit(params, WORK, machine, 1) and not timed
