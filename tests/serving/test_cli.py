import hashlib
import io
import json
import subprocess
import sys
import types

import numpy as np
import onnx
import pytest

from monai_siaug.deployed.ledger import Ledger
from siaug_serving.cli import main
from tests.export.tiny_model import write_tiny_model
from tests.serving.ward import LABELS, picture, read_rows, write_dicom


def test_scores_are_the_closed_form_of_the_model(ward):
    weights = np.random.default_rng(5).normal(0, 16, (2, 16))
    write_tiny_model(ward.model, LABELS, weights=weights, thresholds={"Mass": 0.4, "Pleural Effusion": None})
    dataset = write_dicom(ward.inbox / "IM1", seed=7, PatientName="Doe^Jane", PatientBirthDate="19500101")
    assert ward.score() == 0
    for name, seed in {"0.png": 0, "1.png": 1, "2.png": 2, "IM1": 7}.items():
        cells = picture(seed).reshape(4, 8, 4, 8).mean((1, 3)).ravel() / 255 - 0.5
        expected = 1 / (1 + np.exp(-weights @ cells / 16))
        row = ward.rows()[name]
        assert [float(row[label]) for label in LABELS] == pytest.approx(expected, abs=1e-5)
        assert (row["Mass_positive"], row["Pleural Effusion_positive"]) == (str(int(expected[0] >= 0.4)), "")
    assert list(row.items())[:7] == [
        ("path", str(ward.inbox / "IM1")),
        ("status", "ok"),
        ("message", ""),
        ("model", "sha256:" + hashlib.sha256(ward.model.read_bytes()).hexdigest()[:12]),
        ("study_instance_uid", dataset.StudyInstanceUID),
        ("series_instance_uid", dataset.SeriesInstanceUID),
        ("sop_instance_uid", dataset.SOPInstanceUID),
    ]
    stored = b"".join(file.read_bytes() for file in ward.root.glob("scores.*"))
    assert b"Doe^" not in stored and b"19500101" not in stored


def test_an_unfamiliar_picture_has_probabilities_but_no_verdicts(ward):
    distances = sorted(abs(picture(seed).mean() / 255 - 0.5) for seed in range(3))
    write_tiny_model(ward.model, LABELS, unfamiliar_limit=np.mean(distances[1:]))
    assert ward.score() == 0
    [row] = [row for row in ward.rows().values() if row["status"] == "unfamiliar"]
    assert row["Mass"] and not row["Mass_positive"] and f"{distances[2]:.4g}" in row["message"]


def test_other_films_and_other_files_are_skipped(ward):
    write_dicom(ward.inbox / "hip", BodyPartExamined="HIP")
    write_dicom(ward.inbox / "side", ViewPosition="LL")
    (ward.inbox / "notes.txt").write_text("Ward 4")
    assert ward.score() == 0
    for name in ("hip", "side", "notes.txt"):
        row = ward.rows()[name]
        assert row["status"] == "skipped" and row["message"] and not row["Mass"]


def test_a_model_that_answers_nan_gives_no_score(ward):
    write_tiny_model(ward.model, LABELS, weights=np.full((2, 16), np.nan))
    assert ward.score() == 1
    assert set(ward.statuses().values()) == {"failed"}


def test_the_summary_sets_positive_rates_beside_validation(ward):
    thresholds = dict(zip(LABELS, [0, None], strict=True))
    write_tiny_model(ward.model, LABELS, thresholds=thresholds, positive_rates={"Mass": 0.125})
    ward.score()
    lines = [line.split() for line in ward.said.splitlines()]
    assert ["Mass", "100.0%", "12.5%"] in lines and ["Pleural", "Effusion", "-", "-"] in lines
    assert "3 ok, 0 unfamiliar, 0 skipped, 0 failed" in ward.said


def test_json_lines_hold_what_the_csv_does(ward):
    ward.score()
    ward.score("-o", "scores.jsonl")
    records = map(json.loads, (ward.root / "scores.jsonl").read_text().splitlines())
    texts = [{key: str(value) for key, value in record.items()} | {"scored_at": ""} for record in records]
    assert texts == ward.timeless_rows()


@pytest.mark.parametrize(("start", "end"), [("", "\n"), ("\ufeff", "\r\n\r\n"), ("", "\0")])
def test_a_list_on_standard_input(ward, monkeypatch, start, end):
    listed = start + "".join(f"{file}{end}" for file in [*ward.files[:2], "gone.dcm"])
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(listed.encode())))
    assert ward.score(inputs=["-"]) == 1
    assert ward.statuses() == {"0.png": "ok", "1.png": "ok", "gone.dcm": "failed"}


def test_a_bundle_folder_and_a_registry_name_are_the_same_model_as_the_file(ward, monkeypatch):
    ward.score()
    file = write_tiny_model(ward.root / "bundle/models/model.onnx", LABELS)
    answers = {("classifier@prod", "there"): (file, "v1.0.0", "")}
    fetch = types.SimpleNamespace(resolve_model=lambda *request: answers[request])
    monkeypatch.setitem(sys.modules, "monai_siaug.registry.fetch", fetch)
    for ward.model in ("bundle", "classifier@prod"):
        assert ward.score("--repo", "there") == 0
        assert "3 unchanged" in ward.said
    monkeypatch.setitem(sys.modules, "monai_siaug.registry.fetch", None)
    assert ward.score() == 2
    assert "monai-siaug[registry]" in ward.said


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["absent.onnx", "in box é"], "no model at absent.onnx"),
        (["in box é/0.png", "in box é"], "not a readable ONNX model"),
        (["model.onnx", "in box é", "typo"], "no file or folder 'typo'"),
        (["model.onnx", "in box é", "-o", "scores.xlsx"], ".csv or .jsonl"),
        (["model.onnx", "in box é", "-o", "in box é"], "ordinary file"),
        (["model.onnx", "in box é", "--embeddings", "features.csv"], ".npz"),
        (["model.onnx", "in box é", "--shard", "0/2"], "counts from 1"),
    ],
)
def test_a_run_that_cannot_start_names_the_cause_and_writes_nothing(ward, capsys, arguments, cause):
    before = set(ward.root.iterdir())
    assert main(arguments) == 2
    assert cause in capsys.readouterr().err
    assert set(ward.root.iterdir()) == before


@pytest.mark.parametrize(("arguments", "more"), [("model.onnx .", set()), ("--help", {"numpy"})])
def test_it_loads_nothing_heavy_and_opens_no_network_socket(ward, arguments, more):
    script = """
import atexit, os, sys
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo") and os._exit(9))
atexit.register(lambda: print(*sys.modules))
from siaug_serving.cli import main
sys.exit(main())
"""
    run = subprocess.run([sys.executable, "-c", script, *arguments.split()], capture_output=True, check=True)
    loaded = set(run.stdout.decode().split())
    assert "siaug_serving.cli" in loaded
    assert not loaded & {"torch", "monai", "pandas", "pydantic", "dvc", *more}


def test_every_stored_case_gets_its_stated_status(ward, real_data):
    cases = real_data / "dicom-cases"
    status = {"same": "ok", "refuse": "failed", "skip": "skipped"}
    expected = {case["file"].split("/")[1]: status[case["expect"]] for case in read_rows(cases / "cases.csv")}
    expected |= {"expected.png": "ok", "chest_j2k.dcm": "ok", "hip_jpeg_lossless.dcm": "skipped"}
    inputs = [cases / "inputs", cases / "expected.png", *(real_data / "dicom-real").glob("*.dcm")]
    assert ward.score(inputs=inputs) == 1
    assert ward.statuses() == expected
    rows = ward.rows()
    del rows["chest_j2k.dcm"]
    same = [float(row["Mass"]) for row in rows.values() if row["status"] == "ok"]
    assert same == pytest.approx([float(rows["expected.png"]["Mass"])] * len(same), abs=0.005)
    assert ward.score(inputs=inputs) == 0


@pytest.mark.parametrize(("pipeline", "status"), [(1, "unfamiliar"), (2, "ok")])
def test_a_model_gets_the_pixels_that_it_was_trained_on(ward, pipeline, status):
    write_tiny_model(ward.model, LABELS, pixel_pipeline=pipeline)
    mirrored = picture(0)[:, ::-1].tobytes()
    write_dicom(ward.inbox / "IM1", PixelData=mirrored, PatientOrientation=["R", "F"])
    assert ward.score() == 0
    row = ward.rows()["IM1"]
    assert (row["status"], row["Mass"] == ward.rows()["0.png"]["Mass"]) == (status, pipeline == 2)
    write_tiny_model(ward.model, LABELS, pixel_pipeline=99)
    assert ward.score() == 2 and "Upgrade" in ward.said


def test_the_picture_check_withholds_verdicts_and_gives_its_reason(ward):
    graph = onnx.load(write_tiny_model(ward.model, LABELS, picture_faults=["turned", "mirrored"]))
    scores = np.sort([picture(seed).mean() / 255 for seed in range(3)])
    scale = onnx.numpy_helper.from_array(np.float32([0, 1 / scores[1:].mean()]), "scale")
    graph.graph.initializer.append(scale)
    for operation, inputs, output in [
        ("GlobalAveragePool", ["image"], "mean"),
        ("Flatten", ["mean"], "drift"),
        ("Mul", ["drift", "scale"], "picture_faults"),
    ]:
        graph.graph.node.append(onnx.helper.make_node(operation, inputs, [output]))
        graph.graph.output.append(onnx.helper.make_tensor_value_info(output, onnx.TensorProto.FLOAT, None))
    onnx.save(graph, ward.model)
    assert ward.score() == 0
    [row] = [row for row in ward.rows().values() if row["status"] == "unfamiliar"]
    assert row["message"].endswith("mirrored") and row["Mass"] and not row["Mass_positive"]
    with Ledger.reading(ward.output) as ledger:
        drift = np.frombuffer(b"".join(vector for (vector,) in ledger.latest(["drift"])), "<f2")
    assert np.sort(drift) == pytest.approx(scores, abs=1e-3)
