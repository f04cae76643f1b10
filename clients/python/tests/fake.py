"""A scripted replica on loopback. It has no lock logic: unless told otherwise, it says yes."""

import asyncio
import functools
import json
import threading
from collections import defaultdict, deque
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

# This bounds every wait for something that must happen.
PATIENCE = 30
# Leases are so long that only a jump of the clock brings a renewal or a deadline.
TTL = 1000
# This token does not survive a trip through a float.
TOKEN = 2**53 + 1

SILENT = "silent"
CUT = "cut"


def on_a_loop(test):
    @functools.wraps(test)
    def run(**fixtures):
        asyncio.run(test(**fixtures))

    return run


def grant(**fields):
    moment = "2026-03-01T12:00:00.000Z"
    ttl = fields.get("ttl_seconds", TTL)
    return 200, {
        "name": "x",
        "token": TOKEN,
        "mode": "exclusive",
        "owner": "ann",
        "metadata": {},
        "principal": "",
        "ttl_seconds": ttl,
        "acquired_at": moment,
        "renewed_at": moment,
        "expires_at": moment,
        "renew_after_seconds": ttl * 0.3,
        "waited_seconds": 0,
        "replayed": False,
        "added_in_a_later_version": {"a": [1]},
        **fields,
    }


def state(version="1"):
    empty = {"holders": [], "holder_count": 0, "waiters": [], "waiter_count": 0}
    return 200, {"name": "x", "state": "free", "version": version, "added_in_a_later_version": 1, **empty}


RENEWED = {"status": 200, "ttl_seconds": TTL, "renew_after_seconds": TTL * 0.3}


def renew_all(request):
    return (
        (200, {"results": [RENEWED] * len(request.body["leases"])}) if "leases" in request.body else grant()
    )


def problem(status, code, detail="no", **fields):
    return status, {"status": status, "code": code, "detail": detail, "request_id": "r-1", **fields}


HELD = problem(409, "held", holders=[grant(metadata={"reason": "freeze"})[1]])
DEAD = {
    "token": 5,
    "mode": "exclusive",
    "owner": "dan",
    "principal": "ci",
    "reason": "",
    "acquired_at": "2026-03-01T11:00:00.000Z",
    "end": "expired",
}
BLOCKED = problem(409, "blocked", holders=[], blocked_by=DEAD)
GONE = problem(410, "not_holder")
REVOKED = problem(410, "not_holder", revoked=True)
UNAVAILABLE = problem(503, "unavailable")


@dataclass
class Seen:
    method: str
    target: str
    headers: object
    body: dict
    port: int

    @property
    def key(self):
        return self.headers["Idempotency-Key"]

    @property
    def tokens(self):
        """The tokens that a renewal of one or many leases names."""
        return [lease["token"] for lease in self.body.get("leases", [self.body])]

    @property
    def query(self):
        """The parameters in the target, but for the token."""
        return {key: value for key, value in parse_qsl(urlsplit(self.target).query) if key != "token"}


class Replica(ThreadingHTTPServer):
    """An answer is (status, body), (status, body, headers), SILENT, CUT, or a function that returns one."""

    request_queue_size = 512

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.usually = {"PUT": grant(), "POST": renew_all, "DELETE": (204, None), "GET": state()}
        self._scripts = defaultdict(deque)
        self._requests = []
        self._arrival = threading.Condition()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def script(self, method, *answers):
        self._scripts[method].extend(answers)

    def seen(self, method):
        with self._arrival:
            return [request for request in self._requests if request.method == method]

    def expect(self, method, count=1):
        with self._arrival:
            arrived = self._arrival.wait_for(lambda: len(self.seen(method)) >= count, PATIENCE)
        assert arrived, f"got {len(self.seen(method))} of {count} {method} requests"
        return self.seen(method)

    def answer(self, request):
        with self._arrival:
            script = self._scripts[request.method]
            answer = script.popleft() if script else self.usually[request.method]
            self._requests.append(request)
            self._arrival.notify_all()
        return answer(request) if callable(answer) else answer

    def handle_error(self, request, address):
        """Clients hang up on purpose."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1  # A short answer goes out in one piece, as a replica's does.

    def respond(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        answer = self.server.answer(Seen(self.command, self.path, self.headers, body, self.client_address[1]))
        if answer in (SILENT, CUT):
            self.close_connection = True
            if answer == SILENT:
                self.rfile.read(1)  # This returns when the client hangs up.
            return
        status, content, *headers = answer
        payload = b"" if content is None else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(payload), **dict(*headers)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(payload)

    do_GET = do_PUT = do_POST = do_DELETE = do_CONNECT = respond

    def log_message(self, *arguments):
        pass
