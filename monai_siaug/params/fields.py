"""The kinds of value that params.yaml holds, and the base of its sections."""

import difflib
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    model_validator,
)


def _no_switch(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("should be a number")
    return value


def _ascending(bounds: tuple[float, float]) -> tuple[float, float]:
    if bounds[0] > bounds[1]:
        raise ValueError("should be [smallest, largest]")
    return bounds


Number = BeforeValidator(_no_switch)
Count = Annotated[int, Number, Field(ge=1)]
Natural = Annotated[int, Number, Field(ge=0)]
Side = Annotated[int, Number, Field(ge=32, le=1024)]
Positive = Annotated[float, Number, Field(gt=0, allow_inf_nan=False)]
NonNegative = Annotated[float, Number, Field(ge=0, allow_inf_nan=False)]
Share = Annotated[float, Number, Field(gt=0, le=1)]
Unit = Annotated[float, Number, Field(ge=0, le=1)]
Area = Annotated[tuple[Share, Share], AfterValidator(_ascending)]
Epochs = Count | Literal["auto", "short", "brief"]
SetName = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$")]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                known = difflib.get_close_matches(str(key), cls.model_fields, 1) or cls.model_fields
                raise ValueError(f"unknown key '{key}'; did you mean {' or '.join(known)}?")
        return given
