"""Bringing each sink up to date with the ledger's studies.

A delivery is noted only after the sink has confirmed it. If a kill falls between the two, the same object is
sent again under the same UID, which a PACS stores once.
"""

import json
import time
from collections.abc import Callable, Collection, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from itertools import batched
from pathlib import Path

from monai_siaug.workers import WorkerLost, map_isolated
from siaug_serving.inputs import is_address
from siaug_serving.job import Job
from siaug_serving.pacs.documents import Order, Revision, can_be_named, captures, report
from siaug_serving.pacs.encoding import derived_uid
from siaug_serving.pacs.sinks import Folder, Refused, Sink
from siaug_serving.progress import progress
from siaug_serving.reading import digest
from siaug_serving.studies import ROWS, Studies, Study
from siaug_serving.summary import Summary

Answer = int | Refused | OSError  # how many objects were stored, or why none was
BATCH = 16


@dataclass(frozen=True)
class Route:
    kind: str
    make: Callable[[Order], dict[str, bytes]]
    sink: Sink

    @property
    def name(self) -> str:
        return f"{self.kind} to {self.sink.name}"

    def worker(self) -> Callable[[list[Order]], list[Answer]]:
        """Writing a file is mostly waiting for the disk, which many can do at once."""
        threads = ThreadPoolExecutor(BATCH)
        return lambda orders: list(threads.map(self.store, map(self.make, orders)))

    def store(self, files: dict[str, bytes]) -> Answer:
        try:
            for file_name, content in files.items():
                self.sink.store(file_name, content)
        except (Refused, OSError) as error:
            return error
        return len(files)


def routes_to(
    folder: str | Path | None, target: str | None, with_captures: bool, timeout: float
) -> list[Route]:
    sinks: list[Sink] = [Folder(folder)] if folder else []
    if target and is_address(target):
        from siaug_serving.pacs.dicomweb import WebStore

        sinks.append(WebStore(target, timeout))
    elif target:
        from siaug_serving.pacs.cstore import StorageServer

        sinks.append(StorageServer(target, timeout))
    makers = {"reports": report} | ({"heat maps": captures} if with_captures else {})
    return [Route(kind, make, sink) for sink in sinks for kind, make in makers.items()]


class Courier:
    def __init__(self, studies: Studies, job: Job, summary: Summary, held: Collection[str]) -> None:
        self.studies, self.ledger, self.job, self.summary, self.held = (
            studies,
            studies.ledger,
            job,
            summary,
            held,
        )

    def deliver(self, routes: list[Route]) -> None:
        for route in routes:
            with closing(route.sink):
                self._deliver(route)
        with self.ledger.db:  # a patient's name stays in the ledger only while a report waits for it
            self.ledger.db.execute(
                "UPDATE studies SET origin = NULL"
                " WHERE origin IS NOT NULL AND uid NOT IN (SELECT uid FROM due WHERE sink != ?)",
                [ROWS],
            )

    def _deliver(self, route: Route) -> None:
        with self.ledger.db:
            self.studies.enqueue(route.name)
        waiting = "SELECT uid FROM due JOIN studies USING (uid) WHERE sink = ? AND origin IS NOT NULL"
        due = [uid for uid in self.ledger.column(waiting, route.name) if uid not in self.held]
        answers, problem = self._attempts(route, self._orders(route, due)), ""
        with closing(answers), progress(f"Delivering {route.kind}", len(due), "studies") as bar:
            for order, answer in answers:
                bar.update()
                if isinstance(answer, int):
                    self._note(route, order, answer)
                    continue
                problem = str(answer)
                if isinstance(answer, OSError):
                    break
        left = self.ledger.value("SELECT count(*) FROM due WHERE sink = ?", route.name)
        if problem:
            self.summary.undelivered.append(
                f"Cannot deliver {route.name}: {problem}. Studies waiting: {left:,}"
            )
        elif left:
            self.summary.remarks.append(
                f"Studies whose {route.name} wait until an image can be read: {left:,}"
            )

    def _attempts(self, route: Route, orders: Iterator[Order]) -> Generator[tuple[Order, Answer]]:
        if not route.sink.shares_work:
            yield from ((order, route.store(route.make(order))) for order in orders)
            return
        batches = map(list, batched(orders, BATCH, strict=False))
        done = map_isolated(route.worker, batches, processes=self.job.workers, timeout=self.job.timeout)
        with closing(done):
            for batch, answers in done:
                if isinstance(answers, WorkerLost):
                    answers = [OSError(f"writing {answers.reason}")] * len(batch)
                yield from zip(batch, answers, strict=True)

    def _note(self, route: Route, order: Order, count: int) -> None:
        with self.ledger.db:
            delivered = (route.name, order.study_uid, order.revisions[-1].uid)
            self.ledger.db.execute("REPLACE INTO deliveries VALUES (?, ?, ?)", delivered)
            self.studies.done(route.name, order.study_uid)
        self.summary.delivered[route.name] += count

    def _orders(self, route: Route, due: list[str]) -> Iterator[Order]:
        for uid in due:
            with self.ledger.db:
                order = self._order(route, uid)
            if order:
                yield order

    def _order(self, route: Route, uid: str) -> Order | None:
        study = self.studies.study(uid)
        kept = self.ledger.db.execute("SELECT origin, reports FROM studies WHERE uid = ?", [uid])
        origin, stored = kept.fetchone()
        if not (study and any(map(can_be_named, study.images))):
            if study and study.images:
                self.summary.undelivered.append(
                    f"No report for {study.images[0].path}: it lacks a valid UID."
                )
            self.studies.done(route.name, uid)
            return None
        revisions = self._revised(study, [Revision(*revision) for revision in json.loads(stored or "[]")])
        delivered = self.ledger.value(
            "SELECT report FROM deliveries WHERE sink = ? AND uid = ?", route.name, uid
        )
        if delivered == revisions[-1].uid:
            self.studies.done(route.name, uid)
            return None
        return Order(study, self.studies.labels, origin, revisions)

    def _revised(self, study: Study, revisions: list[Revision]) -> list[Revision]:
        basis = digest(sorted((image.image, image.model, image.probabilities) for image in study.images))
        if not revisions or revisions[-1].basis != basis:
            revisions.append(
                Revision(basis, derived_uid(basis, len(revisions)), time.strftime("%Y%m%d%H%M%S"))
            )
            stored = (json.dumps(revisions), study.answer.study_instance_uid)
            self.ledger.db.execute("UPDATE studies SET reports = ? WHERE uid = ?", stored)
        return revisions
