"""The SQLite file beside a score file: the record of every result, which only the scorer writes."""

import hashlib
import json
import secrets
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Self

from monai_siaug.errors import SiaugError, refuse_newer

FORMAT = 2
APPLICATION_ID = int.from_bytes(b"siau")
NO_VERDICT = "-"
PATIENCE = 30  # seconds that one program waits for another to let go of the file


class Result(NamedTuple):
    """What one model made of one file's content. It holds no name, birth date or number of a patient."""

    status: str  # ok, unfamiliar, skipped or failed
    model: str  # sha256:...
    image: str  # the same for every copy of an image: a digest of its UIDs, or else of its bytes
    path: str = ""  # where it was last seen
    message: str = ""
    model_version: str = ""  # in the registry
    scored_at: str = ""  # 2024-01-31T02:00:00Z; empty if it was scored by release 0.1.0
    modified_at: str = ""  # the file's time, in the same form
    content: str = ""  # a digest of the bytes; empty if the outcome did not follow from them alone
    probabilities: bytes | None = None  # little-endian float32, in the order of the model's labels
    verdicts: str = ""  # for each label 1, 0 or NO_VERDICT
    drift: bytes | None = None  # little-endian float16
    heatmap: str = ""
    study_instance_uid: str = ""
    series_instance_uid: str = ""
    sop_instance_uid: str = ""
    sop_class_uid: str = ""
    study_date: str = ""  # 2024-01-31
    accession: str = ""  # Ledger.pseudonym of the accession number
    patient: str = ""  # and of the patient's id
    scanner: str = ""
    view: str = ""
    sex: str = ""
    age: float | None = None
    id: int | None = None  # rises with time


SCHEMA = f"""
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT);
CREATE TABLE models (model TEXT PRIMARY KEY, info TEXT);
CREATE TABLE results ({", ".join(Result._fields)} INTEGER PRIMARY KEY);
CREATE INDEX results_by_content ON results (content);
CREATE INDEX results_by_image ON results (image);
CREATE INDEX results_by_study ON results (study_instance_uid) WHERE study_instance_uid != '';
CREATE INDEX failed_results ON results (id) WHERE status = 'failed';
CREATE TABLE embeddings (result INTEGER PRIMARY KEY, features BLOB);
CREATE TABLE rows (location BLOB PRIMARY KEY, stamp TEXT, retry TEXT, result INTEGER, path TEXT, line BLOB);
CREATE INDEX rows_by_result ON rows (result);
CREATE TABLE studies (uid TEXT PRIMARY KEY, accession_number TEXT, reports TEXT, origin BLOB);
CREATE TABLE study_rows (uid TEXT PRIMARY KEY, newest INTEGER, line BLOB);
CREATE TABLE behind (copy TEXT PRIMARY KEY);
CREATE TABLE due (sink TEXT, uid TEXT, PRIMARY KEY (sink, uid)) WITHOUT ROWID;
CREATE TABLE deliveries (sink TEXT, uid TEXT, report TEXT, PRIMARY KEY (sink, uid)) WITHOUT ROWID;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT}
"""


def ledger_path(scores: Path) -> Path:
    return scores.with_name(f"{scores.name}.state")


class Ledger:
    """Changes are kept once the caller commits them, as `with ledger.db:` does."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db
        self._salt = ""

    def create_tables(self) -> None:
        for statement in SCHEMA.split(";"):
            self.db.execute(statement)
        self.note(salt=secrets.token_hex(16))

    def value(self, query: str, *values: Any) -> Any:
        row = self.db.execute(query, values).fetchone()
        return row and row[0]

    def column(self, query: str, *values: Any) -> Iterator[Any]:
        return (value for (value,) in self.db.execute(query, values))

    def format(self, file: Path) -> int:
        """0 for a new file."""
        if (
            self.value("SELECT 1 FROM sqlite_master")
            and self.value("PRAGMA application_id") != APPLICATION_ID
        ):
            raise SiaugError(f"{file} belongs to another program. Choose another output.")
        refuse_newer(file, self.value("PRAGMA user_version"), FORMAT)
        return self.value("PRAGMA user_version")

    def fact(self, name: str) -> Any:
        return json.loads(self.value("SELECT value FROM facts WHERE name = ?", name) or "null")

    def note(self, **facts: Any) -> None:
        self.db.executemany(
            "REPLACE INTO facts VALUES (?, ?)", [(k, json.dumps(v)) for k, v in facts.items()]
        )

    def newest(self) -> int:
        return self.value("SELECT max(id) FROM results") or 0

    def since(self) -> int:
        """The id of the last result before `--if-new-model restart` emptied the rows."""
        return self.fact("since") or 0

    def pseudonym(self, identifier: str) -> str:
        """Stands for an accession number or a patient's id, whatever its case and leading zeros."""
        self._salt = self._salt or self.fact("salt")
        text = identifier.strip().upper()
        digest = hashlib.blake2b(
            text.lstrip("0").encode(errors="replace"), digest_size=8, key=self._salt.encode()
        )
        return digest.hexdigest() if text else ""

    def models(self) -> dict[str, dict[str, Any]]:
        """Each model's ModelInfo. One that only release 0.1.0 has used has nothing but `labels`."""
        return {model: json.loads(info) for model, info in self.db.execute("SELECT * FROM models")}

    def add_model(self, model: str, info: str) -> None:
        self.db.execute("REPLACE INTO models VALUES (?, ?)", (model, info))

    def save(self, result: Result) -> Result:
        """Add a result, or complete one that has its id."""
        saved = self.db.execute(f"REPLACE INTO results VALUES (?{', ?' * (len(result) - 1)})", result)
        return result._replace(id=saved.lastrowid)

    def results(self, condition: str, *values: Any) -> Iterator[Result]:
        return map(Result._make, self.db.execute(f"SELECT * FROM results WHERE {condition}", values))

    def latest(self, fields: Iterable[str]) -> sqlite3.Cursor:
        """These fields of each model's last result for each image, oldest first."""
        newest = "SELECT max(id) FROM results NOT INDEXED GROUP BY image, model"
        return self.db.execute(f"SELECT {', '.join(fields)} FROM results WHERE id IN ({newest}) ORDER BY id")

    @classmethod
    @contextmanager
    def reading(cls, scores: Path) -> Iterator[Self]:
        """The ledger of a score file, which is left as it is and need not be writable."""
        file = ledger_path(scores.resolve())
        if not file.is_file():
            raise SiaugError(f"{file} is missing. siaug-score keeps its results there, beside {scores.name}.")
        try:
            with closing(sqlite3.connect(f"{file.as_uri()}?mode=ro", timeout=PATIENCE, uri=True)) as db:
                ledger = cls(db)
                if ledger.format(file) < FORMAT:
                    raise SiaugError(f"{file} is from release 0.1.0. Run siaug-score once to upgrade it.")
                yield ledger
        except sqlite3.DatabaseError as error:
            hint = " Wait until siaug-score has ended." if "locked" in str(error) else ""
            raise SiaugError(f"Cannot read {file}: {error}.{hint}") from None
