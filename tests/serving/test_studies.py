import json

import numpy as np
import pytest
from pydicom.uid import generate_uid

from tests.export.tiny_model import write_tiny_model
from tests.serving.ward import LABELS, picture, read_rows, write_dicom


def write_image(ward, name, study, seed=0, **tags):
    identity = {
        "StudyInstanceUID": f"1.2.{study}",
        "AccessionNumber": f"ACC{study:05}",
        "PatientID": "P7654321",
    }
    return write_dicom(ward.inbox / name, seed, **identity | {"StudyDate": "20240131"} | tags)


def by_study(ward, *options):
    ward.code = ward.score("--studies", ward.studies, *options)
    return {int(row["study_instance_uid"][4:]): row for row in read_rows(ward.studies)}


def test_a_study_takes_its_highest_finding_and_its_least_normal_image(ward):
    write_tiny_model(ward.model, ["Mass", "No Finding"], thresholds={"Mass": 0.3, "No Finding": 0.5})
    for seed in range(4):
        write_image(ward, f"IM{seed}", 1, seed)
    write_image(ward, "side", 1, 9, ViewPosition="LL")
    [study] = by_study(ward).values()
    images = [ward.rows()[f"IM{seed}"] for seed in range(4)]
    for label, pick in {"Mass": max, "No Finding": min}.items():
        for column in (label, f"{label}_positive"):
            assert study[column] == pick((image[column] for image in images), key=float)
    odds = float(study["Mass"]) / (1 - float(study["Mass"])) / (0.3 / 0.7)
    assert float(study["priority"]) == pytest.approx(odds / (1 + odds), abs=2e-6)
    facts = [
        study[name] for name in ("accession_number", "study_date", "status", "message", "images", "model")
    ]
    assert facts == ["ACC00001", "2024-01-31", "ok", "", "4", images[0]["model"]]
    assert study["scored_at"] == max(image["scored_at"] for image in images)
    assert "in the scores alone: 3" in ward.said


def test_a_late_image_updates_its_study_and_tonights_rows_can_be_had_alone(ward):
    write_image(ward, "a", 1, 1), write_image(ward, "b", 2, 2)
    tonight = ("--new-rows", "rows.csv", "--new-studies", "tonight.csv")
    before = by_study(ward, *tonight)
    assert read_rows(ward.root / "tonight.csv") == list(before.values())
    (ward.inbox / "a").unlink()
    write_image(ward, "late", 1, 3), write_image(ward, "late side", 2, ViewPosition="LL")
    ward.promote()
    after = by_study(ward, *tonight, "--if-new-model", "continue")
    rows = ward.rows()
    assert after[2] == before[2] and read_rows(ward.root / "tonight.csv") == [after[1]]
    assert after[1]["model"] == f"{rows['a']['model']} + {rows['late']['model']}"
    assert float(after[1]["Mass"]) == max(float(rows[name]["Mass"]) for name in ("a", "late"))
    assert read_rows(ward.root / "rows.csv") == [rows["late"], rows["late side"]]
    assert by_study(ward, *tonight) == after
    assert read_rows(ward.root / "tonight.csv") == read_rows(ward.root / "rows.csv") == []


def test_a_study_without_a_usable_image_says_why(ward):
    distances = {seed: abs(picture(seed).mean() / 255 - 0.5) for seed in (0, 1)}
    usual, odd = sorted(distances, key=distances.get)
    write_tiny_model(ward.model, LABELS, unfamiliar_limit=np.mean(list(distances.values())))
    write_image(ward, "side", 1, ViewPosition="LL")
    write_image(ward, "cut", 2, PixelData=bytes(10))
    write_image(ward, "odd", 3, odd)
    write_image(ward, "mine", 4, usual), write_image(ward, "yours", 4, usual, PatientID="other")
    write_image(ward, "usual", 5, usual), write_image(ward, "odd too", 5, odd)
    studies = by_study(ward)
    expected = {1: "skipped frontal", 2: "failed truncated", 3: "unfamiliar unlike", 4: "failed different"}
    for number, (status, word) in {key: text.split() for key, text in expected.items()}.items():
        row = studies[number]
        assert (row["status"], row["priority"], row["Mass_positive"]) == (status, "", "")
        assert word in row["message"] and row["accession_number"] == f"ACC{number:05}"
    assert studies[5]["Mass"] == ward.rows()["usual"]["Mass"] and "left out: unlike" in studies[5]["message"]


def test_accession_numbers_are_written_nowhere_until_studies_are_asked_for(ward):
    write_image(ward, "a", 1, PatientName="Doe^Jane", SOPInstanceUID=generate_uid())
    ward.score()
    rows = ward.rows()
    written = b"".join(file.read_bytes() for file in ward.root.glob("scores.*")) + ward.said.encode()
    assert not any(word in written for word in (b"ACC00001", b"P7654321", b"Doe^"))
    assert by_study(ward)[1]["accession_number"] == "ACC00001" and ward.rows() == rows
    written = b"".join(file.read_bytes() for file in ward.root.glob("s*"))
    assert b"P7654321" not in written and b"Doe^" not in written


def test_studies_catch_up_after_nights_without_them_and_in_another_format(ward):
    write_image(ward, "a", 1, AccessionNumber="=1+1")
    assert by_study(ward)[1]["accession_number"] == "'=1+1"
    write_image(ward, "b", 2)
    ward.score()
    assert ward.score("--studies", "studies.jsonl") == 0
    lines = (ward.root / "studies.jsonl").read_text().splitlines()
    assert [json.loads(line)["accession_number"] for line in lines] == ["=1+1", "ACC00002"]


def test_a_restart_keeps_the_old_studies_aside(ward):
    write_image(ward, "a", 1)
    before = by_study(ward)
    ward.promote(["Nodule"])
    assert by_study(ward, "--if-new-model", "restart")[1]["Nodule"] == ward.rows()["a"]["Nodule"]
    assert [read_rows(file) for file in ward.root.glob("studies.2*.csv")] == [[before[1]]]
