import pytest


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    folder = tmp_path / "Röntgen 2024"
    folder.mkdir()
    monkeypatch.chdir(folder)
    return folder
