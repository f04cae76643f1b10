"""Reading an answer, however it is framed and however it is split on its way."""

import itertools
from types import SimpleNamespace

import h11
import pytest

from zklock._http import WireError, ask

OK = b"HTTP/1.1 200 OK\r\n"
CHUNKED = OK + b"Transfer-Encoding: Chunked\r\n\r\n"


def read(pieces):
    """Return the status, the body, and whether the connection may be used again."""

    def receive():
        return (yield b"")

    stream = SimpleNamespace(write=lambda data: None, read=receive)
    dialogue = ask(stream, h11.Request(method="GET", target="/", headers=[("Host", "a")]))
    next(dialogue)
    try:
        for piece in itertools.chain(pieces, [b""]):
            dialogue.send(piece)
    except StopIteration as end:
        return end.value.head.status_code, end.value.body, end.value.is_reusable
    pytest.fail("the reader read on after the end")


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (OK + b"content-LENGTH:2 \r\n\r\nab", (200, b"ab", True)),
        (OK + b"Content-Length: 0\r\n\r\n", (200, b"", True)),
        (b"HTTP/1.1 204\r\n\r\n", (204, b"", True)),
        (b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 204 No Content\r\nA: b\r\n\r\n", (204, b"", True)),
        (CHUNKED + b"2\r\n\r\n\r\nA;x=y\r\n0123456789\r\n0\r\nA: b\r\n\r\n", (200, b"\r\n0123456789", True)),
        (OK + b"Connection: Close\r\nContent-Length: 1\r\n\r\na", (200, b"a", False)),
        (b"HTTP/1.0 200 OK\r\nContent-Length: 1\r\n\r\na", (200, b"a", False)),
        (OK + b"\r\nto the end", (200, b"to the end", False)),
    ],
)
def test_an_answer_is_read_whole_or_byte_by_byte_but_not_in_part(answer, expected):
    assert read([answer]) == read(bytes([byte]) for byte in answer) == expected
    for length in range(1, len(answer.removesuffix(b"to the end"))):
        with pytest.raises(WireError, match="cut short"):
            read([answer[:length]])


def test_a_connection_with_bytes_after_the_answer_is_not_used_again():
    assert read([OK + b"Content-Length: 1\r\n\r\nab"]) == (200, b"a", False)


@pytest.mark.parametrize(
    "answer",
    [
        b"HTTP/2 200\r\n\r\n",
        OK + b"Content-Length: -1\r\n\r\n",
        OK + b"Content-Length: 1\r\nContent-Length: 2\r\n\r\nab",
        CHUNKED + b"-1\r\n\r\n0\r\n\r\n",
        CHUNKED + b"1\r\nab\r\n0\r\n\r\n",
    ],
)
def test_a_malformed_answer_is_refused(answer):
    with pytest.raises(WireError, match="not HTTP"):
        read([answer])


@pytest.mark.parametrize(("start", "complaint"), [(OK, "not HTTP"), (OK + b"\r\n", "too long")])
def test_an_endless_answer_is_refused(start, complaint):
    with pytest.raises(WireError, match=complaint):
        read(itertools.chain([start], itertools.repeat(b"a" * (1 << 20))))
