"""One request and its answer, on a stream. This does no I/O."""

from collections.abc import Generator
from typing import NamedTuple, Protocol, TypeVar

import h11

T = TypeVar("T")

# A dialogue yields bytes to send, if it has any. It then gets the next bytes that arrive, or b"" at the end.
Dialogue = Generator[bytes, bytes, T]

# This has room for a page of locks that each show 100 holders.
_MAX_ANSWER_BYTES = 64 << 20


class WireError(Exception):
    """The other side did not answer as a replica or a proxy does."""


class Stream(Protocol):
    def write(self, data: bytes) -> None: ...

    def read(self) -> Dialogue[bytes]: ...


class Reply(NamedTuple):
    head: h11.Response
    body: bytes
    is_reusable: bool
    """Whether the stream can take another request."""


def ask(stream: Stream, request: h11.Request, body: bytes = b"") -> Dialogue[Reply]:
    http = h11.Connection(h11.CLIENT)
    stream.write(http.send(request) + body)
    head: h11.Response | None = None
    content = bytearray()
    received = 0
    while http.their_state in (h11.SEND_RESPONSE, h11.SEND_BODY):
        try:
            event = http.next_event()
        except h11.RemoteProtocolError as error:
            if not received:
                raise WireError("the connection was closed without an answer") from None
            raise WireError("the answer is cut short, or is not HTTP") from error
        if isinstance(event, h11.Response):
            head = event
        elif isinstance(event, h11.Data):
            content += event.data
        elif event is h11.NEED_DATA:
            data = yield from stream.read()
            received += len(data)
            if received > _MAX_ANSWER_BYTES:
                raise WireError("the answer is too long to be zklock's")
            http.receive_data(data)
    assert head  # Only an answer ends those states.
    return Reply(head, bytes(content), http.their_state is h11.DONE and http.trailing_data == (b"", False))
