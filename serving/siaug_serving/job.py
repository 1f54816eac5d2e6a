"""Reading and judging many files on all cores."""

from collections.abc import Callable, Container, Generator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from monai_siaug.workers import WorkerLost, map_isolated
from siaug_serving.heatmaps import heatmap_path
from siaug_serving.inputs import InputFile, is_address
from siaug_serving.model import Model
from siaug_serving.outcome import Film, Outcome, Retry, Status
from siaug_serving.reading import Reader


@dataclass(frozen=True)
class Job:
    model: Model
    reader: Reader
    embed: bool
    heatmaps: Path | None
    workers: int | None
    timeout: float
    known: Container[str | bytes] = ()  # the contents and locations of files that need no decoding

    def run(self, sources: list[InputFile]) -> Generator[tuple[InputFile, Film]]:
        """On a CPU each worker reads and infers, sharing the weights that were loaded before the fork.

        With CUDA they only read, and this process alone uses the GPU.
        """
        films = map_isolated(self._worker, sources, processes=self.workers, timeout=self.timeout)
        with closing(films):
            for source, film in films:
                if isinstance(film, WorkerLost):
                    retry = Retry.ALWAYS if is_address(source.path) else Retry.TWICE
                    lost = Outcome(Status.FAILED, f"the file {film.reason}", retry=retry)
                    yield source, Film(source.stamp, outcome=lost)
                else:
                    yield source, self._judge(source, film)

    def _worker(self) -> Callable[[InputFile], Film]:
        return self._read if self.model.on_gpu else lambda source: self._judge(source, self._read(source))

    def _read(self, source: InputFile) -> Film:
        return self.reader.read(
            source, lambda content: content in self.known or source.location in self.known
        )

    def _judge(self, source: InputFile, film: Film) -> Film:
        if film.picture is not None:
            heatmap = self.heatmaps and heatmap_path(
                self.heatmaps, source.path, film.content, self.model.identity
            )
            film.outcome = self.model.judge(film.picture, film.header, self.embed, heatmap)
            film.picture = None
        return film
