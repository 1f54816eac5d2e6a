"""From what a worker found to the record that the ledger keeps, and back to numbers."""

import time
from pathlib import PurePath

import numpy as np

from monai_siaug.deployed.ledger import NO_VERDICT, Ledger, Result
from siaug_serving.inputs import InputFile, printable, size_and_time
from siaug_serving.model import Model
from siaug_serving.outcome import Film, Retry, Status
from siaug_serving.reading import digest

UIDS = ["study_instance_uid", "series_instance_uid", "sop_instance_uid"]
# What follows from a file and not from a model: a later reading may fill it in.
IDENTITY = ["image", "content", *UIDS, "sop_class_uid", "study_date", "accession", "patient"]
IDENTITY += ["scanner", "view", "sex", "age"]
LONGEST_TEXT = 500  # a broken header can hold megabytes, which CSV readers refuse in one cell


def tidy(text: str) -> str:
    text = text[:LONGEST_TEXT]
    return text if text.isprintable() else "".join(letter if letter.isprintable() else " " for letter in text)


def timestamp(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def modified_at(stamp: str) -> str:
    return next((timestamp(nanoseconds // 10**9) for nanoseconds in size_and_time(stamp)[1:]), "")


def image_of(result: Result) -> str:
    """A DICOM image stays the same when it is exported again, though its bytes do not."""
    if result.study_instance_uid and result.sop_instance_uid:
        return digest(*(getattr(result, name) for name in UIDS))
    if result.status in (Status.SKIPPED, Status.FAILED):
        return digest(PurePath(result.path).name, result.status)
    return result.content or digest(result.model, result.probabilities)  # release 0.1.0 kept no more


def result_of(source: InputFile, film: Film, model: Model, ledger: Ledger) -> Result:
    """Its status is empty if the file was not decoded."""
    header, outcome, labels = film.header, film.outcome, model.info.labels
    result = Result(
        status="",
        model=model.identity,
        image="",
        path=printable(source.path),
        model_version=model.version,
        scored_at=timestamp(time.time()),
        modified_at=modified_at(film.stamp),
        content=film.content,
        study_instance_uid=tidy(header.study_instance_uid or source.study),
        series_instance_uid=tidy(header.series_instance_uid),
        sop_instance_uid=tidy(header.sop_instance_uid),
        sop_class_uid=tidy(header.sop_class_uid),
        study_date=header.study_date,
        accession=ledger.pseudonym(header.accession_number),
        patient=ledger.pseudonym(header.patient_id),
        scanner=tidy(header.scanner),
        view=tidy(header.view),
        sex=header.sex,
        age=header.age,
    )
    if outcome and outcome.probabilities:
        verdicts = (outcome.positive.get(label) for label in labels)
        result = result._replace(
            probabilities=np.array([outcome.probabilities[label] for label in labels], "<f4").tobytes(),
            verdicts="".join(NO_VERDICT if verdict is None else str(int(verdict)) for verdict in verdicts),
            drift=None if outcome.drift is None else outcome.drift.astype("<f2").tobytes(),
            heatmap=outcome.heatmap,
        )
    if outcome:
        result = result._replace(status=str(outcome.status), message=tidy(outcome.message))
        if outcome.retry is not Retry.NEVER:
            result = result._replace(content="")
        elif not film.content:  # it was not read to its end, so it is known by how it looks from outside
            looks = size_and_time(film.stamp)[: 1 if outcome.status is Status.SKIPPED else 2]
            result = result._replace(content=digest(image_of(result), result.message, looks))
    return result._replace(image=image_of(result))


def probabilities_of(result: Result) -> np.ndarray:
    return np.frombuffer(result.probabilities or b"", "<f4")
