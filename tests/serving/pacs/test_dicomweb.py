import json
import subprocess
import time
from datetime import date

import pytest

from tests.serving.pacs.orthanc import PAGE, PASSWORD, Proxy
from tests.serving.pacs.studies import assert_valid, study_uid, write_film
from tests.serving.ward import COMMAND, read_rows


def once_each(*studies):
    return {study_uid(study): 1 for study in studies}


def is_download(path):
    return "/instances/" in path


def test_each_study_gets_one_report_through_ten_kills_and_an_outage(ward, orthanc, proxy):
    orthanc.add(*(write_film(ward.inbox, study, seed) for study in range(8) for seed in range(1 + study % 2)))
    options = ["--send", proxy.web, "--studies", ward.studies, "--new-studies", "tonight.csv"]
    # While it searches, downloads and sends; by turns before and after the PACS has acted.
    moments = [("offset", 2), *[("/instances/", count) for count in (1, 4, 3, 5)]]
    moments += [("POST", count) for count in (1, 1, 2, 3, 2)]
    for number, (sign, count) in enumerate(moments):
        seen = []

        def kill(method, path, forward, sign=sign, count=count, seen=seen, acted=number % 2):
            seen += [path] * (sign in method + path)
            if len(seen) != count:
                return forward()
            answer = acted and forward()
            scorer.kill()  # noqa: B023
            scorer.wait()  # noqa: B023
            return answer

        proxy.meddle = kill
        scorer = subprocess.Popen([COMMAND, ward.model, proxy.web, *options], stderr=subprocess.DEVNULL)
        assert scorer.wait() == -9
    proxy.behave()
    assert 0 < len(orthanc.reports_by_study()) < 8

    orthanc.stop()
    assert ward.score(*options, inputs=[proxy.web]) == 2 and "does not answer" in ward.said
    orthanc.start()
    orthanc.add(write_film(ward.inbox, 8, StudyDate="19990101"))
    assert ward.score(*options, inputs=[proxy.web]) == 0
    assert orthanc.reports_by_study() == once_each(*range(9))
    assert [row["images"] for row in read_rows(ward.studies)] == list("121212121")
    assert read_rows(ward.root / "tonight.csv") == read_rows(ward.studies)

    proxy.requests.clear()
    assert ward.score(*options, inputs=[proxy.web]) == 0 and "13 unchanged" in ward.said
    assert not any(method == "POST" or is_download(path) for method, path in proxy.requests)
    assert sum("Modality=DX" in path for _, path in proxy.requests) > 13 / PAGE
    ward.score("-o", "folder.csv", inputs=ward.inbox.glob("*.dcm"))
    from_folder, from_pacs = (
        {row["sop_instance_uid"]: row["Mass"] for row in read_rows(file)}
        for file in (ward.root / "folder.csv", ward.output)
    )
    assert from_folder == from_pacs
    for report in orthanc.instances("SR"):
        (ward.root / "back.dcm").write_bytes(orthanc.ask("GET", f"/instances/{report}/file").content)
        assert_valid(ward.root / "back.dcm")


def receipt(reason):
    return json.dumps(
        {"00081198": {"vr": "SQ", "Value": [{"00081197": {"vr": "US", "Value": [reason]}}]}}
    ).encode()


@pytest.mark.parametrize(
    ("answer", "code", "said"),
    [
        (None, 5, "does not answer"),
        ((500, b""), 5, "status 500"),
        ((401, b""), 5, "SIAUG_PACS_USER"),
        ((302, b""), 5, "redirects"),
        ((200, b"<html>Please log in</html>"), 5, "without a receipt"),
        ((202, receipt(0xA700)), 5, "0xA700"),
        ((409, receipt(0x0111)), 0, "Delivered"),
    ],
)
def test_only_a_receipt_counts_as_delivery(ward, orthanc, proxy, answer, code, said):
    write_film(ward.inbox, 1)
    proxy.meddle = lambda *_: answer
    assert ward.score("--send", proxy.web) == code and said in ward.said
    proxy.behave()
    assert ward.score("--send", proxy.web) == 0
    assert orthanc.reports_by_study() == (once_each(1) if code else {})


def test_an_answer_that_comes_too_late_doubles_nothing(ward, orthanc, proxy):
    write_film(ward.inbox, 1)
    proxy.meddle = lambda method, path, forward: (forward(), time.sleep(2), proxy.behave())[0]
    ward.score("--send", proxy.web, "--timeout", 4)
    proxy.behave()
    assert ward.score("--send", proxy.web) == 0
    assert len(proxy.requests) > 1 and orthanc.reports_by_study() == once_each(1)


def test_a_study_waits_a_night_for_an_image_that_the_server_withholds(ward, orthanc, proxy):
    orthanc.add(*(write_film(ward.inbox, 1, seed, SeriesInstanceUID=f"1.2.{seed}") for seed in range(2)))
    orthanc.add(write_film(ward.inbox, 2))
    proxy.meddle = lambda method, path, forward: (500, b"") if "/series/1.2.1/" in path else forward()
    assert ward.score("--send", orthanc.node, inputs=[proxy.web]) == 1 and "status 500" in ward.said
    assert orthanc.reports_by_study() == once_each(2)
    proxy.behave()
    assert ward.score("--send", orthanc.node, inputs=[proxy.web]) == 0
    assert orthanc.reports_by_study() == once_each(1, 2) and len(ward.rows()) == 3


def test_a_server_that_goes_down_during_the_downloads_ends_the_run(ward, orthanc, proxy):
    orthanc.add(*(write_film(ward.inbox, study) for study in range(3)))

    def go_down(method, path, forward):
        return forward() if sum(is_download(path) for _, path in proxy.requests) < 2 else (500, b"")

    proxy.meddle = go_down
    assert ward.score("--workers", 1, inputs=[proxy.web]) == 2
    assert list(ward.statuses().values()) == ["ok"]


def test_the_search_can_be_limited_and_a_quiet_night_is_no_alarm(ward, orthanc):
    orthanc.add(write_film(ward.inbox, 1), write_film(ward.inbox, 2, Modality="CT"))
    assert ward.score("--days", 7, inputs=[orthanc.web]) == 0 and not ward.rows()
    orthanc.add(write_film(ward.inbox, 3, StudyDate=f"{date.today():%Y%m%d}", Modality="CR"))
    for address, options, studies in [("", ["--days", 7], {3}), ("/?AccessionNumber=ACC00001", [], {1, 3})]:
        assert ward.score(*options, inputs=[orthanc.web + address]) == 0
        assert {row["study_instance_uid"] for row in ward.rows().values()} == set(map(study_uid, studies))
    assert not orthanc.reports_by_study()


def test_a_server_that_cannot_page_is_refused(ward, orthanc, proxy):
    orthanc.add(write_film(ward.inbox, 1))
    page = orthanc.ask("GET", "/dicom-web/instances").content
    proxy.meddle = lambda *_: (200, page)
    assert ward.score(inputs=[proxy.web]) == 2 and "same page" in ward.said


def test_credentials_come_from_the_environment_and_are_never_shown(ward, orthanc, monkeypatch):
    write_film(ward.inbox, 1)
    assert ward.score(inputs=[orthanc.web.replace("//", "//scorer:secret@")]) == 2
    assert "SIAUG_PACS_PASSWORD" in ward.said and "secret" not in ward.said
    monkeypatch.setenv("SIAUG_SEND_TOKEN", "secret\nline")
    assert ward.score("--send", orthanc.web, inputs=[orthanc.web, ward.inbox]) == 5
    assert "secret" not in ward.said
    assert PASSWORD.encode() not in b"".join(file.read_bytes() for file in ward.root.glob("scores*"))


def test_a_certificate_must_be_trusted(ward, orthanc, certificate, monkeypatch):
    orthanc.add(write_film(ward.inbox, 1))
    with Proxy(orthanc, certificate.context) as proxy:
        assert ward.score(inputs=[proxy.web]) == 2 and "not trusted" in ward.said
        assert ward.score("--send", proxy.web) == 5 and not proxy.requests
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(certificate.file))
        assert ward.score("--send", proxy.web, inputs=[proxy.web]) == 0
    assert orthanc.reports_by_study() == once_each(1)
