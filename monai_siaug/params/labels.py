"""The `labels` section."""

from typing import Literal

from monai_siaug.params.fields import Section

Uncertain = Literal["one", "zero", "ignore"]


class Labels(Section):
    learn: list[str] = []
    uncertain: Uncertain = "one"
    rename: dict[str, str] = {}
