"""Opening the outputs: whether to continue them or refuse, and keeping them up to date."""

import logging
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from monai_siaug.deployed.ledger import Ledger, ledger_path
from monai_siaug.errors import SiaugError
from monai_siaug.storage.locking import sole_writer
from siaug_serving.ledger_file import write_lines, writing
from siaug_serving.model import Model
from siaug_serving.output_files import EmbeddingsFile, OutputFile, TableFile, holds_data
from siaug_serving.rows import RowFormat
from siaug_serving.studies import StudyFormat

log = logging.getLogger(__name__)

IfNewModel = Literal["stop", "continue", "restart"]
REWRITE_SHARE = 0.02  # of a run's time, at most, goes to bringing the output up to date on the way
REWRITE_SPEED = 1e8  # bytes a second, until it has been measured
SINCE = "(SELECT value + 0 FROM facts WHERE name = '{} since')"
TABLES = {
    "scores": (RowFormat, "SELECT line FROM rows ORDER BY location"),
    "studies": (StudyFormat, "SELECT line FROM study_rows ORDER BY uid"),
    "new rows": (RowFormat, f"SELECT line FROM rows WHERE result > {SINCE} ORDER BY +location"),
    "new studies": (StudyFormat, f"SELECT line FROM study_rows WHERE newest > {SINCE} ORDER BY +uid"),
}


@dataclass(frozen=True)
class Targets:
    """The files that the user asked for, by kind: those in TABLES, and "embeddings"."""

    files: dict[str, Path]
    formats: dict[str, RowFormat]

    @classmethod
    def of(cls, names: dict[str, str | Path | None], labels: list[str]) -> Targets:
        files = {kind: _writable_path(name) for kind, name in names.items() if name}
        if len(set(files.values())) < len(files):
            raise SiaugError("Two outputs have the same name. Give each its own.")
        if "embeddings" in files and files["embeddings"].suffix != ".npz":
            raise SiaugError(f"Embeddings are written for NumPy: end the name {names['embeddings']} in .npz.")
        formats = {kind: TABLES[kind][0](file, labels) for kind, file in files.items() if kind in TABLES}
        for part, whole in {"new rows": "scores", "new studies": "studies"}.items():
            if part in formats and formats.setdefault(whole, formats[part]).is_json != formats[part].is_json:
                raise SiaugError(f"End the name {names[part]} in {files[whole].suffix}, as for the {whole}.")
        return cls(files, formats)

    def with_companions(self) -> list[Path]:
        """With their ledgers, locks and scratch files. None is an input, even inside an input folder."""
        patterns = [
            "{}",
            ".{}.lock",
            ".partial.{}",
            *("{}.state" + end for end in ("", "-wal", "-shm", "-journal")),
        ]
        return [file.with_name(name.format(file.name)) for file in self.files.values() for name in patterns]


def _writable_path(name: str | Path) -> Path:
    """The file behind any link, so that all its spellings share one lock and one ledger."""
    if str(name) == "-" or (Path(name).exists() and not Path(name).is_file()):
        raise SiaugError(f"Cannot write to {name}: name an ordinary file.")
    return Path(os.path.realpath(name))


class Output:
    def __init__(self, ledger: Ledger, targets: Targets) -> None:
        self.ledger, self.rows = ledger, targets.formats["scores"]
        self.files: dict[str, OutputFile] = {
            kind: TableFile(kind, file, ledger, targets.formats[kind], TABLES[kind][1].format(kind))
            if kind in TABLES
            else EmbeddingsFile(kind, file, ledger)
            for kind, file in targets.files.items()
        }
        self.scores = self.files["scores"]
        self._new = [written for kind, written in self.files.items() if kind.startswith("new ")]
        self._next_update = 0.0

    def begin(self, model: Model, if_new_model: IfNewModel) -> None:
        for written in self.files.values():
            written.refuse_if_unrelated()
        earlier = self.ledger.fact("model")
        if earlier != model.identity and self.ledger.value("SELECT 1 FROM rows"):
            self._change_model(earlier, model, if_new_model)
        others = "SELECT 1 FROM results WHERE id > ? AND model != ? AND probabilities IS NOT NULL"
        if "embeddings" in self.files and self.ledger.value(others, self.ledger.since(), model.identity):
            raise SiaugError(
                f"{self.scores.file} would hold two models' rows, whose embeddings cannot be compared. "
                "Leave out --embeddings, or choose another output."
            )
        with self.ledger.db:
            self.ledger.note(model=model.identity)
            self.ledger.add_model(model.identity, model.info.to_json())
            self._use(self.rows)
            for written in self._new:
                if self.ledger.fact(f"{written.kind} since") is None:
                    self.ledger.note(**{f"{written.kind} since": self.ledger.newest()})
        if holds_data(self.scores.file):
            self._wait(self.scores.file.stat().st_size / REWRITE_SPEED)

    def _use(self, rows: RowFormat) -> None:
        """Write each row's line anew if it was made for other columns."""
        assert isinstance(self.scores, TableFile)
        self.scores.rows = rows
        if self.ledger.fact("columns") != [rows.is_json, rows.columns]:
            write_lines(self.ledger, rows)
            self.ledger.note(columns=[rows.is_json, rows.columns])
            self.scores.fall_behind()

    def _change_model(self, earlier: str, model: Model, if_new_model: IfNewModel) -> None:
        file = self.scores.file
        earlier_rows = RowFormat(file, self.ledger.models()[earlier]["labels"])
        restart = "--if-new-model restart keeps the old scores under a dated name and scores everything again"
        if if_new_model == "restart":
            with self.ledger.db:
                self._use(earlier_rows)
            self._restart()
        elif earlier_rows.columns != self.rows.columns:
            raise SiaugError(f"{file} holds scores of a model with other labels. {restart}.")
        elif if_new_model != "continue":
            raise SiaugError(
                f"{file} holds scores of model {earlier}, and this is {model.identity}. "
                f"{restart}; --if-new-model continue keeps the old rows and scores only new files."
            )

    def _restart(self) -> None:
        self.update()
        for written in self.files.values():
            if written not in self._new and holds_data(written.file):
                log.warning(
                    "The model has changed. The old %s are kept as %s.", written.kind, written.keep_aside()
                )
        with self.ledger.db:
            self.ledger.db.execute("DELETE FROM rows")
            self.ledger.db.execute("DELETE FROM study_rows")
            self.ledger.db.execute("INSERT OR IGNORE INTO behind VALUES ('studies')")
            self.ledger.note(since=self.ledger.newest())
            self.fall_behind()

    def fall_behind(self) -> None:
        """Also the embeddings that are not asked for tonight."""
        self.ledger.db.execute("INSERT OR IGNORE INTO behind VALUES ('scores'), ('embeddings')")

    def update_now_and_then(self) -> None:
        if (start := time.monotonic()) > self._next_update:
            self.scores.update()
            self._wait(time.monotonic() - start)

    def _wait(self, cost: float) -> None:
        self._next_update = time.monotonic() + max(1, cost / REWRITE_SHARE)

    def update(self) -> None:
        for kind in ("scores", "embeddings"):
            if kind in self.files:
                self.files[kind].update()

    def write_all(self) -> None:
        for written in self.files.values():
            if written in self._new:
                written.fall_behind()
            written.update()

    def end(self) -> None:
        """What is new stays new until a run gets this far, so that a kill costs the morning no row."""
        with self.ledger.db:
            self.ledger.note(**{f"{written.kind} since": self.ledger.newest() for written in self._new})


@contextmanager
def open_output(targets: Targets, model: Model, if_new_model: IfNewModel) -> Iterator[Output]:
    file = targets.files["scores"]
    state = ledger_path(file)
    with ExitStack() as stack:
        for target in targets.files.values():
            stack.enter_context(sole_writer(target))
        if holds_data(file) and not state.exists():
            cause = (
                f"holds scores, but {state.name}, which records what they are of, is not beside it"
                if targets.formats["scores"].describes(file)
                else "holds something other than our scores"
            )
            raise SiaugError(f"{file} {cause}, so it was left alone. Move it away, or choose another name.")
        output = Output(stack.enter_context(writing(state)), targets)
        output.begin(model, if_new_model)
        try:
            yield output
        except BaseException:
            with suppress(OSError, sqlite3.Error, SiaugError):  # the first error is the one to report
                output.update()
            raise
        output.end()
