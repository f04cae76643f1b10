"""What is said on one connection: HTTP/1.1, TLS and a proxy's tunnel. This does no I/O."""

import json
import ssl
from collections.abc import Generator
from contextlib import suppress
from typing import TypeVar

import h11

from ._addresses import Address
from ._plans import Answer, Request
from ._proxies import Proxy
from ._settings import Settings

T = TypeVar("T")

# A dialogue yields bytes to send, if it has any. It then gets the next bytes that arrive, or b"" at the end.
Dialogue = Generator[bytes, bytes, T]

READ_SIZE = 128 << 10
# This has room for a page of locks that each show 100 holders.
_MAX_ANSWER_BYTES = 64 << 20


class WireError(Exception):
    """The other side did not answer as a replica or a proxy does."""


class Wire:
    """The state of one connection to a replica."""

    def __init__(self, replica: Address, proxy: Proxy | None, settings: Settings) -> None:
        self._replica = replica
        self._proxy = proxy
        self._settings = settings
        self._stream: _Plain | _Tls = _Plain()
        self._http = h11.Connection(h11.CLIENT)

    @property
    def is_reusable(self) -> bool:
        return self._http.our_state is h11.IDLE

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
        head = yield from self._read_head(self._http)
        body = bytearray()
        while isinstance(event := (yield from self._read_event(self._http)), h11.Data):
            body += event.data
            if len(body) > _MAX_ANSWER_BYTES:
                raise WireError("the answer is too long to be zklock's")
        if self._http.our_state is self._http.their_state is h11.DONE and not self._http.trailing_data[0]:
            self._http.start_next_cycle()
        retry_after = dict(head.headers).get(b"retry-after", b"").decode("latin-1")
        return Answer(head.status_code, bytes(body), sent, retry_after)

    def _start_tls(self, peer: Address) -> Dialogue[None]:
        self._stream = _Tls(self._stream, self._settings.tls, peer.host)
        yield from self._stream.shake_hands()

    def _start_tunnel(self, proxy: Proxy) -> Dialogue[None]:
        http = h11.Connection(h11.CLIENT)
        target = self._replica.host_and_port
        head = h11.Request(method="CONNECT", target=target, headers=[("Host", target), *proxy.headers])
        self._stream.write(http.send(head) + http.send(h11.EndOfMessage()))
        status = (yield from self._read_head(http)).status_code
        if status // 100 != 2:
            raise WireError(f"the proxy answered HTTP {status}")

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
        message = self._http.send(h11.Request(method=request.method, target=target, headers=headers))
        if body:
            message += self._http.send(h11.Data(body))
        return message + self._http.send(h11.EndOfMessage())

    def _read_head(self, http: h11.Connection) -> Dialogue[h11.Response]:
        for _ in range(10):  # An informational response may come first.
            if isinstance(event := (yield from self._read_event(http)), h11.Response):
                return event
        raise WireError("the answer is not zklock's")

    def _read_event(self, http: h11.Connection) -> Dialogue[object]:
        try:
            while (event := http.next_event()) is h11.NEED_DATA:
                data = yield from self._stream.read()
                if not data and http.their_state is h11.SEND_RESPONSE:
                    raise WireError("the connection was closed without an answer")
                http.receive_data(data)
        except h11.RemoteProtocolError as error:
            raise WireError(f"the answer is cut short, or is not HTTP: {error}") from None
        return event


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
