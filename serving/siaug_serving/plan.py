"""Which of tonight's files must be read, and which of those need no decoding."""

import os
from dataclasses import dataclass
from pathlib import Path

from monai_siaug.deployed.ledger import Ledger
from siaug_serving.inputs import InputFile, printable, size_and_time
from siaug_serving.job import Job
from siaug_serving.outcome import Retry


@dataclass
class Plan:
    due: list[InputFile]
    known: set[str | bytes]  # see Job.known
    known_failures: int  # among the files that are not due


def plan(files: list[InputFile], ledger: Ledger, job: Job, lacking_headers: set[int]) -> Plan:
    """A few queries in bulk: one for each file would take most of a quiet night."""
    incomplete = _incomplete(ledger, job)
    again = lacking_headers | incomplete.keys()
    failed = set(ledger.column("SELECT id FROM results WHERE status = 'failed'"))
    waiting = {source.location: source for source in files}
    unidentified: list[InputFile] = []
    known: set[str | bytes] = set()
    known_failures, never, identify = 0, str(Retry.NEVER), str(Retry.IDENTIFY)
    for location, stamp, retry, result in ledger.db.execute(
        "SELECT location, stamp, retry, result FROM rows"
    ):
        if not (source := waiting.get(location)):
            continue
        if retry == never and source.stamp == stamp and result not in again:
            del waiting[location]
            known_failures += result in failed
        elif retry == identify and size_and_time(stamp) == size_and_time(source.stamp):
            unidentified.append(waiting.pop(location))
            if result not in incomplete:
                known.add(location)
    if waiting:
        contents = "SELECT content FROM results INDEXED BY results_by_content WHERE id > ?"
        known.update(ledger.column(contents, ledger.since()))
        known.difference_update(incomplete.values())
    return Plan([*waiting.values(), *unidentified], known, known_failures)


def _incomplete(ledger: Ledger, job: Job) -> dict[int, str]:
    """The contents, by id, of this model's results that lack a heat map or embedding that is asked for."""
    if not (job.heatmaps or job.embed):
        return {}
    sheets = _sheets(job.heatmaps) if job.heatmaps else set()
    query = (
        "SELECT id, content, heatmap, id IN (SELECT result FROM embeddings) FROM results"
        " WHERE model = ? AND probabilities IS NOT NULL AND EXISTS (SELECT 1 FROM rows WHERE result = id)"
    )
    return {
        result: content
        for result, content, heatmap, embedded in ledger.db.execute(query, [job.model.identity])
        if (job.heatmaps and heatmap not in sheets) or (job.embed and not embedded)
    }


def _sheets(folder: Path) -> set[str]:
    return {printable(entry.path) for entry in os.scandir(folder)} if folder.is_dir() else set()
