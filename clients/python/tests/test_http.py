"""Reading an answer, however it is framed and however it is split on its way."""

import itertools

import pytest

from zklock._http import AnswerReader, WireError

OK = b"HTTP/1.1 200 OK\r\n"
CHUNKED = OK + b"Transfer-Encoding: Chunked\r\n\r\n"


def read(pieces):
    """Return the status, the body, and whether the connection may be used again."""

    def receive():
        return (yield b"")

    def answer():
        reader = AnswerReader(receive)
        head = yield from reader.head()
        body = yield from reader.body(head)
        return head.status, body, head.keeps_alive and reader.is_at_a_clean_end

    dialogue = answer()
    next(dialogue)
    try:
        for piece in itertools.chain(pieces, [b""]):
            dialogue.send(piece)
    except StopIteration as end:
        return end.value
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
    with pytest.raises(WireError, match=r"^the answer is not HTTP"):
        read([answer])


@pytest.mark.parametrize(("start", "complaint"), [(OK, "not HTTP"), (OK + b"\r\n", "too long")])
def test_an_endless_answer_is_refused(start, complaint):
    with pytest.raises(WireError, match=complaint):
        read(itertools.chain([start], itertools.repeat(b"a" * (1 << 20))))
