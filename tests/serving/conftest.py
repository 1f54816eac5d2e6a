import pytest

from tests.serving.ward import Ward


@pytest.fixture
def ward(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")  # the command sets it, and must not for other tests
    return Ward(tmp_path.resolve(), capsys)
