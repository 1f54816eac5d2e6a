import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent
SLOWEST_FILES = {"test_pipeline.py", "test_stored_files.py", "test_distributed.py", "test_rank_counts.py"}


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


def pytest_collection_modifyitems(items):
    """Files that take minutes go first, or one worker would still be in one when the other has finished."""
    items.sort(key=lambda item: item.path.name not in SLOWEST_FILES)
