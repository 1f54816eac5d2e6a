"""Opening a ledger to write it, and bringing one of release 0.1.0 up to date."""

import csv
import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from monai_siaug.deployed.ledger import FORMAT, NO_VERDICT, PATIENCE, Ledger, Result
from monai_siaug.errors import SiaugError
from siaug_serving.inputs import printable
from siaug_serving.outcome import Retry
from siaug_serving.progress import progress
from siaug_serving.results import image_of, modified_at
from siaug_serving.rows import RowFormat


@contextmanager
def writing(file: Path) -> Iterator[Ledger]:
    try:
        with closing(sqlite3.connect(file, timeout=PATIENCE)) as db:
            ledger = Ledger(db)
            # With an exclusive lock the write-ahead log needs no shared memory, which network drives lack.
            db.execute("PRAGMA locking_mode = EXCLUSIVE")
            found = ledger.format(file)
            for setting in ("journal_mode = WAL", "synchronous = NORMAL", "secure_delete = ON"):
                db.execute(f"PRAGMA {setting}")
            if found < FORMAT:
                with db:
                    db.execute("BEGIN")
                    _upgrade(ledger) if found else ledger.create_tables()
            try:
                yield ledger
            finally:
                with suppress(sqlite3.Error):  # without a log, readers need no right to write beside it
                    db.execute("PRAGMA journal_mode = DELETE")
    except sqlite3.OperationalError as error:
        raise SiaugError(f"Cannot write {file}: {error}. Finished rows are kept for next time.") from None
    except sqlite3.DatabaseError as error:
        raise SiaugError(f"{file} is damaged: {error}. Restore it, or move it and its scores away.") from None


def write_lines(ledger: Ledger, rows: RowFormat) -> None:
    """Make every row's line anew from its result."""
    with progress("Formatting", ledger.value("SELECT count(*) FROM rows"), "rows") as bar:

        def line(path: str, *result: Any) -> bytes:
            bar.update()
            return rows.line(Result(*result), path=path)

        ledger.db.create_function("line", -1, line)
        fields = ", ".join(f"results.{name}" for name in Result._fields)
        ledger.db.execute(
            f"UPDATE rows SET line = (SELECT line(rows.path, {fields}) FROM results WHERE id = result)"
        )


def _upgrade(ledger: Ledger) -> None:
    """Format 1 kept each row as a finished line of text, under its file's path."""
    db = ledger.db
    facts = {name: json.loads(value) for name, value in db.execute("SELECT * FROM facts")}
    for statement in ("DROP TABLE facts", "DROP TABLE behind", "ALTER TABLE embeddings RENAME TO features"):
        db.execute(statement)
    ledger.create_tables()
    ledger.note(**{name: facts[name] for name in ("model", "scores", "embeddings") if name in facts})
    fixed = len(RowFormat.before)
    labels = json.dumps({"labels": facts.get("columns", [])[fixed::2]})
    for model in [facts.get("model", ""), *ledger.column("SELECT DISTINCT model FROM files")]:
        ledger.add_model(model, labels)

    old_rows = db.execute(
        "SELECT real_path, stamp, heatmap, line, features.path, features"
        " FROM files LEFT JOIN features USING (real_path) ORDER BY real_path"
    )
    with progress("Upgrading", ledger.value("SELECT count(*) FROM files")) as bar:
        for location, stamp, heatmap, line, embedded_path, features in old_rows:
            cells: list = (
                list(json.loads(line).values()) if line.startswith("{") else next(csv.reader([line]))
            )
            result = Result("", "", "")._replace(**dict(zip(RowFormat.before, cells[:fixed], strict=True)))
            if result.path.replace(";'", ";") == printable(os.fsdecode(location)):
                embedded_path = printable(os.fsdecode(location))  # without the marks for spreadsheets
            result = result._replace(path=embedded_path or result.path, heatmap=heatmap)
            if cells[fixed] not in ("", None):
                result = result._replace(
                    probabilities=np.array([float(cell) for cell in cells[fixed::2]], "<f4").tobytes(),
                    verdicts="".join(
                        NO_VERDICT if v in ("", None) else str(v) for v in cells[fixed + 1 :: 2]
                    ),
                )
            result = ledger.save(result._replace(image=image_of(result), modified_at=modified_at(stamp)))
            row = (location, stamp, Retry.IDENTIFY, result.id, result.path)
            db.execute("INSERT INTO rows VALUES (?, ?, ?, ?, ?, NULL)", row)
            if features:
                db.execute("INSERT INTO embeddings VALUES (?, ?)", (result.id, features))
            bar.update()
    db.execute("DROP TABLE files")
    db.execute("DROP TABLE features")
    db.execute("INSERT INTO behind VALUES ('scores'), ('embeddings')")
