"""The `evaluate`, `export` and `gate` sections."""

from typing import Annotated, NamedTuple, Self

from pydantic import Field, model_validator

from monai_siaug.errors import SiaugError
from monai_siaug.params.fields import Count, Positive, Section, Share, Unit


class Evaluate(Section):
    resamples: Annotated[Count, Field(ge=100, le=100_000)] = 1000


class Target(NamedTuple):
    """What a finding's threshold must reach. With neither, it lies at Youden's point."""

    sensitivity: float | None = None
    specificity: float | None = None

    def __str__(self) -> str:
        return next((f"{name} {share:g}" for name, share in self._asdict().items() if share), "Youden")


def _by_name(wish: float | dict[str, float] | None) -> dict[str, float]:
    return {name.casefold(): value for name, value in wish.items()} if isinstance(wish, dict) else {}


class Export(Section):
    # One number for every finding, or a number for each finding that is named.
    target_sensitivity: Share | dict[str, Share] | None = None
    target_specificity: Share | dict[str, Share] | None = None
    int8: bool = False

    @model_validator(mode="after")
    def _one_target_each(self) -> Self:
        wishes = self.target_sensitivity, self.target_specificity
        twice = _by_name(wishes[0]).keys() & _by_name(wishes[1]).keys()
        if twice or all(isinstance(wish, float) for wish in wishes):
            whom = ", ".join(sorted(twice)) or "every finding"
            raise ValueError(f"{whom} has both a target sensitivity and a target specificity; keep one")
        return self

    def targets(self, labels: list[str]) -> list[Target]:
        wishes = self.target_sensitivity, self.target_specificity
        sensitivity, specificity = map(_by_name, wishes)
        names = [label.casefold() for label in labels]
        if unknown := sorted({*sensitivity, *specificity} - {*names}):
            raise SiaugError(
                f"A target sensitivity or specificity is set for '{unknown[0]}', "
                f"but the findings are {', '.join(labels)}."
            )
        rest = Target(*(None if isinstance(wish, dict) else wish for wish in wishes))
        named = [Target(sensitivity.get(name), specificity.get(name)) for name in names]
        return [target if any(target) else rest for target in named]


class Gate(Section):
    min_auroc: Unit = 0.7
    max_parity_error: Positive = 1e-3
    margin: Share = 0.03
    finding_margin: Share = 0.1
