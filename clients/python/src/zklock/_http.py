"""The little of HTTP/1.1 that the client needs. This does no I/O.

The libraries that can be used without their own sockets take longer than all the rest of a hold.
"""

import re
from collections.abc import Callable, Generator, Iterable
from typing import NamedTuple, TypeVar

T = TypeVar("T")

# A dialogue yields bytes to send, if it has any. It then gets the next bytes that arrive, or b"" at the end.
Dialogue = Generator[bytes, bytes, T]

_MAX_HEAD_BYTES = 64 << 10
# This has room for a page of locks that each show 100 holders.
_MAX_ANSWER_BYTES = 64 << 20
_STATUS_LINE = re.compile(rb"HTTP/1\.([01]) ([1-5]\d\d)(?: .*)?")
_CHUNK_LINE = re.compile(rb"([0-9a-fA-F]{1,16})[ \t]*(?:;.*)?")
_LENGTH = re.compile(rb"\d{1,18}")


class WireError(Exception):
    """The other side did not answer as a replica or a proxy does."""


class Head(NamedTuple):
    status: int
    headers: dict[bytes, bytes]
    """The names are in lower case."""
    keeps_alive: bool


def encode(method: str, target: str, headers: Iterable[tuple[str, str]], body: bytes = b"") -> bytes:
    """The caller has checked or escaped the target and the headers, so they are printable ASCII."""
    lines = "".join([f"{name}: {value}\r\n" for name, value in headers])
    return f"{method} {target} HTTP/1.1\r\n{lines}\r\n".encode("ascii") + body


class AnswerReader:
    """Reads one answer from a stream."""

    def __init__(self, read: Callable[[], Dialogue[bytes]]) -> None:
        self._read = read
        self._buffer = bytearray()
        self._received = 0
        self._has_ended = False

    @property
    def is_at_a_clean_end(self) -> bool:
        """Whether the stream is open, and nothing came after the answer."""
        return not self._buffer and not self._has_ended

    def head(self) -> Dialogue[Head]:
        while True:
            status_line, *lines = (yield from self._until(b"\r\n\r\n")).split(b"\r\n")
            if not (match := _STATUS_LINE.fullmatch(status_line)):
                raise WireError("the answer is not HTTP")
            if int(match[2]) >= 200:  # Informational answers may come first.
                break
        headers: dict[bytes, bytes] = {}
        for line in lines:
            name, _, value = line.partition(b":")
            name = name.lower()
            headers[name] = headers[name] + b"," + value if name in headers else value.strip()
        keeps_alive = match[1] == b"1" and b"close" not in headers.get(b"connection", b"").lower()
        return Head(int(match[2]), headers, keeps_alive)

    def body(self, head: Head) -> Dialogue[bytes]:
        if head.status in (204, 304):
            return b""
        if head.headers.get(b"transfer-encoding", b"").lower().endswith(b"chunked"):
            return (yield from self._chunks())
        if length := head.headers.get(b"content-length"):
            if not _LENGTH.fullmatch(length):
                raise WireError("the answer is not HTTP: its Content-Length is no number")
            return (yield from self._exactly(int(length)))
        while not self._has_ended:
            yield from self._receive()
        return bytes(self._buffer)

    def _chunks(self) -> Dialogue[bytes]:
        body = bytearray()
        while match := _CHUNK_LINE.fullmatch((yield from self._until(b"\r\n"))):
            size = int(match[1], 16)
            if not size:
                while (yield from self._until(b"\r\n")):
                    pass  # This is a trailer.
                return bytes(body)
            body += yield from self._exactly(size)
            if (yield from self._exactly(2)) != b"\r\n":
                break
        raise WireError("the answer is not HTTP: a chunk is malformed")

    def _until(self, end: bytes) -> Dialogue[bytes]:
        while (length := self._buffer.find(end)) < 0:
            if len(self._buffer) > _MAX_HEAD_BYTES:
                raise WireError("the answer is not HTTP")
            yield from self._receive()
        data = bytes(self._buffer[:length])
        del self._buffer[: length + len(end)]
        return data

    def _exactly(self, length: int) -> Dialogue[bytes]:
        while len(self._buffer) < length:
            yield from self._receive()
        data = bytes(self._buffer[:length])
        del self._buffer[:length]
        return data

    def _receive(self) -> Dialogue[None]:
        if self._has_ended and self._received:
            raise WireError("the answer is cut short, or is not HTTP")
        if self._has_ended:
            raise WireError("the connection was closed without an answer")
        data = yield from self._read()
        self._has_ended = not data
        self._buffer += data
        self._received += len(data)
        if self._received > _MAX_ANSWER_BYTES:
            raise WireError("the answer is too long to be zklock's")
