"""Score whatever is new under some files, folders and servers: all that `siaug-score` does."""

import time
from collections.abc import Iterable
from pathlib import Path

from monai_siaug.errors import SiaugError
from siaug_serving.inputs import Listing
from siaug_serving.job import Job
from siaug_serving.model import Model
from siaug_serving.output import IfNewModel, Targets, open_output
from siaug_serving.reading import Reader
from siaug_serving.run import Run
from siaug_serving.studies import ROWS
from siaug_serving.summary import Summary


def score_files(
    model: Model,
    inputs: Iterable[str | Path],
    output: str | Path = "scores.csv",
    *,
    heatmaps: str | Path | None = None,
    embeddings: str | Path | None = None,
    studies: str | Path | None = None,
    new_rows: str | Path | None = None,
    new_studies: str | Path | None = None,
    shard: tuple[int, int] = (1, 1),
    if_new_model: IfNewModel = "stop",
    workers: int | None = None,
    timeout: float = 120,
) -> Summary:
    """Raises SiaugError if it cannot run or finds no input. Files that fail are only counted."""
    start = time.monotonic()
    names = {"scores": output, "embeddings": embeddings, "studies": studies}
    targets = Targets.of(names | {"new rows": new_rows, "new studies": new_studies}, model.info.labels)
    study_rows = targets.formats.get("studies")
    sources: list[str | Path] = [inputs] if isinstance(inputs, str | Path) else list(inputs)
    listing = _list_inputs(sources, targets.with_companions(), shard)
    sheets = Path(heatmaps).resolve() if heatmaps else None
    job = Job(model, Reader(model.info), bool(embeddings), sheets, workers, timeout)

    summary = Summary(Path(output), model, listing, by_study=bool(study_rows))
    with open_output(targets, model, if_new_model) as opened:
        run = Run(listing, job, opened, summary, bool(study_rows))
        lacking_headers: set[int] = set()
        if study_rows:
            with opened.ledger.db:
                run.studies.begin_rows(study_rows)
            lacking_headers.update(run.studies.lacking(ROWS, "accession_number"))
        run.score(lacking_headers)
        if study_rows:
            with opened.ledger.db:
                run.studies.write_rows(study_rows)
        opened.finish()
    summary.seconds = time.monotonic() - start
    return summary


def _list_inputs(names: list[str | Path], ignored: list[Path], shard: tuple[int, int]) -> Listing:
    if not names:
        raise SiaugError("The list of inputs is empty.")
    listing = Listing(names, ignored, shard)
    if not listing.found_any:
        others = f" or the other {len(names) - 1:,} inputs" if len(names) > 1 else ""
        causes = listing.unreadable_folders[:1] or ["Is it spelled right, and mounted?"]
        raise SiaugError(f"Found no files in {str(names[0])!r}{others}. {causes[0]}")
    return listing
