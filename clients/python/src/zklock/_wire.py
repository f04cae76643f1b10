"""What is said on one connection: requests, TLS and a proxy's tunnel. This does no I/O."""

import json
import ssl
from contextlib import suppress

import h11

from ._addresses import Address
from ._http import Dialogue, Stream, WireError, ask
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
        self._stream: Stream = _Plain()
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
        head, body, self.is_reusable = yield from ask(self._stream, *self._encode(request))
        retry_after = dict(head.headers).get(b"retry-after", b"")
        return Answer(head.status_code, body, sent, retry_after.decode("latin-1"))

    def _start_tls(self, peer: Address) -> Dialogue[None]:
        self._stream = tls = _Tls(self._stream, self._settings.tls, peer.host)
        yield from tls.shake_hands()

    def _start_tunnel(self, proxy: Proxy) -> Dialogue[None]:
        target = self._replica.host_and_port
        request = h11.Request(method="CONNECT", target=target, headers=[("Host", target), *proxy.headers])
        status = (yield from ask(self._stream, request)).head.status_code
        if status // 100 != 2:
            raise WireError(f"the proxy answered HTTP {status}")

    def _encode(self, request: Request) -> tuple[h11.Request, bytes]:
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
        return h11.Request(method=request.method, target=target, headers=headers), body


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

    def __init__(self, below: Stream, context: ssl.SSLContext, host: str) -> None:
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
