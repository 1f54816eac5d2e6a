"""Studies as a modality sends them, and second opinions on what we make of them."""

import shutil
import subprocess

import pytest

from tests.serving.ward import write_dicom


def study_uid(number):
    return f"1.2.826.0.1.3680043.10.7.{number}"


def write_film(folder, study, seed=0, **tags):
    usual = {
        "SpecificCharacterSet": "ISO_IR 100",
        "PatientName": "Müller^Jörg",
        "PatientID": f"P76543{study}",
        "PatientBirthDate": "19500101",
        "PatientSex": "M",
        "AccessionNumber": f"ACC{study:05}",
        "StudyInstanceUID": study_uid(study),
        "StudyID": "1",
        "StudyDate": "20240131",
        "StudyTime": "101500",
        "Modality": "DX",
    }
    write_dicom(file := folder / f"{study}-{seed}.dcm", 100 * study + seed, **usual | tags)
    return file


def assert_valid(file):
    if not (shutil.which("dciodvfy") and shutil.which("dsrdump")):
        pytest.skip("needs Debian's dicom3tools and dcmtk")
    said = subprocess.run(["dciodvfy", file], capture_output=True, text=True, errors="replace").stderr
    assert "Error" not in said and ("ComprehensiveSR" in said or "SCImage" in said), said
    if "ComprehensiveSR" in said:
        dump = subprocess.run(["dsrdump", file], capture_output=True, text=True, errors="replace", check=True)
        assert "UNVERIFIED" in dump.stdout and "E:" not in dump.stderr
