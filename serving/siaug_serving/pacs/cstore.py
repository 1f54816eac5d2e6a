"""Delivering by C-STORE."""

import io
import os
import re
import socket
import ssl
from contextlib import suppress

from pydicom import dcmread, uid
from pynetdicom import AE, Association, evt
from pynetdicom.pdu import A_ASSOCIATE_RJ
from pynetdicom.status import code_to_category

from monai_siaug.errors import SiaugError
from siaug_serving.pacs.documents import CAPTURE_CLASS, REPORT_CLASS
from siaug_serving.pacs.sinks import DUPLICATE, Refused, Sink

TITLE = r"(?! *$)[ -\[\]-~]{1,16}"
TARGET = re.compile(
    rf"(?P<tls>tls:)?(?P<title>{TITLE})@(?P<host>[\w.-]+|\[[\da-fA-F:]+\]):(?P<port>\d{{1,5}})"
)


def _hurry(event: evt.Event) -> None:
    """TCP holds back small packets and their acknowledgements, which costs each object 80 ms."""
    if connection := event.assoc.dul.socket and event.assoc.dul.socket.socket:
        for option in ("TCP_NODELAY", "TCP_QUICKACK"):
            with suppress(OSError, AttributeError):  # closed by now, or not Linux
                connection.setsockopt(socket.IPPROTO_TCP, getattr(socket, option), 1)


PROMPT: list = [(evt.EVT_CONN_OPEN, _hurry), (evt.EVT_PDU_SENT, _hurry)]


class StorageServer(Sink):
    def __init__(self, target: str, timeout: float) -> None:
        if not (parts := TARGET.fullmatch(target)) or int(parts["port"]) >= 2**16:
            raise SiaugError("--send takes AE@host:port, tls:AE@host:port, or a DICOMweb address.")
        if not re.fullmatch(TITLE, own_title := os.environ.get("SIAUG_AE_TITLE", "SIAUG")):
            raise SiaugError("SIAUG_AE_TITLE must have 1 to 16 ASCII characters, and no backslash.")
        self.name, self._parts = target.removeprefix("tls:"), parts
        self._entity = entity = AE(own_title)
        entity.connection_timeout = entity.acse_timeout = entity.dimse_timeout = timeout
        for sop_class in (REPORT_CLASS, CAPTURE_CLASS):
            entity.add_requested_context(sop_class, [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian])
        self._association: Association | None = None

    def store(self, file_name: str, content: bytes) -> None:
        for _ in range(2):  # a server may hang up after some number of objects
            association = self._associated()
            try:
                status = association.send_c_store(dcmread(io.BytesIO(content))).get("Status")
            except ValueError:
                raise Refused("it does not accept this class of object") from None
            except RuntimeError:  # it hung up just now
                status = None
            if status is None:
                association.abort()
            elif status == DUPLICATE or code_to_category(status) in ("Success", "Warning"):
                return
            else:
                raise Refused(f"it answered with status 0x{status:04X}")
        self._associated()  # raises if the trouble is not with this object alone
        raise Refused("it hung up, or did not answer in time")

    def _associated(self) -> Association:
        if not (self._association and self._association.is_established):
            host, port, title = (
                self._parts["host"].strip("[]"),
                int(self._parts["port"]),
                self._parts["title"],
            )
            tls = (ssl.create_default_context(), host) if self._parts["tls"] else None
            # `is_rejected` misses a peer that rejects and hangs up before pynetdicom starts to wait.
            received: set[type] = set()
            handlers = [*PROMPT, (evt.EVT_PDU_RECV, lambda event: received.add(type(event.pdu)))]
            self._association = self._entity.associate(
                host, port, ae_title=title, tls_args=tls, evt_handlers=handlers
            )
            if A_ASSOCIATE_RJ in received:
                raise OSError(f"it rejects calls from {self._entity.ae_title}, which SIAUG_AE_TITLE sets")
        if self._association.rejected_contexts and not self._association.accepted_contexts:
            raise OSError("it accepts neither structured reports nor secondary captures")
        if not self._association.is_established:
            raise OSError(
                "it does not answer" + ", or its certificate is not trusted" * bool(self._parts["tls"])
            )
        return self._association

    def close(self) -> None:
        if self._association:
            self._association.release()
