"""What is said on one connection: requests, TLS and a proxy's tunnel. This does no I/O."""

import json
import ssl
from contextlib import suppress

from . import _http
from ._addresses import Address
from ._http import AnswerReader, Dialogue, WireError
from ._plans import Answer, Request
from ._proxies import Proxy
from ._settings import Settings

READ_SIZE = 128 << 10


class Wire:
    """The state of one connection to a replica."""

    def __init__(self, replica: Address, proxy: Proxy | None, settings: Settings) -> None:
        self._replica = replica
        self._proxy = proxy
        self._settings = settings
        self._stream: _Plain | _Tls = _Plain()
        self.is_reusable = False

    def open(self) -> Dialogue[None]:
        """Get a new connection ready for requests."""
        if self._proxy and self._proxy.address.tls:
            yield from self._start_tls(self._proxy.address)
        if self._proxy and self._replica.tls:
            yield from self._start_tunnel(self._proxy)
        if self._replica.tls:
            yield from self._start_tls(self._replica)

    def exchange(self, request: Request, sent: float) -> Dialogue[Answer]:
        """Send a request, and read its answer. No redirect is followed."""
        self._stream.write(self._encode(request))
        reader = AnswerReader(self._stream.read)
        head = yield from reader.head()
        body = yield from reader.body(head)
        self.is_reusable = head.keeps_alive and reader.is_at_a_clean_end
        return Answer(head.status, body, sent, head.headers.get(b"retry-after", b"").decode("latin-1"))

    def _start_tls(self, peer: Address) -> Dialogue[None]:
        self._stream = _Tls(self._stream, self._settings.tls, peer.host)
        yield from self._stream.shake_hands()

    def _start_tunnel(self, proxy: Proxy) -> Dialogue[None]:
        target = self._replica.host_and_port
        self._stream.write(_http.encode("CONNECT", target, [("Host", target), *proxy.headers]))
        head = yield from AnswerReader(self._stream.read).head()
        if head.status // 100 != 2:
            raise WireError(f"the proxy answered HTTP {head.status}")

    def _encode(self, request: Request) -> bytes:
        target = self._replica.prefix + request.target
        headers = [("Host", self._replica.authority), ("User-Agent", "zklock-python")]
        if self._proxy and not self._replica.tls:
            target = self._replica.url + request.target
            headers += self._proxy.headers
        body = b""
        if request.body is not None:
            body = json.dumps(request.body, ensure_ascii=False, separators=(",", ":")).encode()
            headers += [("Content-Type", "application/json"), ("Content-Length", str(len(body)))]
        if request.idempotency_key:
            headers.append(("Idempotency-Key", request.idempotency_key))
        if self._settings.api_key:
            headers.append(("Authorization", f"Bearer {self._settings.api_key}"))
        return _http.encode(request.method, target, headers, body)


class _Plain:
    """The bytes on the socket. What is written goes out with the next read, in one system call."""

    def __init__(self) -> None:
        self._unsent = b""

    def write(self, data: bytes) -> None:
        self._unsent += data

    def read(self) -> Dialogue[bytes]:
        unsent = self._unsent
        self._unsent = b""
        return (yield unsent)


class _Tls:
    """The bytes inside a TLS session, which runs on another stream."""

    def __init__(self, below: "_Plain | _Tls", context: ssl.SSLContext, host: str) -> None:
        self._below = below
        self._incoming = ssl.MemoryBIO()
        self._outgoing = ssl.MemoryBIO()
        # A name in bytes needs no codec, whose import could fail for want of a descriptor.
        self._session = context.wrap_bio(self._incoming, self._outgoing, server_hostname=host.encode())

    def shake_hands(self) -> Dialogue[None]:
        while True:
            with suppress(ssl.SSLWantReadError):
                return self._session.do_handshake()
            if not (yield from self._receive()):
                raise WireError("the connection was closed during the TLS handshake")

    def write(self, data: bytes) -> None:
        self._session.write(data)

    def read(self) -> Dialogue[bytes]:
        while self._incoming.pending or (yield from self._receive()):
            with suppress(ssl.SSLWantReadError):
                return self._session.read(READ_SIZE)
        return b""

    def _receive(self) -> Dialogue[int]:
        if self._outgoing.pending:
            self._below.write(self._outgoing.read())
        return self._incoming.write((yield from self._below.read()))
