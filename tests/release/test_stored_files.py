"""A workspace, a registered model and a score file made by release 0.1.0, opened by today's code."""

import shutil

import numpy as np
import pandas as pd
import pytest
import torch

from benchmarks.workspace import change_params
from monai_siaug.classifiers.files import load_classifier
from monai_siaug.deployed.model_file import OnnxModel
from monai_siaug.encoders.loading import load_encoder
from tests.release.released import shell, unpack_release

MAKE = """
siaug init site
cd site
python - <<'PYTHON'
from pathlib import Path
from benchmarks.workspace import change_params
change_params(
    Path(),
    data={"size": 32, "phantoms": 150},
    split={"validation": 0.3, "test": 0.3},
    pretrain={"epochs": 1, "probes": 0},
    finetune={"epochs": 2, "baselines": []},
    evaluate={"resamples": 100},
    gate={"min_auroc": 0.3},
)
PYTHON
dvc repro
git add -A && git commit -m "Train the first model"
siaug registry register
siaug registry promote v1.0.0 prod
siaug-score classifier@prod data/phantoms/site_b/images -o scores.csv
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    home = tmp_path_factory.mktemp("released")
    shell(MAKE, home, unpack_release(home / "code"))
    shutil.copy(home / "site/scores.csv", home / "scores as released.csv")
    return home / "site"


@pytest.fixture
def scores_then(site):
    return pd.read_csv(site.parent / "scores as released.csv")


def test_the_registered_model_gives_the_same_scores(site, scores_then, tmp_path):
    shell(f"siaug-score classifier@prod '{site}/data/phantoms/site_b/images' --repo '{site}'", tmp_path)
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "scores.csv")[list(scores_then)], scores_then)


def test_the_score_file_is_continued(site, scores_then):
    done = shell("siaug-score classifier@prod data/phantoms/site_b/images -o scores.csv", site)
    assert f"{len(scores_then)} unchanged" in done.stderr
    pd.testing.assert_frame_equal(pd.read_csv(site / "scores.csv")[list(scores_then)], scores_then)


def test_weights_give_the_same_logits_and_checkpoints_their_encoders(site):
    bundle, image = site / "models/classifier", torch.rand(3, 1, 32, 32)
    (expected,) = OnnxModel(bundle).session.run(["probabilities"], {"image": image.numpy()})
    np.testing.assert_allclose(
        load_classifier(bundle / "models/model.pt")(image).sigmoid().detach(), expected, atol=1e-4
    )
    saved, checkpoint = (
        site / "models/encoders" / name for name in ("simsiam/encoder.pt", ".checkpoints/simsiam/finished.pt")
    )
    assert torch.equal(load_encoder(saved)(image), load_encoder(checkpoint)(image))


def test_an_upgraded_workspace_keeps_its_patients_apart_and_gates_a_new_model(site, tmp_path):
    """It follows the changelog's steps, with the old pretraining as the encoder."""
    then = {
        part: set(pd.read_parquet(site / f"data/splits/{part}.parquet").digest)
        for part in ("validation", "test")
    }
    copy = shutil.copytree(site, tmp_path / "site")
    assert "siaug upgrade" in shell("dvc repro", copy, check=False).stderr
    shutil.copy(copy / "models/encoders/simsiam/encoder.pt", tmp_path)
    shell("siaug upgrade", copy)
    change_params(
        copy,
        model={"encoder": "../encoder.pt"},
        pretrain={"methods": []},
        finetune={"baselines": ["imagenet"]},
    )
    shell("dvc repro; git add -A; git commit -m Upgrade; siaug registry register", copy)
    assert then == {part: set(pd.read_parquet(copy / f"data/splits/{part}.parquet").digest) for part in then}
    gate = shell("siaug registry promote v1.1.0 prod --override 'A test'", copy).stdout
    assert "against v1.0.0" in gate and "cannot be compared with" not in gate
