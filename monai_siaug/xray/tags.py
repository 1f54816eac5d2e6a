"""Optional DICOM attributes. One that is missing, empty or malformed counts as absent."""

import math
from collections.abc import MutableSequence
from functools import cache
from typing import Any

from pydicom import Dataset
from pydicom.tag import Tag

_tag = cache(Tag)


def values(dataset: Dataset, keyword: str) -> list[Any]:
    if (tag := _tag(keyword)) not in dataset.keys():  # noqa: SIM118 (several times as fast)
        return []
    try:
        value = dataset[tag].value
    except Exception:  # pydicom converts on access, and a bad value can raise nearly anything
        return []
    if isinstance(value, MutableSequence):
        return list(value)
    return [] if value is None else [value]


def text(dataset: Dataset, keyword: str) -> str:
    parts = [part for part in values(dataset, keyword) if isinstance(part, str)]
    return "\\".join(parts).strip(" \0")


def code(dataset: Dataset, keyword: str) -> str:
    return text(dataset, keyword).upper()


def numbers(dataset: Dataset, keyword: str) -> list[float]:
    try:
        # Some devices write decimals with their locale's comma.
        found = [float(str(value).replace(",", ".")) for value in values(dataset, keyword)]
    except ValueError:
        return []
    return found if all(map(math.isfinite, found)) else []


def number(dataset: Dataset, keyword: str, default: float) -> float:
    return next(iter(numbers(dataset, keyword)), default)


def items(dataset: Dataset, keyword: str) -> list[Dataset]:
    return [item for item in values(dataset, keyword) if isinstance(item, Dataset)]


def functional_group(dataset: Dataset, keyword: str) -> Dataset:
    """Where an enhanced image keeps the attributes of macro `keyword`; for other images, the top level."""
    for groups in ("PerFrameFunctionalGroupsSequence", "SharedFunctionalGroupsSequence"):
        for group in items(dataset, groups)[:1]:
            if macro := items(group, keyword):
                return macro[0]
    return dataset
