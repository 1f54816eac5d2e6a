"""Score whatever is new under some files and folders: all that `siaug-score` does."""

import os
import time
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from monai_siaug.errors import SiaugError
from monai_siaug.workers import WorkerLost, map_isolated
from siaug_serving.heatmaps import heatmap_path
from siaug_serving.inputs import InputFile, Listing, printable
from siaug_serving.ledger import Entry
from siaug_serving.model import Model
from siaug_serving.outcome import Outcome, Retry, Status
from siaug_serving.output import IfNewModel, Output, files_written, open_output, writable_path
from siaug_serving.progress import progress
from siaug_serving.reading import Film, read_film
from siaug_serving.rows import RowFormat
from siaug_serving.summary import Summary


def score_files(
    model: Model,
    inputs: Iterable[str | Path],
    output: str | Path = "scores.csv",
    *,
    heatmaps: str | Path | None = None,
    embeddings: str | Path | None = None,
    shard: tuple[int, int] = (1, 1),
    if_new_model: IfNewModel = "stop",
    workers: int | None = None,
    timeout: float = 120,
) -> Summary:
    """Raises SiaugError if it cannot run or finds no input. Files that fail are only counted."""
    start = time.monotonic()
    output_file = writable_path(output)
    embeddings_file = writable_path(embeddings) if embeddings else None
    if embeddings_file and embeddings_file.suffix != ".npz":
        raise SiaugError(f"Embeddings are written for NumPy: end the name {embeddings} in .npz.")
    rows = RowFormat(output_file, model.info.labels, model.identity)
    names: list[str | Path] = [inputs] if isinstance(inputs, str | Path) else list(inputs)
    listing = _list_inputs(names, files_written(output_file, embeddings_file), shard)
    job = Job(model, bool(embeddings), Path(heatmaps).resolve() if heatmaps else None)

    summary = Summary(Path(output), model.identity, model.info, "CUDA" if model.on_gpu else "CPU")
    summary.empty_folders, summary.unreadable_folders = listing.empty_folders, listing.unreadable_folders
    summary.hidden_folders = listing.hidden_folders
    with open_output(output_file, embeddings_file, rows, if_new_model) as opened:
        due = []
        for source in listing.files:
            entry = opened.ledger.entry(source)
            if entry and job.is_done(source, entry):
                summary.unchanged += 1
                summary.known_failures += entry.status == Status.FAILED
            else:
                due.append(source)
        with progress("Scoring", len(due)) as bar, closing(job.run(due, workers, timeout)) as outcomes:
            for source, outcome in outcomes:
                _record(source, outcome, opened, summary)
                bar.update()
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


@dataclass(frozen=True)
class Job:
    model: Model
    embed: bool
    heatmaps: Path | None

    def is_done(self, source: InputFile, entry: Entry) -> bool:
        if entry.stamp != source.stamp or entry.retry != Retry.NEVER:
            return False
        if entry.status not in (Status.OK, Status.UNFAMILIAR) or entry.model != self.model.identity:
            return True
        heatmap = self._heatmap(source)
        has_heatmap = not heatmap or (entry.heatmap == printable(str(heatmap)) and heatmap.exists())
        return has_heatmap and (entry.has_embedding or not self.embed)

    def run(
        self, sources: list[InputFile], workers: int | None, timeout: float
    ) -> Generator[tuple[InputFile, Outcome], None, None]:
        """On a CPU each worker reads and infers, sharing the weights that were loaded before the fork.

        With CUDA they only read, and this process alone uses the GPU.
        """
        with closing(map_isolated(self._worker, sources, processes=workers, timeout=timeout)) as results:
            for source, result in results:
                if isinstance(result, WorkerLost):
                    message = f"the file {result.reason}"
                    yield source, Outcome(Status.FAILED, message, stamp=source.stamp, retry=Retry.TWICE)
                else:
                    yield source, self._judge(source, result)

    def _worker(self) -> Callable[[InputFile], Film | Outcome]:
        return self._read if self.model.on_gpu else lambda source: self._judge(source, self._read(source))

    def _read(self, source: InputFile) -> Film | Outcome:
        if source.skip:
            return Outcome(Status.SKIPPED, source.skip, stamp=source.stamp)
        return read_film(Path(source.path), self.model.info.size)

    def _judge(self, source: InputFile, read: Film | Outcome) -> Outcome:
        return self.model.judge(read, self.embed, self._heatmap(source)) if isinstance(read, Film) else read

    def _heatmap(self, source: InputFile) -> Path | None:
        return self.heatmaps and heatmap_path(self.heatmaps, source.real_path, self.model.identity)


def _record(source: InputFile, outcome: Outcome, output: Output, summary: Summary) -> None:
    if outcome.status is Status.FAILED:
        if not source.named and not os.path.lexists(source.path):
            return  # renamed or removed since its folder was listed
        earlier = output.ledger.entry(source)
        if earlier and earlier.status != Status.FAILED and source.stamp in ("", earlier.stamp):
            summary.count(source.path, outcome)
            return  # as far as we know the file is the same, so its row stands
        if earlier and earlier.stamp == outcome.stamp and outcome.retry is Retry.TWICE:
            outcome.retry = Retry.ONCE if earlier.retry == Retry.TWICE else Retry.NEVER
            output.add(source, outcome)
            summary.unchanged += 1
            summary.known_failures += 1
            return
    output.add(source, outcome)
    summary.count(source.path, outcome)
