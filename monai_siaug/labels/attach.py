"""What a set's tables say about each of its files."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from monai_siaug.errors import SiaugError
from monai_siaug.labels.label_table import DETAILS, LabelTable, tidy
from monai_siaug.labels.matching import match_files, match_ids
from monai_siaug.labels.names import label_columns
from monai_siaug.labels.readers import HOW_TO_SETTLE, first_clash, settle
from monai_siaug.labels.unmatched import check_unmatched
from monai_siaug.params.labels import Labels

BY_PATH = ["file", "folder"]


def with_paths(table: LabelTable, files: pd.Series, root: Path, settings: Labels) -> LabelTable:
    """Rows that name files become one row per file, with its `path`. The other rows get an empty one."""
    if not table.rows.keyed_by.isin(BY_PATH).any():
        return table
    ids = _path_ids(files)
    found, rows = _pairs(table.rows, ids, root.absolute().as_posix())
    lost = table.rows.drop(index=rows)
    if table.rows.keyed_by.isin(BY_PATH).all():  # otherwise the headers have yet to be read
        check_unmatched(table, lost, ids.drop(index=found), settings)
    matched = table.rows.loc[rows].assign(path=ids.file.to_numpy()[found])
    rows = pd.concat([matched, lost.assign(path="")], ignore_index=True)
    return replace(table, rows=rows.astype({"path": str}))


def attach(
    files: pd.DataFrame, tables: list[LabelTable], settings: Labels
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row for each of `files`, and the tables' rows that name none of them.

    `files` has `path` and the header's ids.
    """
    ids = pd.concat([_path_ids(files.path), files.reset_index(drop=True).filter(regex="_uid$|^acc")], axis=1)
    empty = tidy(pd.DataFrame({"key": []})).assign(source="")
    told, orphans = [empty], [empty]
    for table in tables:
        found, rows = _pairs(table.rows, ids)
        lost = table.rows.drop(index=rows)
        check_unmatched(table, lost, ids.drop(index=found), settings)
        told.append(table.rows.loc[rows].set_axis(found).assign(source=table.source))
        orphans.append(lost.assign(source=table.source))
    merged = _one_row_each(pd.concat(told), ids.file, settings).reindex(ids.index)
    return tidy(merged, "").drop(columns="row").set_axis(files.index), pd.concat(orphans, ignore_index=True)


def _path_ids(files: pd.Series) -> pd.DataFrame:
    files = files.reset_index(drop=True)
    return pd.DataFrame({"file": files, "folder": files.str.extract(r"([^/]*)/[^/]*$")[0].fillna("")})


def _pairs(rows: pd.DataFrame, ids: pd.DataFrame, root: str = "") -> tuple[np.ndarray, np.ndarray]:
    """The index of each file that a row names, and of that row."""
    pairs = [np.empty((2, 0), int)]
    for kind, some in rows.groupby("keyed_by"):
        if kind in BY_PATH and "path" in rows:
            places = pd.Index(ids.file).get_indexer(some.path)
            pairs.append(np.stack([places, some.index])[:, places >= 0])
        elif kind in ids:
            matches = (
                match_files(some.key, ids.file, root) if kind == "file" else match_ids(some.key, ids[kind])
            )
            found = np.flatnonzero(matches >= 0)
            pairs.append(np.stack([found, some.index[matches[found]]]))
    files, positions = np.concatenate(pairs, axis=1)
    return files, positions


def _one_row_each(told: pd.DataFrame, paths: pd.Series, settings: Labels) -> pd.DataFrame:
    several = told.index.duplicated(keep=False)
    if not several.any():
        return told
    shared, labels = told[several], label_columns(told)
    details = shared[["key", "keyed_by", *DETAILS]].replace("", np.nan)
    patients = details.patient.astype("str").str.lstrip("0").str.casefold().where(details.patient.notna())
    facts = details[["split"]].assign(patient=patients)
    checks = [(facts, "Correct one of them.")]
    if not settings.disagreement:
        checks.append((shared[labels], HOW_TO_SETTLE))
    for cells, advice in checks:
        if clash := first_clash(cells):
            name, *places = clash
            first, second = (f"{shared.source.iloc[n]}, row {shared.row.iloc[n]}" for n in places)
            path = paths[shared.index[places[0]]]
            raise SiaugError(f"{first}, and {second}, are both about {path}, but differ in {name}. {advice}")
    settled = settle(shared[labels], settings.disagreement or "unknown")
    return pd.concat([told[~several], details.groupby(level=0).first().join(settled)])
