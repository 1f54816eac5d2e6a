"""The `labels` section."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from monai_siaug.params.fields import Section, Unit

Uncertain = Literal["one", "zero", "ignore"]
Blank = Literal["unknown", "negative", "negative_if_read"]
Disagreement = Literal["majority", "any", "unknown", "last"]
DateOrder = Literal["day_first", "month_first", "year_first"]
Role = Literal[
    "file", "folder", "sop_instance_uid", "accession_number", "study_instance_uid",
    "patient", "split", "view", "sex", "age", "date",
    "label", "findings", "value", "report", "reader", "status", "exclude", "ignore",
]  # fmt: skip


def _text(value: Any) -> Any:
    """YAML makes a number of a column called 2024, or of a cell such as 9."""
    return str(value) if isinstance(value, int | float) else value


Text = Annotated[str, BeforeValidator(_text)]


class Labels(Section):
    """A setting that is None is decided by the table, which stops the run if it allows two readings."""

    learn: list[str] = []
    uncertain: Uncertain = "one"
    rename: dict[Text, str] = {}
    findings: list[Text] = []
    columns: dict[Text, Role] = {}
    values: dict[Text, Literal[1, 0, -1] | None] = {}
    blank: Blank | None = None
    disagreement: Disagreement | None = None
    dates: DateOrder | None = None
    sheet: Text | None = None
    max_unmatched: Unit = 0.05
    vocabulary: Path | None = None
