"""Which patients count, in what unit, against what reference, and what the page says of its own making."""

import json
import platform
import shutil
from datetime import date
from pathlib import Path

import numpy as np
import onnx
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score, roc_auc_score

from monai_siaug import paths
from monai_siaug.deployed import picture_faults
from monai_siaug.deployed.model_file import OnnxModel
from monai_siaug.report.exposure import Exposure
from monai_siaug.report.stage import report
from monai_siaug.splits.cohort import load_cohort
from monai_siaug.splits.seen import Seen
from monai_siaug.splits.split_file import write_split
from monai_siaug.storage.parquet import read_parquet
from tests.report.test_report import LIMIT, export
from tests.report.workspace import Page, make_params

MODEL = paths.CLASSIFIER / paths.ONNX_IN_BUNDLE


def run_report():
    shutil.rmtree(paths.SPLITS / "external", ignore_errors=True)
    report(make_params())
    return json.loads(paths.METRICS.read_text())["test"], Page(paths.REPORT).text


def change_test_split(**columns):
    file = paths.SPLITS / "test.parquet"
    write_split(read_parquet(file)[0].assign(**columns), file)
    return load_cohort("test")


def test_test_patients_that_an_old_encoder_saw_are_left_out_and_counted(workspace):
    test = load_cohort("test").table
    old_pool = test[test.patient.isin(test.patient.unique()[:30])]
    export(seen=Exposure(Seen.of(old_pool, load_cohort("train").table), complete=True).packed())
    found, page = run_report()
    assert (found["images"], found["seen_and_left_out"]) == (len(test) - 60, 60)
    assert "60 images of 30 patients overlap" in page

    metrics = paths.METRICS.read_bytes()
    assert all(
        fact in page for fact in (str(date.today()), platform.node(), str(workspace), "not registered")
    )
    assert not any(fact.encode() in metrics for fact in (str(date.today()), str(workspace)))


def test_labels_of_studies_are_judged_by_study_and_mistakes_are_listed(workspace):
    test = change_test_split(by_study=True, study=lambda images: images.patient)
    manifest = pd.read_csv("data/manifest.csv", dtype=str)
    accession = dict(zip(test.table.digest, "00" + test.table.patient, strict=True))
    manifest.assign(accession_number=manifest.digest.map(accession)).to_csv("data/manifest.csv", index=False)
    export(picture_faults=["mirrored"])
    model = onnx.load(MODEL)  # at fault where the grid's last cell is bright
    check = "check () => (float[n, 1] picture_faults) <int64[1] last = {15}, float limit = {0.03}> {"
    check += "cell = Gather<axis = 1>(embedding, last) \n picture_faults = Div(cell, limit) }"
    model.graph.MergeFrom(onnx.parser.parse_graph(check))
    onnx.save(model, MODEL)
    found, page = run_report()

    outputs = ["probabilities", "unfamiliarity", picture_faults.OUTPUT]
    scores, distances, faults = OnnxModel(MODEL).run(test.pictures(np.arange(len(test))), outputs)
    ok = (distances <= LIMIT) & (faults[:, 0] <= 1)
    assert found["unfamiliar"] == (~ok).sum() > (distances > LIMIT).sum()
    images = pd.DataFrame({"truth": test.targets[:, 1], "score": scores[:, 1], "ok": ok}, test.table.patient)
    studies = images[images.ok | ~images.ok.groupby("patient").transform("any")].groupby("patient").max()
    assert found["studies"] == len(studies) == len(test) / 2 and "every figure is by study" in page
    assert found["labels"][1]["auroc"] == pytest.approx(roc_auc_score(studies.truth, studies.score), abs=1e-5)

    mistakes = pd.read_csv("reports/mistakes.csv", dtype=str).query("finding == 'Edema'")
    wrong = studies[studies.ok & ((studies.score >= 0.48) != studies.truth)]
    expected = {"00" + study: "miss" if truth else "false alarm" for study, truth in wrong.truth.items()}
    assert expected and dict(zip(mistakes.accession_number, mistakes.mistake, strict=True)) == expected
    assert not any(number in page for number in expected)


def test_a_mined_reference_is_named_and_agreement_is_tabled(workspace):
    change_test_split(weak=True)
    cohort, counts = json.loads(paths.COHORT.read_text()), [31, 140, 9, 20]
    table = dict(zip(["both", "neither", "radiologist_only", "weak_only"], counts, strict=True))
    cohort["sets"]["home"] |= {"agreement": {"Edema": table}, "agreement_of": "studies"}
    paths.COHORT.write_text(json.dumps(cohort))
    export()
    found, page = run_report()
    assert found["reference"] == "mined from reports"
    assert "On held-out patients and against labels mined from reports" in page
    assert "(mined labels)" in Path("reports/plots/auroc.csv").read_text()
    kappa = cohen_kappa_score(np.repeat([1, 0, 1, 0], counts), np.repeat([1, 0, 0, 1], counts))
    assert f"Edema 31 9 20 140 {31 / 40:.2f} {31 / 51:.2f} {kappa:.2f}" in page
