"""The candidates and epochs that make a run fit the time at hand."""

from collections.abc import Callable
from typing import Any

from monai_siaug.params import Params
from monai_siaug.params.encoders import EncoderChoice
from monai_siaug.workspace.budget import Rates, Workload, epochs_of, estimate_minutes, training_images

# A baseline that is cut below both of these falls too far behind to join an ensemble.
LEAST_SHARE_OF_EPOCHS, LEAST_IMAGES_SEEN = 2 / 3, 50_000


def fit(params: Params, work: Workload, rates: Rates, minutes: float) -> dict[str, Any]:
    """The changes to the settings, if any. A few well-trained candidates beat many undertrained ones."""

    def fits(settings: Params) -> bool:
        return estimate_minutes(settings, work, rates) <= minutes

    if fits(params):
        return {}
    tuned = _encoders_of(params, "finetune")
    # A baseline is much like its encoder's fine-tune, so it goes first if another encoder has one.
    if _lone_baselines(params):
        params = _without_baselines(params, tuned)
    while weakest := _undertrained(params, cut := _shortened(params, work, fits), work):
        params = _without_baselines(params, [weakest])
    encoders = [choice.model_dump(exclude_defaults=True) for choice in cut.model.encoder]
    return {"model": {"encoder": encoders}, "pretrain": {"epochs": cut.pretrain.epochs}}


def _encoders_of(params: Params, recipe: str) -> list[EncoderChoice]:
    return [each.encoder for each in params.candidates() if each.recipe == recipe]


def _lone_baselines(params: Params) -> list[EncoderChoice]:
    """The encoders that have a baseline, and no fine-tune after pretraining."""
    return [each for each in _encoders_of(params, "baseline") if each not in _encoders_of(params, "finetune")]


def _edited(params: Params, edit: Callable[[int, EncoderChoice], dict[str, Any]]) -> Params:
    encoders = [each.model_dump() | edit(number, each) for number, each in enumerate(params.model.encoder)]
    return params.changed(model={"encoder": encoders})


def _without_baselines(params: Params, choices: list[EncoderChoice]) -> Params:
    def edit(_: int, choice: EncoderChoice) -> dict[str, Any]:
        kinds = [kind for kind in choice.candidates if kind != "baseline" or choice not in choices]
        return {"candidates": kinds}

    return _edited(params, edit)


def _undertrained(whole: Params, cut: Params, work: Workload) -> EncoderChoice | None:
    """The lone baseline, cut too far, that needs most epochs. The last encoder that trains is spared."""
    starved = [
        before
        for before, after in zip(whole.model.encoder, cut.model.encoder, strict=True)
        if any(each.encoder != before for each in whole.teachers())
        and before in _lone_baselines(whole)
        and (epochs := epochs_of(cut, after, work)) < LEAST_SHARE_OF_EPOCHS * epochs_of(whole, before, work)
        and epochs * training_images(whole, work) < LEAST_IMAGES_SEEN
    ]
    return max(starved, key=lambda choice: epochs_of(whole, choice, work), default=None)


def _shortened(params: Params, work: Workload, fits: Callable[[Params], bool]) -> Params:
    """From one epoch of each job, the one that is furthest behind gets another, for as long as any fits."""
    trained = [each.encoder for each in params.candidates() if each.trains_encoder]
    whole = [*(epochs_of(params, choice, work) for choice in params.model.encoder), params.pretrain.epochs]
    epochs, growing = [1] * len(whole), list(range(len(whole)))

    def so_far() -> Params:
        edited = _edited(params, lambda job, choice: {"epochs": epochs[job]} if choice in trained else {})
        return edited.changed(pretrain={"epochs": epochs[-1]})

    while growing:
        job = min(growing, key=lambda job: epochs[job] / whole[job])
        epochs[job] += 1
        if epochs[job] > whole[job] or not fits(so_far()):
            epochs[job] -= 1
            growing.remove(job)
    return so_far()
