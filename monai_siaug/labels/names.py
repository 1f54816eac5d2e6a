"""How our own tables name their label columns."""

import pandas as pd

# Keeps a user's label called "age" or "path" apart from our own columns.
LABEL = "label:"


def label_columns(table: pd.DataFrame) -> list[str]:
    return [column for column in table.columns if column.startswith(LABEL)]


def label_names(table: pd.DataFrame) -> list[str]:
    return [column.removeprefix(LABEL) for column in label_columns(table)]
