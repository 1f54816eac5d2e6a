import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def real_data():
    """The folder of real X-rays and DICOM cases, which is not part of the project."""
    folder = Path(os.environ.get("SIAUG_TEST_DATA", ROOT.parent / "shared/data")).resolve()
    if not folder.is_dir():
        pytest.skip("SIAUG_TEST_DATA names no folder")
    return folder


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    folder = tmp_path / "Röntgen 2024"
    folder.mkdir()
    monkeypatch.chdir(folder)
    return folder
