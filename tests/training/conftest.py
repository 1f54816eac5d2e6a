import shutil

import pytest

from tests.conftest import ROOT
from tests.splits.builders import make_splits


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    """Bundles, a store and splits, as the working directory."""
    shutil.copytree(ROOT / "bundles", tmp_path / "bundles")
    make_splits(tmp_path / "data", count=65)
    monkeypatch.chdir(tmp_path)
    return tmp_path
