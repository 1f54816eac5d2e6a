import shutil
import ssl
import subprocess
from types import SimpleNamespace

import pytest

from tests.serving.pacs.orthanc import PASSWORD, PLUGIN, PROGRAM, USER, Orthanc, Proxy


@pytest.fixture(scope="session")
def running_orthanc(tmp_path_factory):
    if not (PROGRAM.exists() and PLUGIN.exists() and shutil.which("cc")):
        pytest.skip("needs Debian's orthanc, orthanc-dicomweb and gcc")
    server = Orthanc(tmp_path_factory.mktemp("orthanc"))
    try:
        server.start()
        yield server
    finally:
        server.stop()


@pytest.fixture
def orthanc(running_orthanc, monkeypatch):
    monkeypatch.setenv("SIAUG_PACS_USER", USER)
    monkeypatch.setenv("SIAUG_PACS_PASSWORD", PASSWORD)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    if not running_orthanc.process.is_running():
        running_orthanc.start()
    running_orthanc.empty()
    return running_orthanc


@pytest.fixture
def proxy(orthanc):
    with Proxy(orthanc) as server:
        yield server


@pytest.fixture
def certificate(tmp_path):
    """Self-signed, for 127.0.0.1."""
    file, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    request = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-out", file, "-keyout", key], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(file, key)
    return SimpleNamespace(file=file, context=context)
