"""Score whatever is new under some files, folders and servers: all that `siaug-score` does."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from monai_siaug.deployed.ledger import ledger_path
from monai_siaug.errors import SiaugError
from siaug_serving.inputs import Listing, is_address
from siaug_serving.job import Job
from siaug_serving.model import Model
from siaug_serving.output import IfNewModel, Targets, open_output
from siaug_serving.progress import progress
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
    sr: str | Path | None = None,
    send: str | None = None,
    captures: bool = False,
    days: int | None = None,
    shard: tuple[int, int] = (1, 1),
    if_new_model: IfNewModel = "stop",
    workers: int | None = None,
    timeout: float = 120,
) -> Summary:
    """Raises SiaugError if it cannot run or finds no input. Files that fail are only counted."""
    start = time.monotonic()
    names = {"scores": output, "embeddings": embeddings, "studies": studies}
    targets = Targets.of(names | {"new rows": new_rows, "new studies": new_studies}, model.info.labels)
    study_rows, routes, reader = targets.formats.get("studies"), [], Reader(model.info)
    if captures and not (heatmaps and (sr or send)):
        raise SiaugError("--captures needs --heatmaps, and --sr or --send.")
    if sr or send:
        with _pacs_extra():
            from siaug_serving.pacs.delivery import Courier, routes_to
            from siaug_serving.pacs.origin import origin_of

            routes, reader = routes_to(sr, send, captures, timeout), Reader(model.info, origin_of)

    sources: list[str | Path] = [inputs] if isinstance(inputs, str | Path) else list(inputs)
    ignored = targets.with_companions() + ([Path(sr)] if sr else [])
    listing = _list_inputs(sources, ignored, shard, days, timeout, by_study=bool(study_rows or routes))
    # Reports that an outage held up must go out even from a folder that has been emptied since.
    if not (listing.found_any or (routes and ledger_path(targets.files["scores"]).exists())):
        others = f" or the other {len(sources) - 1:,} inputs" if len(sources) > 1 else ""
        causes = listing.unreadable_folders[:1] or ["Is it spelled right, and mounted?"]
        raise SiaugError(f"Found no files in {str(sources[0])!r}{others}. {causes[0]}")

    job = Job(
        model, reader, bool(embeddings), Path(heatmaps).resolve() if heatmaps else None, workers, timeout
    )
    summary = Summary(Path(output), model, listing, by_study=bool(study_rows or routes))
    with open_output(targets, model, if_new_model) as opened:
        run = Run(listing, job, opened, summary, bool(study_rows))
        needs = {route.name: "origin" for route in routes}
        with opened.ledger.db:
            if study_rows:
                run.studies.begin_rows(study_rows)
                needs[ROWS] = "accession_number"
            lacking = {
                result for sink, column in needs.items() for result in run.studies.lacking(sink, column)
            }
        run.score(lacking)
        if study_rows:
            with opened.ledger.db:
                run.studies.write_rows(study_rows)
        opened.write_all()
        if routes:
            Courier(run.studies, job, summary, run.incomplete_studies).deliver(routes)
    summary.seconds = time.monotonic() - start
    return summary


def _list_inputs(
    names: list[str | Path],
    ignored: list[Path],
    shard: tuple[int, int],
    days: int | None,
    timeout: float,
    by_study: bool,
) -> Listing:
    if not names:
        raise SiaugError("The list of inputs is empty.")
    servers, paths = (
        [str(name) for name in names if is_address(name)],
        [n for n in names if not is_address(n)],
    )
    if days and not servers:
        raise SiaugError("--days limits the search of a DICOMweb server, and no input is one.")
    if by_study and paths and shard[1] > 1:
        raise SiaugError("--shard would part a study's files. Give each machine its own folders instead.")
    listing = Listing(paths, ignored, shard)
    for address in servers:
        with _pacs_extra():
            from siaug_serving.pacs.dicomweb import remote_files
        with progress("Searching") as bar:
            for source in remote_files(address, days, timeout):
                listing.add(source, source.study)
                bar.update()
        listing.found_any = True  # a quiet night is no empty mount
    return listing


@contextmanager
def _pacs_extra() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise SiaugError(f"Reports and servers need monai-siaug[pacs] ({error}). Install that.") from None
