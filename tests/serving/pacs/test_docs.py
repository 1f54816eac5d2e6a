"""The documented commands, run with this test's folders and servers in place of the examples'."""

import os
import re
import subprocess
import sys
import time
from datetime import date
from pathlib import Path

import psutil
import pytest
from pydicom import dcmread
from pynetdicom import AE

from tests.conftest import ROOT
from tests.release.released import shell
from tests.serving.pacs.orthanc import PASSWORD, USER, free_port
from tests.serving.pacs.studies import study_uid, write_film
from tests.serving.ward import read_rows


def blocks(page):
    return re.findall(r"```sh\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def test_the_readme_leads_to_a_report_in_the_pacs_each_night(ward, orthanc, monkeypatch):
    monkeypatch.delenv("SIAUG_PACS_USER")
    for folder in ("opt/siaug", "var/lib/siaug", "etc/cron.d", "WORKSPACE/models/classifier/models"):
        (ward.root / folder).mkdir(parents=True)
    ward.model.rename(ward.root / folder / "model.onnx")
    (ward.root / "opt/siaug/bin").symlink_to(Path(sys.executable).parent)
    script = "".join(blocks("serving/README.md"))
    script = re.sub(
        r"^(useradd|python\S+ -m venv|\S+/pip install) .*| -g siaug", "", script, flags=re.MULTILINE
    )
    script = re.sub(r"/(opt|var|etc)/", rf"{ward.root}/\1/", script)
    examples = {
        "https://pacs.example.org/dicom-web": orthanc.web,
        "'USER'": USER,
        "'PASSWORD'": f"'{PASSWORD}'",
    }
    for example, real in examples.items():
        script = script.replace(example, real)
    today, home = f"{date.today():%Y%m%d}", ward.root / "var/lib/siaug"

    orthanc.add(write_film(ward.inbox, 1, StudyDate=today), write_film(ward.inbox, 2))
    shell(script, ward.root)
    assert len(list(home.glob("trial/*.dcm"))) == 1 and not orthanc.reports_by_study()
    job = (ward.root / "etc/cron.d/siaug").read_text().split("* siaug ")[1]
    assert shell(job, ward.root).stdout == ""
    orthanc.add(write_film(ward.inbox, 3, StudyDate=today))
    assert shell(job, ward.root).stdout == ""
    assert orthanc.reports_by_study() == {study_uid(1): 1, study_uid(3): 1}
    assert [row["accession_number"] for row in read_rows(home / "tonight.csv")] == ["ACC00003"]
    orthanc.stop()
    assert "does not answer" in shell(job, ward.root).stdout


def test_what_storescp_receives_is_scored(ward, orthanc):
    if not Path("/usr/bin/storescp").exists():
        pytest.skip("needs Debian's dcmtk")
    [command] = [block for block in blocks("docs/pacs.md") if block.startswith("storescp")]
    (inbox := ward.root / "inbox").mkdir()
    port, film = free_port(), dcmread(write_film(ward.root, 1))
    command = command.replace("/var/lib/siaug/inbox", str(inbox)).replace("11112", str(port))
    environment = os.environ | {"LD_PRELOAD": str(orthanc.folder / "loopback.so")}
    with psutil.Popen(f"/usr/bin/{command}".split(), env=environment, stderr=subprocess.DEVNULL) as receiver:
        try:
            while receiver.poll() is None and not receiver.net_connections():
                time.sleep(0.05)
            modality = AE()
            modality.add_requested_context(film.SOPClassUID)
            association = modality.associate("127.0.0.1", port, ae_title="SIAUG")
            assert association.send_c_store(film).Status == 0
            association.release()
        finally:
            receiver.kill()
    assert ward.score(inputs=[inbox]) == 0 and list(ward.statuses().values()) == ["ok"]
