"""Who is on the other end, and how to reach them."""

import logging
import re
import ssl
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from pynetdicom import AE, _config
from pynetdicom.association import Association

from scinti.core.errors import InputError

TIMEOUT_S = 60.0
CONNECTION_TIMEOUT_S = 10.0
log = logging.getLogger("scinti.pacs")

# pynetdicom's own log quotes queries, names and UIDs.
_config.LOG_HANDLER_LEVEL = "none"
logging.getLogger("pynetdicom").propagate = False


@dataclass(frozen=True)
class Tls:
    """Our certificate with its key, and the authorities that a peer's certificate must come from."""

    certificate: Path | None = None
    key: Path | None = None
    authorities: Path | None = None

    def context(self, *, serving: bool) -> ssl.SSLContext | None:
        if not (self.certificate or self.key or self.authorities):
            return None
        if (serving or self.key) and not self.certificate:
            raise InputError("TLS needs our own certificate here; give --tls-cert")
        purpose = ssl.Purpose.CLIENT_AUTH if serving else ssl.Purpose.SERVER_AUTH
        context = ssl.create_default_context(purpose, cafile=self.authorities)
        if self.certificate:
            context.load_cert_chain(self.certificate, self.key)
        if self.authorities:
            context.verify_mode = ssl.CERT_REQUIRED
        return context


@dataclass(frozen=True)
class Peer:
    title: str
    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> Self:
        found = re.fullmatch(r"(.+)@\[?([^@\s\]]+)\]?:(\d{1,5})", text)
        if not found or not 0 < int(found[3]) < 65536:
            raise InputError(f"{text!r} is no DICOM address; write it as AET@HOST:PORT")
        return cls(checked_title(found[1]), found[2], int(found[3]))

    def __str__(self) -> str:
        return f"{self.title}@{self.host}:{self.port}"


@dataclass(frozen=True)
class Link:
    """Our own end of every connection."""

    title: str
    tls: Tls = Tls()
    timeout_s: float = TIMEOUT_S

    def entity(self) -> AE:
        own = AE(checked_title(self.title))
        own.acse_timeout = own.dimse_timeout = own.network_timeout = self.timeout_s
        own.connection_timeout = min(CONNECTION_TIMEOUT_S, self.timeout_s)
        return own

    def associate(self, entity: AE, peer: Peer, **options: Any) -> Association | None:
        """None if the host's name cannot be looked up. Otherwise the association tells whether it is established."""
        context = self.tls.context(serving=False)
        try:
            return entity.associate(
                peer.host, peer.port, ae_title=peer.title, tls_args=(context, peer.host) if context else None, **options
            )
        except OSError:
            return None


def why_not_established(association: Association | None) -> str:
    if not association:
        return "the peer's host name is unknown"
    if association.is_rejected:
        return f"the peer rejects the call ({association.acceptor.primitive.reason_str})"  # type: ignore[union-attr]
    return "the peer does not answer, or TLS failed"


def checked_title(title: str) -> str:
    if not re.fullmatch(r"[ -\[\]-~]{1,16}", title) or not title.strip():
        raise InputError(f"{title!r} is no AE title; use up to 16 plain characters")
    return title.strip()
