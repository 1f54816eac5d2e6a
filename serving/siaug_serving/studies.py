"""The study view of the ledger: one answer for each study, and which studies each output still lacks."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from monai_siaug.deployed.ledger import NO_VERDICT, Ledger, Result
from monai_siaug.deployed.study_rule import join_images, priority
from siaug_serving.outcome import Status
from siaug_serving.progress import progress
from siaug_serving.results import probabilities_of
from siaug_serving.rows import RowFormat

ROWS = "studies"  # as a sink's name
PRECEDENCE: list[str] = [Status.OK, Status.UNFAMILIAR, Status.FAILED, Status.SKIPPED]


class StudyFormat(RowFormat):
    before = (
        "study_instance_uid", "accession_number", "study_date", "status", "message", "priority", "images",
        "scored_at", "model", "model_version",
    )  # fmt: skip
    after = ()


@dataclass(frozen=True)
class Study:
    images: list[Result]  # those that were joined, oldest first
    answer: Result
    priority: float | None


class Studies:
    def __init__(self, ledger: Ledger, labels: list[str]) -> None:
        self.ledger, self.labels = ledger, labels

    def enqueue(self, sink: str) -> None:
        """Make every study with a result that is new to this sink due. Only scores change a report."""
        self.ledger.db.execute(
            "INSERT OR IGNORE INTO due SELECT ?, study_instance_uid FROM results NOT INDEXED"
            " WHERE id > ? AND study_instance_uid != '' AND (probabilities IS NOT NULL OR ?)",
            (sink, max(self.ledger.fact(f"due {sink}") or 0, self.ledger.since()), sink == ROWS),
        )
        self.ledger.note(**{f"due {sink}": self.ledger.newest()})

    def lacking(self, sink: str, column: str) -> Iterator[int]:
        """The results whose files must be opened again, since a run that did not ask kept no identifiers."""
        self.enqueue(sink)
        return self.ledger.column(
            "SELECT id FROM due LEFT JOIN studies USING (uid) CROSS JOIN results ON study_instance_uid = uid"
            f" WHERE sink = ? AND {column} IS NULL AND study_instance_uid != ''",
            sink,
        )

    def keep(self, uid: str, column: str, value: str | bytes) -> None:
        self.ledger.db.execute(
            f"INSERT INTO studies (uid, {column}) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET {column} = ?2"
            f" WHERE length(?2) OR {column} IS NULL",
            (uid, value),
        )

    def done(self, sink: str, uid: str) -> None:
        self.ledger.db.execute("DELETE FROM due WHERE sink = ? AND uid = ?", (sink, uid))

    def study(self, uid: str) -> Study | None:
        shown = "study_instance_uid = ? AND study_instance_uid != ''"
        shown += " AND EXISTS (SELECT 1 FROM rows WHERE result = id)"
        by_image: dict[str, Result] = {}
        for result in sorted(
            self.ledger.results(shown, uid), key=lambda r: (PRECEDENCE.index(r.status), r.id)
        ):
            by_image.setdefault(result.image, result)
        if not (results := list(by_image.values())):
            return None
        best = [result for result in results if result.status == results[0].status]
        others = [result for result in results[len(best) :] if result.status != Status.SKIPPED]
        reasons = [result.message for result in best if result.message]
        reasons += [f"an image was left out: {result.message}" for result in others]
        answer = Result(
            status=results[0].status,
            model=_listed(result.model for result in best),
            image="",
            message="; ".join(list(dict.fromkeys(reasons))[:3]),
            model_version=_listed(result.model_version for result in best),
            scored_at=max(result.scored_at for result in best),
            study_instance_uid=uid,
            study_date=max(result.study_date for result in results),
            id=max(result.id or 0 for result in best + others),
        )
        if not best[0].probabilities:
            return Study([], answer, None)
        if len({result.patient for result in results if result.probabilities} - {""}) > 1:
            mixed = "the study's images name different patients"
            return Study([], answer._replace(status=Status.FAILED, message=mixed), None)
        return self._joined(best, answer)

    def _joined(self, images: list[Result], answer: Result) -> Study:
        if len(images) == 1:
            answer = answer._replace(probabilities=images[0].probabilities, verdicts=images[0].verdicts)
        else:
            verdicts = [[np.nan if v == NO_VERDICT else int(v) for v in image.verdicts] for image in images]
            values = np.array([*map(probabilities_of, images), *verdicts])
            _, (probabilities, calls) = join_images(values, np.repeat([0, 1], len(images)), self.labels)
            answer = answer._replace(
                probabilities=probabilities.astype("<f4").tobytes(),
                verdicts="".join(NO_VERDICT if np.isnan(call) else str(int(call)) for call in calls),
            )
        ranks = [rank for image in images if (rank := self._priority(image)) is not None]
        return Study(images, answer, max(ranks, default=None))

    def _priority(self, image: Result) -> float | None:
        probabilities = dict(zip(self.labels, probabilities_of(image).tolist(), strict=True))
        return priority(probabilities, self._thresholds[image.model]) if image.status == Status.OK else None

    @cached_property
    def _thresholds(self) -> dict[str, dict[str, float | None]]:
        return {model: info.get("thresholds", {}) for model, info in self.ledger.models().items()}

    def begin_rows(self, rows: RowFormat) -> None:
        if self.ledger.fact("study columns") != [rows.is_json, rows.columns]:
            self.ledger.note(**{"study columns": [rows.is_json, rows.columns], f"due {ROWS}": 0})
            self.ledger.db.execute("INSERT OR IGNORE INTO behind VALUES (?)", [ROWS])

    def write_rows(self, rows: RowFormat) -> None:
        db = self.ledger.db
        self.enqueue(ROWS)
        query = "SELECT uid, accession_number FROM due LEFT JOIN studies USING (uid) WHERE sink = ?"
        due = db.execute(query, [ROWS]).fetchall()
        with progress("Joining", len(due), "studies") as bar:
            for uid, accession_number in due:
                if study := self.study(uid):
                    rank = study.priority and float(
                        np.floor(study.priority * 1e6) / 1e6
                    )  # 0.5 keeps its sense
                    more = {"accession_number": accession_number or "", "priority": rank}
                    line = rows.line(study.answer, images=len(study.images), **more)
                    db.execute("REPLACE INTO study_rows VALUES (?, ?, ?)", (uid, study.answer.id, line))
                    db.execute("INSERT OR IGNORE INTO behind VALUES (?)", [ROWS])
                bar.update()
        db.execute("DELETE FROM due WHERE sink = ?", [ROWS])


def _listed(names: Iterator[str]) -> str:
    """A late image may have been scored by a later model."""
    return " + ".join(filter(None, dict.fromkeys(names)))
