import shutil
import time
from contextlib import contextmanager

import pytest
from pydicom.uid import ComprehensiveSRStorage, ImplicitVRLittleEndian
from pynetdicom import AE, evt

from siaug_serving.pacs import cstore
from tests.serving.pacs.studies import study_uid, write_film


@contextmanager
def storage_server(on_store, tls=None):
    """As an old PACS: it takes implicit VR only, and no secondary captures."""
    entity = AE("OLD")
    entity.add_supported_context(ComprehensiveSRStorage, ImplicitVRLittleEndian)
    handlers = [(evt.EVT_C_STORE, on_store)]
    server = entity.start_server(("127.0.0.1", 0), block=False, evt_handlers=handlers, ssl_context=tls)
    try:
        yield f"OLD@127.0.0.1:{server.server_address[1]}"
    finally:
        entity.shutdown()


def test_reports_outlast_an_outage_and_the_files_that_they_are_about(ward, orthanc):
    for study in range(3):
        write_film(ward.inbox, study)
    options = ("--send", orthanc.node, "--heatmaps", "maps", "--captures")
    orthanc.stop()
    assert ward.score(*options) == 5 and "Studies waiting: 3" in ward.said
    shutil.rmtree(ward.inbox)
    ward.inbox.mkdir()
    orthanc.start()
    assert ward.score(*options) == 2 and "Is it mounted?" in ward.said
    assert orthanc.reports_by_study() == {study_uid(study): 1 for study in range(3)}
    assert len(orthanc.instances("OT")) == 3
    assert b"ller^J" not in b"".join(file.read_bytes() for file in ward.root.glob("scores*"))


def test_a_lost_ledger_doubles_no_report(ward, orthanc):
    write_film(ward.inbox, 1)
    for output in ("first.csv", "second.csv"):
        assert ward.score("--send", orthanc.node, "-o", output) == 0 and "Delivered" in ward.said
    assert orthanc.reports_by_study() == {study_uid(1): 1}


@pytest.mark.parametrize("delay", [0, 0.5], ids=["prompt", "rejected before we listen"])
def test_a_wrong_title_is_named(ward, orthanc, monkeypatch, delay):
    monkeypatch.setattr(cstore, "PROMPT", [*cstore.PROMPT, (evt.EVT_REQUESTED, lambda _: time.sleep(delay))])
    write_film(ward.inbox, 1)
    assert ward.score("--send", orthanc.node.replace("PACS", "OTHER")) == 5 and "rejects" in ward.said


def test_a_refusal_or_a_hang_up_holds_up_no_other_study(ward):
    for study in range(5):
        write_film(ward.inbox, study)
    troubles, stored = (
        {study_uid(0): 0xA700, study_uid(1): "abort", study_uid(2): 0x0111, study_uid(3): 0xB000},
        [],
    )

    def on_store(event):
        status = troubles.get(event.dataset.StudyInstanceUID, 0)
        if status == "abort":
            event.assoc.abort()
        elif status != 0xA700:
            stored.append(event.dataset.StudyInstanceUID)
        return status

    with storage_server(on_store) as target:
        assert ward.score("--send", target) == 5 and "Studies waiting: 2" in ward.said
        troubles.clear()
        assert ward.score("--send", target) == 0
        assert ward.score("--send", target, "--heatmaps", "maps", "--captures") == 5
    assert stored == [study_uid(study) for study in (2, 3, 4, 0, 1)] and "class of object" in ward.said


def test_a_certificate_must_be_trusted(ward, certificate, monkeypatch):
    write_film(ward.inbox, 1)
    stored = []
    with storage_server(
        lambda event: stored.append(event.dataset.PatientName) or 0, certificate.context
    ) as target:
        assert ward.score("--send", f"tls:{target}") == 5 and not stored
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate.file))
        assert ward.score("--send", f"tls:{target}") == 0
    assert stored == ["Müller^Jörg"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--send", "127.0.0.1:104"], "AE@host:port"),
        (["--send", "A@127.0.0.1:99999"], "AE@host:port"),
        (["--send", "http://"], "has the form"),
        (["--sr", "model.onnx"], "is a file"),
        (["--sr", "sr", "--captures"], "--heatmaps"),
        (["--sr", "sr", "--shard", "1/2"], "part a study"),
        (["--days", "3"], "DICOMweb"),
        (["--studies", "scores.csv"], "same name"),
        (["--new-rows", "new.jsonl"], "in .csv"),
    ],
)
def test_a_wrong_request_stops_the_run_before_it_scores(ward, options, cause):
    assert ward.score(*options) == 2 and cause in ward.said and not ward.output.exists()
