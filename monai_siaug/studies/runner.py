"""Running studies: train the missing cells, one process per GPU, then write the tables and the page."""

import multiprocessing
import os
import sys
from contextlib import suppress

import pandas as pd
import torch

from monai_siaug import paths
from monai_siaug.errors import SiaugError
from monai_siaug.params import Params
from monai_siaug.report.page import write_page
from monai_siaug.report.stage import PHANTOMS
from monai_siaug.storage.atomic import replacing
from monai_siaug.storage.locking import Busy, sole_writer
from monai_siaug.storage.spreadsheet import as_text
from monai_siaug.studies.cells import Cell, Cells
from monai_siaug.studies.designs import DESIGNS, Row
from monai_siaug.studies.figures import draw, name_columns
from monai_siaug.studies.tables import METRICS, measure
from monai_siaug.training.distributed import process_count


def run_studies(params: Params, names: list[str]) -> None:
    if unknown := set(names) - set(DESIGNS):
        raise SiaugError(f"There is no study '{min(unknown)}'. Choose from {', '.join(DESIGNS)}.")
    rows, cells = _plan(params)
    count = process_count(params.runtime)
    spawn = multiprocessing.get_context("spawn")
    for number in range(1, count):
        spawn.Process(target=_help, args=(params, names, number, count), daemon=True).start()
    _take_place(0, count)
    _train_unclaimed([row for name in names for row in rows[name]], cells)
    for name in names:
        # This waits for cells that others hold, and takes over those whose process has died.
        table = measure(rows[name], cells, params.evaluate.resamples)
        with sole_writer(paths.STUDY_PAGE, wait=True):
            with replacing(paths.STUDY_TABLES / f"{name}.csv") as scratch:
                table.rename(columns=as_text).to_csv(scratch, index=False, float_format="%.6g")
            _write_page(params)
        print(f"Wrote {paths.STUDY_TABLES / name}.csv and {paths.STUDY_PAGE}")


def _plan(params: Params) -> tuple[dict[str, list[Row]], Cells]:
    params = params.changed(selection={"folds": 0})  # as in the paper, validation alone chooses
    rows = {name: list(design(params)) for name, (design, _) in DESIGNS.items()}
    starts = [row.cell.start for study in rows.values() for row in study]
    return rows, Cells([start for start in starts if isinstance(start, Cell)])


def _take_place(number: int, count: int) -> None:
    os.environ["LOCAL_RANK"] = str(number % max(1, torch.cuda.device_count()))
    torch.set_num_threads(max(1, torch.get_num_threads() // max(1, count)))


def _help(params: Params, names: list[str], number: int, count: int) -> None:
    _take_place(number, count)
    rows, cells = _plan(params)
    with suppress(SiaugError, OSError, KeyboardInterrupt):  # the first process meets it too, and says so
        _train_unclaimed([row for name in names for row in rows[name]], cells)


def _train_unclaimed(rows: list[Row], cells: Cells) -> None:
    for number, row in enumerate(rows, 1):
        with suppress(Busy):
            if not cells.folder(row.cell).exists():
                print(f"[{number}/{len(rows)}] {', '.join(map(str, row.names.values()))}", file=sys.stderr)
            cells.results(row.cell, wait=False)


def _write_page(params: Params) -> None:
    sections = []
    for name, (_, title) in DESIGNS.items():
        if (file := paths.STUDY_TABLES / f"{name}.csv").exists():
            table = pd.read_csv(file, keep_default_na=False, na_values=[""])
            figures = {"figures": draw(name, table), "rows": table.to_dict("records")}
            sections.append({"name": name, "title": title, "columns": name_columns(table), **figures})
    banner = PHANTOMS if params.data.phantoms else ""
    write_page(
        paths.STUDY_PAGE,
        "studies.html",
        __package__,
        title="Studies",
        banner=banner,
        sections=sections,
        metrics=METRICS,
    )
