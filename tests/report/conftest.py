import shutil
from contextlib import chdir

import pytest

from monai_siaug.ingest.scan import scan
from monai_siaug.ingest.stage import ingest
from monai_siaug.splits.stage import split
from tests.report.workspace import make_params, write_site


@pytest.fixture(scope="session")
def split_workspace(tmp_path_factory):
    root = tmp_path_factory.mktemp("évaluation room")
    write_site(root / "home", 200, seed=1)
    write_site(root / "away", 70, seed=2, labels=["Tuberculosis", "Edema", "No Finding"])
    (root / "home/images/broken.png").write_bytes(b"not a picture")
    with chdir(root):
        for stage in (scan, ingest, split):
            stage(make_params())
    return root


@pytest.fixture
def workspace(split_workspace, tmp_path, monkeypatch):
    """The working directory: a copy of the split stage's outputs that a test may change."""
    shutil.copytree(
        split_workspace, tmp_path, ignore=shutil.ignore_patterns("home", "away"), dirs_exist_ok=True
    )
    monkeypatch.chdir(tmp_path)
    return tmp_path
