"""The SQLite file beside an output. Each finished row is committed here; the output is a copy of them."""

import json
import os
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from monai_siaug.errors import SiaugError, refuse_newer
from siaug_serving.inputs import InputFile, printable
from siaug_serving.outcome import Outcome

FORMAT = 1
APPLICATION_ID = int.from_bytes(b"siau")
SCHEMA = f"""
BEGIN;
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT);
CREATE TABLE files (
    real_path BLOB PRIMARY KEY, stamp TEXT, status TEXT, retry TEXT, model TEXT, heatmap TEXT, line TEXT
);
CREATE TABLE embeddings (real_path BLOB PRIMARY KEY, path TEXT, features BLOB);
CREATE TABLE behind (copy TEXT PRIMARY KEY);
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class Entry(NamedTuple):
    stamp: str
    status: str
    retry: str
    model: str
    heatmap: str
    has_embedding: bool


def ledger_path(output: Path) -> Path:
    return output.with_name(f"{output.name}.state")


class Ledger:
    def __init__(self, file: Path) -> None:
        self._db = sqlite3.connect(file)
        try:
            self._prepare(file)
        except BaseException:
            self.close()
            raise

    def _prepare(self, file: Path) -> None:
        # With an exclusive lock the write-ahead log needs no shared memory, which network drives lack.
        self._db.execute("PRAGMA locking_mode = EXCLUSIVE")
        is_new = not self._value("SELECT count(*) FROM sqlite_master")
        if not is_new and self._value("PRAGMA application_id") != APPLICATION_ID:
            raise SiaugError(f"{file} belongs to another program. Choose another output.")
        refuse_newer(file, self._value("PRAGMA user_version"), FORMAT)
        self._db.execute("PRAGMA journal_mode = WAL")
        self._db.execute("PRAGMA synchronous = NORMAL")
        if is_new:
            self._db.executescript(SCHEMA)

    def close(self) -> None:
        self._db.close()

    def _value(self, query: str, *values: Any) -> Any:
        row = self._db.execute(query, values).fetchone()
        return row and row[0]

    def fact(self, name: str) -> Any:
        return json.loads(self._value("SELECT value FROM facts WHERE name = ?", name) or "null")

    def note(self, **facts: Any) -> None:
        """Store facts so that they outlast a power cut, with every row before them."""
        with self._db:
            pairs = [(name, json.dumps(value)) for name, value in facts.items()]
            self._db.executemany("REPLACE INTO facts VALUES (?, ?)", pairs)
        self._db.execute("PRAGMA wal_checkpoint")

    def clear(self) -> None:
        with self._db:
            for table in ("facts", "files", "embeddings", "behind"):
                self._db.execute(f"DELETE FROM {table}")

    def entry(self, source: InputFile) -> Entry | None:
        row = self._db.execute(
            "SELECT stamp, status, retry, model, heatmap, embeddings.rowid IS NOT NULL"
            " FROM files LEFT JOIN embeddings USING (real_path) WHERE real_path = ?",
            [os.fsencode(source.real_path)],
        ).fetchone()
        return row and Entry(*row)

    def put(self, source: InputFile, outcome: Outcome, model: str, line: str) -> None:
        key = os.fsencode(source.real_path)
        row = (key, outcome.stamp, outcome.status, outcome.retry, model, outcome.heatmap, line)
        with self._db:
            # An embedding stays valid for as long as the file and the model do.
            self._db.execute(
                "DELETE FROM embeddings WHERE real_path = :key AND NOT EXISTS"
                " (SELECT 1 FROM files WHERE real_path = :key AND stamp = :stamp AND model = :model)",
                {"key": key, "stamp": outcome.stamp, "model": model},
            )
            self._db.execute("REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?, ?)", row)
            if outcome.embedding is not None:
                features = outcome.embedding.astype("<f4").tobytes()
                self._db.execute(
                    "REPLACE INTO embeddings VALUES (?, ?, ?)", (key, printable(source.path), features)
                )
            self._db.execute("INSERT OR IGNORE INTO behind VALUES ('scores'), ('embeddings')")

    def is_behind(self, copy: str) -> bool:
        return bool(self._value("SELECT 1 FROM behind WHERE copy = ?", copy))

    def caught_up(self, copy: str) -> None:
        with self._db:
            self._db.execute("DELETE FROM behind WHERE copy = ?", [copy])

    def row_count(self) -> int:
        return self._value("SELECT count(*) FROM files")

    def has_rows_of_another_model(self, model: str) -> bool:
        return bool(self._value("SELECT 1 FROM files WHERE model != ? LIMIT 1", model))

    def lines(self) -> Iterator[str]:
        return (line for (line,) in self._db.execute("SELECT line FROM files ORDER BY real_path"))

    def embedded_paths(self) -> list[str]:
        return [path for (path,) in self._db.execute("SELECT path FROM embeddings ORDER BY real_path")]

    def embeddings(self) -> Iterator[bytes]:
        return (row for (row,) in self._db.execute("SELECT features FROM embeddings ORDER BY real_path"))
