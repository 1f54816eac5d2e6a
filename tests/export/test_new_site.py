from contextlib import chdir
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import recall_score

from monai_siaug.cli.main import main
from monai_siaug.deployed import model_file
from monai_siaug.deployed.model_file import OnnxModel
from monai_siaug.splits.secret import Secret
from tests.report.workspace import HOSTILE, LABELS, write_model, write_site

SAMPLE = ["--images", "site/images", "--labels", "site/labels.csv"]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A model in release 0.1.0's format, calibrated to a site where it finds most pictures unfamiliar."""
    root = tmp_path_factory.mktemp("new site")
    with chdir(root):
        Secret.of_workspace()
        write_site(root / "site", 200, seed=4)
        old = OnnxModel(write_model(root / "old.onnx", unfamiliar_limit=0.03, format=1))
        targets = ["--sensitivity", "0.9", "--specificity", "edema=0.95"]
        assert main(["calibrate", "old.onnx", *SAMPLE, "-o", "new.onnx", *targets]) == 0
    table = pd.read_csv(root / "site/labels.csv")
    pictures = np.stack([Image.open(root / "site/images" / file) for file in table.file])
    return SimpleNamespace(
        root=root, old=old, new=OnnxModel(root / "new.onnx"), table=table, pictures=pictures
    )


def test_the_new_file_is_calibrated_and_meets_each_finding_s_target(site):
    before, *others = site.old.run(site.pictures, model_file.OUTPUTS)
    after, distances, embedding, maps = site.new.run(site.pictures, model_file.OUTPUTS)
    logits = np.log(before[:, [1]] / (1 - before[:, [1]]))
    expected = LogisticRegression(alpha=0).fit(logits, site.table.Edema).predict_proba(logits)[:, 1]
    np.testing.assert_allclose(after[:, 1], expected, atol=0.02)
    np.testing.assert_allclose(expit(maps.mean((2, 3))), after, atol=1e-4)
    np.testing.assert_array_equal(embedding, others[1])

    called = after[:, :3] >= [site.new.info.thresholds[label] for label in LABELS[:3]]
    assert 0.95 <= recall_score(site.table.Edema, called[:, 1], pos_label=0) < 0.97
    assert 0.9 <= recall_score(site.table[HOSTILE], called[:, 2]) < 0.91
    assert (distances > site.new.info.unfamiliar_limit).mean() <= 0.01

    np.testing.assert_allclose(after[:, 3], before[:, 3], atol=1e-6)  # too few cases of Hernia
    assert list(site.new.info.no_verdict) == ["Hernia"]


def test_before_and_after_are_of_patients_that_the_fit_did_not_use(site):
    record = site.new.info.lineage["calibration"]
    edema, truth = record["findings"]["Edema"], site.table.Edema
    before, fitted = (
        np.mean((model.run(site.pictures)[0][:, 1] - truth) ** 2) for model in (site.old, site.new)
    )
    assert edema["before"]["Brier score"] == pytest.approx(before, abs=1e-5)
    assert fitted + 1e-4 < edema["after"]["Brier score"] < before
    assert record["unfamiliar"]["before"] > 0.5 and record["unfamiliar"]["after"] < 0.02


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["evaluate", "new.onnx"], "Nothing new to judge"),
        (["calibrate", "old.onnx", "-o", "new.onnx"], "does not exist yet"),
        (["calibrate", "old.onnx", "-o", "x.onnx", "--sensitivity", "Oedema=0.9"], "the findings are"),
        (
            ["calibrate", "old.onnx", "-o", "x.onnx", "--sensitivity", "0.9", "--specificity", "0.9"],
            "has both",
        ),
    ],
)
def test_refusals(site, capsys, arguments, words):
    with chdir(site.root):
        assert main([*arguments, *SAMPLE]) == 2
    assert words in capsys.readouterr().err and not (site.root / "x.onnx").exists()
