"""A workspace, a registered model and a score file made by release 0.1.0, opened by today's code."""

import shutil

import pandas as pd
import pytest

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
