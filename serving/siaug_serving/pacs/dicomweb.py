"""A DICOMweb server, as a source of images and as a place for reports."""

import io
import logging
import os
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import requests
from dicomweb_client import DICOMwebClient
from pydicom import Dataset, dcmread
from urllib3 import Retry

from monai_siaug.errors import SiaugError
from siaug_serving.inputs import InputFile
from siaug_serving.pacs.sinks import DUPLICATE, Refused, Sink

MODALITIES = ("CR", "DX", "RG", "DR")
UID_TAGS = ["0020000D", "0020000E", "00080018"]  # study, series, instance
PAGE = 1000
TRIES = 3
BUSY = (408, 429, 502, 503, 504)
ALREADY_THERE = {DUPLICATE, 45070}  # the second is Azure's


@dataclass(frozen=True)
class Server:
    url: str
    timeout: float
    prefix: str = "SIAUG_PACS"  # of the variables that hold its credentials

    @classmethod
    def at(cls, address: str, timeout: float, prefix: str = "SIAUG_PACS") -> Server:
        try:
            parts = urlsplit(address)
            has_host = parts.hostname and parts.port != 0
        except ValueError:
            has_host = False
        if not has_host:
            raise SiaugError("A DICOMweb address has the form https://host:port/dicom-web.")
        if "@" in parts.netloc:
            raise SiaugError(
                "Other users can see a command line, so keep credentials out of the address. "
                f"Set {prefix}_USER and {prefix}_PASSWORD, or {prefix}_TOKEN."
            )
        return cls(f"{parts.scheme}://{parts.netloc}{parts.path.rstrip('/')}", timeout, prefix)

    @property
    def client(self) -> DICOMwebClient:
        return _connected(self, os.getpid())

    def trouble(self, error: Exception) -> str:
        """In our own words: the libraries' may quote a header, and so a credential."""
        if isinstance(error, requests.HTTPError) and error.response is not None:
            status = error.response.status_code
            advice = f"; set {self.prefix}_USER and {self.prefix}_PASSWORD, or {self.prefix}_TOKEN"
            return f"it answered with HTTP status {status}" + advice * (status in (401, 403))
        if isinstance(error, requests.exceptions.SSLError):
            return "its certificate is not trusted; REQUESTS_CA_BUNDLE can name your hospital's authority"
        if isinstance(error, requests.TooManyRedirects):
            return "it redirects elsewhere; name that address if you trust it"
        if isinstance(error, requests.ConnectionError | requests.Timeout):
            return "it does not answer"
        return f"its answer is cut short or is not DICOMweb ({type(error).__name__})"

    def search(self, filters: dict[str, str], limit: int, offset: int = 0) -> list[tuple[str, ...]]:
        try:
            found = self.client.search_for_instances(
                limit=limit, offset=offset, fields=UID_TAGS, search_filters=filters
            )
            return [tuple(str(instance[tag]["Value"][0]) for tag in UID_TAGS) for instance in found]
        except Exception as error:  # whatever a server may send
            raise SiaugError(f"Cannot search {self.url}: {self.trouble(error)}.") from None


@cache
def _connected(server: Server, process: int) -> DICOMwebClient:
    """One for each process, since forked workers must not share a connection."""
    session = requests.Session()
    session.max_redirects = 0  # patient data goes only where the user said
    session.headers["Accept"] = "application/dicom+json"
    user, password, token = (
        os.environ.get(f"{server.prefix}_{end}") for end in ("USER", "PASSWORD", "TOKEN")
    )
    if token:
        session.headers["Authorization"] = f"Bearer {token.strip()}"
    elif user:
        session.auth = (user.encode(), (password or "").encode())  # type: ignore[assignment]
    # Sending twice is harmless, as the object's UID is the same.
    retry = Retry(
        TRIES - 1, allowed_methods=None, status_forcelist=BUSY, backoff_factor=0.5, raise_on_status=False,
        respect_retry_after_header=False,
    )  # fmt: skip
    session.mount(server.url, requests.adapters.HTTPAdapter(max_retries=retry))
    # Short enough for every try to end before a worker is taken to hang.
    client = DICOMwebClient(server.url, session, permissive_uid=True, timeout=server.timeout / (TRIES + 1))
    client.set_http_retry_params(retry=False, retriable_error_codes=())
    logging.getLogger("dicomweb_client").setLevel(logging.CRITICAL)  # it warns of every further page
    return client


@dataclass(slots=True)
class RemoteFile(InputFile):
    server: Server = Server("", 0)

    def present_stamp(self) -> str:
        return self.stamp  # an instance never changes

    @contextmanager
    def on_disk(self) -> Iterator[Path]:
        study, _, series, _, instance = self.path.split("/")[-5:]
        with tempfile.TemporaryFile() as copy:  # it has no name, so a kill leaves no image behind
            try:
                with warnings.catch_warnings(action="ignore"):
                    self.server.client.retrieve_instance(study, series, instance).save_as(copy)
            except Exception as error:
                self.server.search({}, limit=1)  # ends the run if the whole server has gone
                raise OSError(f"the server does not give it: {self.server.trouble(error)}") from None
            copy.flush()
            yield Path(f"/dev/fd/{copy.fileno()}")


def remote_files(address: str, days: int | None, timeout: float) -> Iterator[RemoteFile]:
    """Every radiograph, every night: only that finds an image which arrives late in an old study."""
    server, filters = Server.at(address, timeout), dict(parse_qsl(urlsplit(address).query))
    if days:
        filters["StudyDate"] = f"{date.today() - timedelta(min(days, 36500)):%Y%m%d}-"
    for modality in MODALITIES if "Modality" not in filters else [filters["Modality"]]:
        offset, before = 0, None
        # A server may give fewer than we ask for, so only an empty page is the last.
        while page := server.search(filters | {"Modality": modality}, PAGE, offset):
            if page == before:
                raise SiaugError(
                    f"{server.url} gives the same page at every offset, so images may be missed."
                )
            offset, before = offset + len(page), page
            for study, series, instance in page:
                url = f"{server.url}/studies/{study}/series/{series}/instances/{instance}"
                yield RemoteFile(url, url.encode(), "remote", study=study, server=server)


class WebStore(Sink):
    def __init__(self, address: str, timeout: float) -> None:
        has_its_own = any(name.startswith("SIAUG_SEND_") for name in os.environ)
        self._server = Server.at(address, timeout, "SIAUG_SEND" if has_its_own else "SIAUG_PACS")
        self.name = self._server.url

    def store(self, file_name: str, content: bytes) -> None:
        dataset = dcmread(io.BytesIO(content))
        try:
            answer = self._post(dataset)
            reasons = _failure_reasons(answer)
            if not reasons and answer.status_code in (401, 403, 404, 405, *BUSY):
                answer.raise_for_status()
        except requests.RequestException as error:
            raise OSError(self._server.trouble(error)) from None
        if reasons - ALREADY_THERE:
            raise Refused(f"it answered with failure reason 0x{max(reasons):04X}")
        # A proxy's log-in page has status 200 as well, but does not name what was stored.
        confirmed = answer.ok and (dataset.SOPInstanceUID in answer.text or not answer.content)
        if not (reasons or confirmed):
            raise Refused(f"it answered with HTTP status {answer.status_code}, and without a receipt")

    def _post(self, dataset: Dataset) -> requests.Response:
        """The server's own answer: the client takes a partial failure, status 202, for a success."""
        answers: list[requests.Response] = []
        client = self._server.client
        client._session.hooks["response"] = [lambda answer, **_: answers.append(answer)]
        try:
            client.store_instances([dataset])
        except Exception as error:
            if not answers or isinstance(error, requests.TooManyRedirects):
                raise
        return answers[-1]


def _failure_reasons(answer: requests.Response) -> set[int]:
    if '"00081197"' not in answer.text:  # Failure Reason, in JSON or XML
        return set()
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        return {item.FailureReason for item in Dataset.from_json(answer.json()).FailedSOPSequence}
    return {0x0110}  # processing failure
