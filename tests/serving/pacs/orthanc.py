"""A real PACS on loopback, and a proxy in front of it that can make trouble."""

import json
import os
import socket
import subprocess
import threading
import time
from collections import Counter
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psutil
import requests

PROGRAM = Path("/usr/sbin/Orthanc")
PLUGIN = Path("/usr/share/orthanc/plugins/libOrthancDicomWeb.so")
USER, PASSWORD = "scorer", "pass:wörd 7"
PAGE = 4  # the most that it gives for one search


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Orthanc:
    def __init__(self, folder):
        self.folder, self.http_port, self.dicom_port = folder, free_port(), free_port()
        self.root = f"http://127.0.0.1:{self.http_port}"
        self.web, self.node = f"{self.root}/dicom-web", f"PACS@127.0.0.1:{self.dicom_port}"
        settings = {
            "StorageDirectory": str(folder),
            "IndexDirectory": str(folder),
            "SyncStorageArea": False,
            "HttpPort": self.http_port,
            "HttpThreadsCount": 8,
            "DicomPort": self.dicom_port,
            "DicomAet": "PACS",
            "DicomCheckCalledAet": True,
            "AuthenticationEnabled": True,
            "RegisteredUsers": {USER: PASSWORD},
            "Plugins": [str(PLUGIN)],
        }
        (folder / "settings.json").write_text(json.dumps(settings))
        source = Path(__file__).with_name("loopback.c")
        subprocess.run(["cc", "-shared", "-fPIC", "-o", folder / "loopback.so", source], check=True)

    def start(self):
        self.process = psutil.Popen(
            [PROGRAM, self.folder / "settings.json"],
            env=os.environ | {"LD_PRELOAD": str(self.folder / "loopback.so")},
            stderr=subprocess.DEVNULL,
        )
        while len(listening := [c for c in self.process.net_connections() if c.status == "LISTEN"]) < 2:
            assert self.process.poll() is None
            time.sleep(0.05)
        assert {connection.laddr.ip for connection in listening} == {"127.0.0.1"}

    def stop(self):
        with suppress(psutil.NoSuchProcess):
            self.process.kill()
        self.process.wait()

    def ask(self, method, path, **options):
        answer = requests.request(
            method, self.root + path, auth=(USER, PASSWORD.encode()), timeout=60, **options
        )
        answer.raise_for_status()
        return answer

    def add(self, *files):
        for file in files:
            self.ask("POST", "/instances", data=file.read_bytes())

    def empty(self):
        for patient in self.ask("GET", "/patients").json():
            self.ask("DELETE", f"/patients/{patient}")

    def instances(self, modality):
        query = {"Level": "Instance", "Query": {"Modality": modality}}
        return self.ask("POST", "/tools/find", json=query).json()

    def reports_by_study(self):
        studies = (self.ask("GET", f"/instances/{report}/study").json() for report in self.instances("SR"))
        return Counter(study["MainDicomTags"]["StudyInstanceUID"] for study in studies)


class Proxy(ThreadingHTTPServer):
    """`meddle(method, path, forward)` gives the status and body to answer with, or None to hang up."""

    def __init__(self, orthanc, tls=None):
        super().__init__(("127.0.0.1", 0), _Forwarder)
        self.orthanc, self.requests = orthanc, []
        self.behave()
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.web = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}/dicom-web"
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def behave(self):
        self.meddle = lambda method, path, forward: forward()

    def handle_error(self, *_):
        pass  # a killed client

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Forwarder(BaseHTTPRequestHandler):
    def do_GET(self):
        body, kind = self.rfile.read(int(self.headers.get("Content-Length", 0))), ["application/dicom+json"]
        self.server.requests.append((self.command, self.path))

        def forward():
            url = self.server.orthanc.root + self.path.replace("limit=1000", f"limit={PAGE}")
            answer = requests.request(self.command, url, data=body, headers=self.headers, timeout=60)
            kind[0] = answer.headers.get("Content-Type", "")
            return answer.status_code, answer.content

        if answer := self.server.meddle(self.command, self.path, forward):
            self.send_response(answer[0])
            self.send_header("Content-Type", kind[0])
            self.send_header("Content-Length", len(answer[1]))
            self.send_header("Location", self.server.orthanc.web + "/studies")
            self.end_headers()
            self.wfile.write(answer[1])

    do_POST = do_GET

    def log_message(self, *_):
        pass
