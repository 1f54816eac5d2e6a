"""One run over the files of a listing: each outcome goes into the ledger, and is counted."""

import os
from contextlib import closing
from dataclasses import replace

from monai_siaug.deployed.ledger import Result
from siaug_serving.history import History, Row
from siaug_serving.inputs import InputFile, Listing, size_and_time
from siaug_serving.job import Job
from siaug_serving.outcome import Film, Outcome, Retry, Status
from siaug_serving.output import Output
from siaug_serving.plan import plan
from siaug_serving.progress import progress
from siaug_serving.results import result_of, tidy
from siaug_serving.studies import Studies
from siaug_serving.summary import Summary


class Run:
    def __init__(self, listing: Listing, job: Job, output: Output, summary: Summary, by_study: bool) -> None:
        self.listing, self.job, self.output, self.summary = listing, job, output, summary
        self.ledger, self.by_study = output.ledger, by_study
        self.history = History(self.ledger, output.rows, listing)
        self.studies = Studies(self.ledger, job.model.info.labels)
        self.incomplete_studies: set[str] = set()  # of which an image may well be readable tomorrow

    def score(self, lacking_headers: set[int]) -> None:
        planned = plan(self.listing.files, self.ledger, self.job, lacking_headers)
        self.summary.unchanged = len(self.listing.files) - len(planned.due)
        self.summary.known_failures = planned.known_failures
        copies = self._read(planned.due, replace(self.job, known=planned.known))
        self._read(copies, self.job)  # of images that only an earlier model has scored
        with self.ledger.db:
            if self.history.drop_doubles():
                self.output.fall_behind()

    def _read(self, sources: list[InputFile], job: Job) -> list[InputFile]:
        left = []
        with progress("Scoring", len(sources)) as bar, closing(job.run(sources)) as films:
            for source, film in films:
                with self.ledger.db:
                    if not self._record(source, film):
                        left.append(source)
                self.output.update_now_and_then()
                bar.update()
        return left

    def _record(self, source: InputFile, film: Film) -> bool:
        fresh = result_of(source, film, self.job.model, self.ledger)
        outcome, retry = film.outcome, Retry.NEVER
        if outcome and outcome.status is Status.FAILED:
            if not source.named and not source.present_stamp() and not os.path.lexists(source.path):
                return True  # renamed or removed since its folder was listed
            earlier = self.history.row_at(source.location)
            retry = _next_retry(outcome, film, earlier)
            if outcome.retry is not Retry.NEVER and not earlier:
                self.incomplete_studies.add(fresh.study_instance_uid)
            if earlier and _stands(earlier, source, outcome):
                self.summary.count(fresh)
                return True
        result, had_it = self.history.record(source, film, fresh, retry)
        self.output.fall_behind()
        if not result:
            return False
        self._keep_details(result, film)
        if had_it and not fresh.probabilities and retry is not Retry.ALWAYS:
            self.summary.unchanged += 1
            self.summary.known_failures += result.status == Status.FAILED
        else:
            self.summary.count(result._replace(path=fresh.path))
        return True

    def _keep_details(self, result: Result, film: Film) -> None:
        if film.outcome and film.outcome.embedding is not None and result.model == self.job.model.identity:
            features = film.outcome.embedding.astype("<f4").tobytes()
            self.ledger.db.execute("REPLACE INTO embeddings VALUES (?, ?)", (result.id, features))
        if (uid := result.study_instance_uid) and self.by_study:
            self.studies.keep(uid, "accession_number", tidy(film.header.accession_number))
        if uid and film.origin:
            self.studies.keep(uid, "origin", film.origin)


def _next_retry(outcome: Outcome, film: Film, earlier: Row | None) -> Retry:
    if outcome.retry is Retry.TWICE and earlier and earlier.stamp == film.stamp:
        return {Retry.TWICE: Retry.ONCE, Retry.ONCE: Retry.NEVER}.get(Retry(earlier.retry), Retry.TWICE)
    return outcome.retry


def _stands(earlier: Row, source: InputFile, outcome: Outcome) -> bool:
    """A passing failure does not cost a file its row while, as far as we know, the file is the same."""
    seems_same = not source.stamp or size_and_time(source.stamp) == size_and_time(earlier.stamp)
    return seems_same and outcome.retry is not Retry.NEVER and earlier.result.status != Status.FAILED
