"""The patients and pictures that a model learnt from or was chosen on, as keyed pseudonyms."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

# Against a million pseudonyms, a stranger matches once in 280 million tries.
BYTES = 6
# A patient id may match another hospital's by chance. A picture or a study never does.
_COLUMNS = {"ids": ["ids"], "pictures": ["picture", "study"]}


class Overlap(NamedTuple):
    """For each image, whether the model saw its patient."""

    by_picture: np.ndarray
    by_id: np.ndarray  # by the patient id alone
    checked: bool  # False if the model saw data under another secret, which cannot be compared


@dataclass(frozen=True)
class Seen:
    """`Seen()` is nothing, and `a | b` is what either saw, even if their secrets differ."""

    by_key: Mapping[str, Mapping[str, frozenset[str]]] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, *tables: pd.DataFrame) -> Self:
        """Takes the `table` of cohorts."""
        seen = cls()
        for table in tables:
            for key, rows in table.groupby("secret_id"):
                seen |= cls({str(key): {kind: frozenset(_names(rows, kind).tolist()) for kind in _COLUMNS}})
        return seen

    def __or__(self, other: Self) -> Self:
        by_key = dict(self.by_key)
        for key, kinds in other.by_key.items():
            by_key[key] = {kind: names | by_key.get(key, kinds)[kind] for kind, names in kinds.items()}
        return type(self)(by_key)

    def among(self, table: pd.DataFrame) -> Overlap:
        table, found = table.reset_index(drop=True), {}
        for kind in _COLUMNS:
            names = _names(table, kind)
            known = frozenset().union(*(kinds[kind] for kinds in self.by_key.values()))
            rows = names.index[np.array([name in known for name in names.tolist()], bool)]
            found[kind] = table.patient.isin(table.patient[rows]).to_numpy()
        checked = table.empty or self.by_key.keys() <= set(table.secret_id.unique())
        return Overlap(found["pictures"], found["ids"] & ~found["pictures"], checked)

    def packed(self) -> dict[str, dict[str, str]]:
        """Plain text for JSON or a checkpoint, sorted so that its order tells nothing."""
        return {
            key: {
                kind: base64.b64encode(bytes.fromhex("".join(sorted(names)))).decode()
                for kind, names in kinds.items()
            }
            for key, kinds in sorted(self.by_key.items())
        }

    @classmethod
    def unpacked(cls, packed: Mapping[str, Mapping[str, str]]) -> Self:
        def names(text: str) -> frozenset[str]:
            return frozenset(base64.b64decode(text).hex(" ", BYTES).split())

        return cls({key: {kind: names(kinds[kind]) for kind in _COLUMNS} for key, kinds in packed.items()})


def _names(table: pd.DataFrame, kind: str) -> pd.Series:
    """The shortened pseudonyms of a kind, each under the index of its row."""
    names = pd.concat([table[column] for column in _COLUMNS[kind]]).str.split().explode().dropna()
    return names.astype(str).str[: 2 * BYTES]
