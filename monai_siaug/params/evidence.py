"""The `evaluate`, `export` and `gate` sections."""

from typing import Annotated

from pydantic import Field

from monai_siaug.params.fields import Count, Positive, Section, Share, Unit


class Evaluate(Section):
    resamples: Annotated[Count, Field(ge=100, le=100_000)] = 1000


class Export(Section):
    target_sensitivity: Share | None = None
    int8: bool = False


class Gate(Section):
    min_auroc: Unit = 0.7
    max_parity_error: Positive = 1e-3
