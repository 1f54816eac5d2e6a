"""A report's content tree, by TID 1500. highdicom makes each part once; a study fills in its own values."""

from functools import cache
from importlib.metadata import version

from highdicom import sr
from pydicom import Dataset
from pydicom.sr.coding import Code

from monai_siaug.deployed.ledger import NO_VERDICT
from monai_siaug.deployed.study_rule import is_finding
from siaug_serving.outcome import Status
from siaug_serving.pacs.codes import code_of
from siaug_serving.pacs.encoding import Elements, dataset_of, derived_uid, encode, joined, reference, sequence
from siaug_serving.results import probabilities_of, tidy
from siaug_serving.studies import Study

MANUFACTURER = "monai-siaug"  # by which ingest and the scorer know our own output
RELEASE = version("monai-siaug")
NOTICE = "FOR RESEARCH ONLY. Made by a computer and not verified by a physician. Not for diagnosis."
CHEST_X_RAY = Code("399208008", "SCT", "Plain chest X-ray")
PROBABILITY, FROM_0_TO_1 = Code("122157", "DCM", "Probability"), Code("{0:1}", "UCUM", "range: 0:1")
PRESENCE = Code("121052", "DCM", "Presence of property")
VERDICTS = {
    "1": Code("52101004", "SCT", "Present"),
    "0": Code("272519000", "SCT", "Absent"),
    NO_VERDICT: Code("373068000", "SCT", "Undetermined"),
}
COMMENT, SUMMARY = Code("121106", "DCM", "Comment"), Code("111412", "DCM", "Narrative Summary")
EVALUATIONS = Code("C0034375", "UMLS", "Qualitative Evaluations")
MEASUREMENTS = Code("126010", "DCM", "Imaging Measurements")
LIBRARY, LIBRARY_GROUP = Code("111028", "DCM", "Image Library"), Code("126200", "DCM", "Image Library Group")
# As long as the values that take their places, so that no encoded length changes.
SOME_PROBABILITY, SOME_UID = "0.123456", derived_uid("placeholder")
DECIMAL = b"DS\x08\x00"  # what stands before that number, and in no label


def content_of(study: Study, labels: list[str], report_uid: str, character_set: str | None) -> Elements:
    """The root's ContentSequence: what a reader needs first, then each finding, then the images."""
    answer, labels = study.answer, list(map(tidy, labels))
    findings = sorted(
        zip(labels, probabilities_of(answer).tolist(), answer.verdicts, strict=True),
        key=lambda finding: (finding[2] != "1", -finding[1]),
    )
    summary = _text(SUMMARY, "") | encode(dataset_of(TextValue=_summary(study, findings)), character_set)
    parts = [*_context(), _container(EVALUATIONS, joined(_text(COMMENT, NOTICE)), joined(summary))]
    groups = [
        _group(label, verdict, character_set)
        .replace(DECIMAL + SOME_PROBABILITY.encode(), DECIMAL + b"%.6f" % probability)
        .replace(SOME_UID.encode(), derived_uid(report_uid, label).encode())
        for label, probability, verdict in findings
        if answer.status == Status.OK
    ]
    parts.append(_container(MEASUREMENTS, *_algorithm(answer.model, answer.model_version), *groups))
    images = [_image(image.sop_class_uid, image.sop_instance_uid) for image in study.images]
    return sequence("ContentSequence", [*parts, _container(LIBRARY, _container(LIBRARY_GROUP, *images))])


def _summary(study: Study, findings: list[tuple[str, float, str]]) -> str:
    if study.answer.status != Status.OK:
        return f"No result: {study.answer.message}."
    called = [
        f"{label} ({chance:.2f})" for label, chance, call in findings if call == "1" and is_finding(label)
    ]
    unjudged = [label for label, _, call in findings if call == NO_VERDICT]
    sentences = [f"Above threshold: {', '.join(called)}."] if called else []
    if study.priority is not None:
        sentences += [] if called else ["None of the findings below reached its threshold."]
        sentences.append(f"Priority {study.priority:.2f}, on a scale from 0 to 1.")
    if unjudged:
        sentences.append(f"The model has no threshold for: {', '.join(unjudged)}.")
    return " ".join([*sentences, f"Frontal images analysed: {len(study.images)}."])


@cache
def root() -> Dataset:
    """A report with no study in it."""
    device = sr.DeviceObserverIdentifyingAttributes(derived_uid(MANUFACTURER), manufacturer_name=MANUFACTURER)
    observer = sr.ObserverContext(sr.CodedConcept("121007", "DCM", "Device"), device)
    group = sr.MeasurementsAndQualitativeEvaluations(sr.TrackingIdentifier(SOME_UID, "none"))
    context = sr.ObservationContext(observer_device_context=observer)
    [report] = sr.MeasurementReport(context, CHEST_X_RAY, [group])
    report.ContinuityOfContent = "SEPARATE"
    return report


@cache
def _context() -> list[bytes]:
    modifier = Code("113011", "DCM", "Document Title Modifier")
    for_research = sr.CodeContentItem(modifier, Code("113009", "DCM", "For Research"), "HAS CONCEPT MOD")
    return [joined(encode(item)) for item in [for_research, *list(root().ContentSequence)[:-1]]]


@cache
def _algorithm(model: str, model_version: str) -> list[bytes]:
    named = f"{model_version} ({model})" if model_version else model
    items = sr.AlgorithmIdentification(f"{MANUFACTURER} chest X-ray classifier", named)
    return [joined(encode(item)) for item in items]


@cache
def _group(label: str, verdict: str, character_set: str | None) -> bytes:
    measurement = sr.Measurement(PROBABILITY, float(SOME_PROBABILITY), FROM_0_TO_1)
    del measurement[0].MeasuredValueSequence[0].FloatingPointValue
    group = sr.MeasurementsAndQualitativeEvaluations(
        sr.TrackingIdentifier(SOME_UID, label),
        finding_type=code_of(label),
        measurements=[measurement],
        qualitative_evaluations=[sr.QualitativeEvaluation(PRESENCE, VERDICTS[verdict])],
    )
    group[0].ContinuityOfContent = "SEPARATE"  # or a viewer runs its items together as one sentence
    return joined(encode(group[0], character_set))


@cache
def _text(name: Code, text: str) -> Elements:
    return encode(sr.TextContentItem(name, text, "CONTAINS"))


@cache
def _heading(name: Code) -> Elements:
    return encode(sr.ContainerContentItem(name, is_content_continuous=False, relationship_type="CONTAINS"))


def _container(name: Code, *items: bytes) -> bytes:
    return joined(_heading(name) | sequence("ContentSequence", items))


@cache
def _image_heading() -> Elements:
    return encode(
        sr.ImageContentItem(Code("260753009", "SCT", "Source"), "1", "1", relationship_type="CONTAINS")
    )


def _image(sop_class: str, sop_instance: str) -> bytes:
    return joined(_image_heading() | sequence("ReferencedSOPSequence", [reference(sop_class, sop_instance)]))
