"""A study's structured report and its heat maps, as DICOM files."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import highdicom
import numpy as np
from PIL import Image
from pydicom import Dataset, uid

from monai_siaug.deployed.ledger import Result
from siaug_serving.pacs.codes import PRIVATE_SCHEME
from siaug_serving.pacs.content import MANUFACTURER, NOTICE, RELEASE, content_of, root
from siaug_serving.pacs.encoding import (
    Elements,
    as_file,
    dataset_of,
    derived_uid,
    encode,
    joined,
    reference,
    sequence,
    texts,
)
from siaug_serving.pacs.origin import filed_under
from siaug_serving.studies import Study

REPORT_SERIES, CAPTURE_SERIES = 9001, 9002  # high, so that a viewer opens the X-ray first
REPORT_CLASS, CAPTURE_CLASS = uid.ComprehensiveSRStorage, uid.SecondaryCaptureImageStorage


class Revision(NamedTuple):
    """A report is never changed. A late image gives a new one, which names those before it."""

    basis: str  # a digest of the results that it states
    uid: str
    made: str  # 20240131020000, local time


@dataclass(frozen=True)
class Order:
    study: Study
    labels: list[str]
    origin: bytes
    revisions: list[Revision]

    @property
    def study_uid(self) -> str:
        return self.study.answer.study_instance_uid


def can_be_named(image: Result) -> bool:
    uids = (image.study_instance_uid, image.series_instance_uid, image.sop_instance_uid, image.sop_class_uid)
    return all(re.fullmatch(r"[0-9][0-9.]{0,63}", text) for text in uids)


def report(order: Order) -> dict[str, bytes]:
    """By file name."""
    study = replace(order.study, images=list(filter(can_be_named, order.study.images)))
    *earlier, this = order.revisions
    series = derived_uid(order.study_uid, REPORT_SERIES)
    origin, character_set = filed_under(order.origin, "".join(order.labels) + study.answer.message)
    images = [
        (image.series_instance_uid, image.sop_class_uid, image.sop_instance_uid) for image in study.images
    ]
    elements = (
        _blank_report() | origin | _dated(this) | content_of(study, order.labels, this.uid, character_set)
    )
    elements |= texts(StudyInstanceUID=order.study_uid, SeriesInstanceUID=series)
    elements |= texts(InstanceNumber=str(len(order.revisions)))
    elements |= _references("CurrentRequestedProcedureEvidenceSequence", order.study_uid, images)
    if earlier:
        reports = [(series, REPORT_CLASS, revision.uid) for revision in earlier]
        elements |= _references("PredecessorDocumentsSequence", order.study_uid, reports)
    return {f"{order.study_uid}.dcm": as_file(elements, REPORT_CLASS, this.uid)}


def captures(order: Order) -> dict[str, bytes]:
    files = {}
    for number, image in enumerate(order.study.images, 1):
        if not (image.heatmap and can_be_named(image)):
            continue
        try:
            with Image.open(image.heatmap) as sheet:
                pixels = np.asarray(sheet.convert("RGB"))
        except OSError:  # the user has removed it since
            continue
        instance = derived_uid(image.image, image.model, image.probabilities, CAPTURE_SERIES)
        series = derived_uid(order.study_uid, CAPTURE_SERIES)
        capture = highdicom.sc.SCImage(
            pixels, "RGB", "PATIENT", "1", series, CAPTURE_SERIES, instance, number, MANUFACTURER,
            patient_orientation=("L", "F"), series_description="AI heat maps (research only)",
        )  # fmt: skip
        capture.update(dataset_of(ImageComments=NOTICE, BurnedInAnnotation="NO", BodyPartExamined="CHEST"))
        capture["PixelData"].VR = "OB"
        elements = _shared(capture) | filed_under(order.origin)[0] | _dated(order.revisions[-1])
        elements |= texts(StudyInstanceUID=order.study_uid)
        elements |= sequence("SourceImageSequence", [reference(image.sop_class_uid, image.sop_instance_uid)])
        files[f"{order.study_uid}-{instance}.dcm"] = as_file(elements, CAPTURE_CLASS, instance)
    return files


@cache
def _blank_report() -> Elements:
    blank = dataset_of(
        Modality="SR",
        SeriesNumber=REPORT_SERIES,
        SeriesDescription="AI result (research only)",
        CompletionFlag="COMPLETE",
        VerificationFlag="UNVERIFIED",
        PreliminaryFlag="PRELIMINARY",
        ReferencedPerformedProcedureStepSequence=[],
        PerformedProcedureCodeSequence=[],
        CodingSchemeIdentificationSequence=[
            dataset_of(CodingSchemeDesignator=PRIVATE_SCHEME, CodingSchemeName=f"{MANUFACTURER} labels")
        ],
    )
    return encode(root()) | _shared(blank)


def _shared(dataset: Dataset) -> Elements:
    """Without the clock's time, so that an object is the same each time that it is made."""
    for keyword in ("InstanceCreationDate", "InstanceCreationTime", "SeriesDate", "SeriesTime"):
        dataset.pop(keyword, None)
    dataset.pop("SpecificCharacterSet", None)
    dataset.pop("ContributingEquipmentSequence", None)
    dataset.update(
        dataset_of(Manufacturer=MANUFACTURER, ManufacturerModelName="siaug-score", SoftwareVersions=RELEASE)
    )
    return encode(dataset)


def _dated(revision: Revision) -> Elements:
    return texts(ContentDate=revision.made[:8], ContentTime=revision.made[8:])


def _references(keyword: str, study_uid: str, instances: Iterable[tuple[str, str, str]]) -> Elements:
    by_series = defaultdict(list)
    for series_uid, sop_class, sop_instance in instances:
        by_series[series_uid].append(reference(sop_class, sop_instance))
    series = [
        joined(texts(SeriesInstanceUID=series_uid) | sequence("ReferencedSOPSequence", references))
        for series_uid, references in by_series.items()
    ]
    study = texts(StudyInstanceUID=study_uid) | sequence("ReferencedSeriesSequence", series)
    return sequence(keyword, [joined(study)])
