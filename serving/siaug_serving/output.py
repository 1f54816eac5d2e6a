"""Opening an output: whether to continue it, start afresh or refuse, and keeping it up to date."""

import logging
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Literal

from monai_siaug.errors import SiaugError
from monai_siaug.storage.locking import sole_writer
from siaug_serving.inputs import InputFile
from siaug_serving.ledger import Ledger, ledger_path
from siaug_serving.outcome import Outcome
from siaug_serving.output_files import EmbeddingsFile, OutputFile, ScoresFile, holds_data
from siaug_serving.rows import RowFormat, looks_like_scores

log = logging.getLogger(__name__)

IfNewModel = Literal["stop", "continue", "restart"]
REWRITE_SHARE = 0.02  # of a run's time, at most, goes to bringing the output up to date on the way


def writable_path(name: str | Path) -> Path:
    """The file behind any link, so that all its spellings share one lock and one ledger."""
    if str(name) == "-" or (Path(name).exists() and not Path(name).is_file()):
        raise SiaugError(f"Cannot write to {name}: name an ordinary file.")
    return Path(os.path.realpath(name))


def files_written(*targets: Path | None) -> list[Path]:
    """With their ledgers, locks and scratch files. None is an input, even inside an input folder."""
    patterns = ("{}", "{}.state", "{}.state-wal", "{}.state-journal", ".{}.lock", ".partial.{}")
    return [file.with_name(pattern.format(file.name)) for file in targets if file for pattern in patterns]


class Output:
    def __init__(self, ledger: Ledger, file: Path, embeddings: Path | None, rows: RowFormat) -> None:
        self.ledger, self.rows = ledger, rows
        self.scores = ScoresFile(file, ledger)
        self.embeddings = EmbeddingsFile(embeddings, ledger) if embeddings else None
        self.files: list[OutputFile] = [self.scores, *filter(None, [self.embeddings])]
        self._next_update = 0.0

    def begin(self, if_new_model: IfNewModel) -> None:
        for written in self.files:
            written.refuse_if_unrelated()
        file, model = self.scores.file, self.rows.model_identity
        earlier_model = self.ledger.fact("model")
        user_removed_it = not (holds_data(file) or self.scores.is_as_we_left_it())
        if user_removed_it or not earlier_model:
            self.ledger.clear()
        elif earlier_model != model and self.ledger.row_count():
            self._change_model(earlier_model, if_new_model)
        if self.embeddings and self.ledger.has_rows_of_another_model(model):
            raise SiaugError(
                f"{file} would hold two models' rows, whose embeddings cannot be compared. "
                "Leave out --embeddings, or choose another output."
            )
        self.ledger.note(model=model, columns=self.rows.columns, heading=self.rows.heading)
        self._update_scores()

    def _change_model(self, earlier_model: str, if_new_model: IfNewModel) -> None:
        file = self.scores.file
        restart = "--if-new-model restart keeps the old scores under a dated name and scores everything again"
        if if_new_model == "restart":
            self.update()
            log.warning("The model has changed. The old scores are kept as %s.", self.scores.keep_aside())
            file.write_bytes(b"")  # from here on, a run after a kill starts afresh as well
            self.ledger.clear()
        elif self.ledger.fact("columns") != self.rows.columns:
            raise SiaugError(f"{file} holds scores of a model with other labels. {restart}.")
        elif if_new_model != "continue":
            raise SiaugError(
                f"{file} holds scores of model {earlier_model}, and this is {self.rows.model_identity}. "
                f"{restart}; --if-new-model continue keeps the old rows and scores only new files."
            )

    def add(self, source: InputFile, outcome: Outcome) -> None:
        self.ledger.put(source, outcome, self.rows.model_identity, self.rows.line(source.path, outcome))
        if time.monotonic() > self._next_update:
            self._update_scores()

    def _update_scores(self) -> None:
        start = time.monotonic()
        self.scores.update()
        self._next_update = start + max(1, (time.monotonic() - start) / REWRITE_SHARE)

    def update(self) -> None:
        for written in self.files:
            written.update()


@contextmanager
def open_output(
    file: Path, embeddings: Path | None, rows: RowFormat, if_new_model: IfNewModel
) -> Iterator[Output]:
    state = ledger_path(file)
    with ExitStack() as stack:
        for target in filter(None, (file, embeddings)):
            stack.enter_context(sole_writer(target))
        if holds_data(file) and not state.exists():
            cause = (
                f"holds scores, but {state.name}, which records what they are of, is not beside it"
                if looks_like_scores(file)
                else "holds something other than our scores"
            )
            raise SiaugError(f"{file} {cause}, so it was left alone. Move it away, or choose another name.")
        try:
            output = Output(stack.enter_context(closing(Ledger(state))), file, embeddings, rows)
            output.begin(if_new_model)
            try:
                yield output
            except BaseException:
                with suppress(OSError, sqlite3.Error, SiaugError):  # the first error is the one to report
                    output.update()
                raise
            output.update()
        except sqlite3.OperationalError as error:
            raise SiaugError(
                f"Cannot write {state}: {error}. Finished rows are kept for next time."
            ) from None
        except sqlite3.DatabaseError as error:
            raise SiaugError(f"{state} is damaged: {error}. Move it and {file.name} away.") from None
