#!/usr/bin/env python3
"""Runs a command under a zklock lock, with the standard library alone, on Unix:

    ZKLOCK_URL=http://127.0.0.1:8080 TTL=10 WAIT=30 with_lock.py NAME COMMAND...

The command finds its fencing token in ZKLOCK_TOKEN. The exit status is the
command's, or 75 if the lock stayed busy, 76 if the lease was lost, 69 if
zklock gave no answer, and 64 if it refused the request.
"""

import contextlib
import http.client
import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
import urllib.error
import urllib.parse
import urllib.request
import uuid

USAGE, UNREACHABLE, BUSY, LOST = 64, 69, 75, 76

# The rest of a lease is kept back, for clocks that drift and for the time that
# stopping the work takes.
USABLE = 0.8


class Failure(Exception):
    def __init__(self, status: int, message: str):
        super().__init__(message)
        self.status = status


def say(message: str) -> None:
    print(f"with-lock: {message}", file=sys.stderr, flush=True)


def call(method: str, url: str, timeout: float, body: dict, key: str = "") -> tuple[int, bytes]:
    """Returns the status and the body. The status is 0 if no answer came."""
    request = urllib.request.Request(url, json.dumps(body).encode(), method=method)
    request.add_header("Content-Type", "application/json")
    if key:
        request.add_header("Idempotency-Key", key)
    try:
        try:
            response = urllib.request.urlopen(request, timeout=timeout)
        except urllib.error.HTTPError as refusal:
            response = refusal
        with response:
            return response.status, response.read()
    except (OSError, http.client.HTTPException):
        return 0, b""


class Lease:
    """A held lock. Call check() between the steps of the work."""

    def __init__(self, url: str, sent: float, grant: dict):
        self.url = url
        self.token: int = grant["token"]
        self._ttl: float = grant["ttl_seconds"]
        self._gone = False
        self._released = threading.Event()
        self._restart(sent, grant)
        # A thread, so that a renewal that hangs cannot delay check().
        threading.Thread(target=self._keep_renewing, daemon=True).start()

    def _restart(self, sent: float, answer: dict) -> None:
        began = sent + answer["waited_seconds"]  # from the sending, never from the answer
        self.deadline = began + self._ttl * USABLE
        self._renew_at = began + answer["renew_after_seconds"]

    def _keep_renewing(self) -> None:
        while not self._released.wait(self._renew_at - time.monotonic()):
            sent = time.monotonic()
            status, body = call("POST", self.url, self._ttl * 0.3, {"token": self.token})
            self._gone = status == 410
            if self._gone or time.monotonic() >= self.deadline:  # a late 200 does not count
                return
            if status == 200:
                self._restart(sent, json.loads(body))
            else:
                self._renew_at = time.monotonic() + self._ttl * 0.1

    def check(self) -> None:
        if self._gone:
            raise Failure(LOST, "lease lost: the token no longer holds the lock")
        if time.monotonic() >= self.deadline:
            raise Failure(LOST, "lease lost: no renewal was answered in time")

    def release(self) -> None:
        self._released.set()
        status, _ = call("DELETE", f"{self.url}?token={self.token}", 5, {})
        if status not in (204, 410):
            say(f"could not release token {self.token}; it will expire")


def acquire(base: str, name: str, ttl: int, wait: int) -> Lease:
    url = f"{base.rstrip('/')}/locks/{urllib.parse.quote(name, safe='')}"
    owner = f"{socket.gethostname()}:{os.getpid()}"
    give_up = time.monotonic() + wait
    # Retries keep the key, so that a grant whose answer was lost is found again.
    key, first = str(uuid.uuid4()), time.monotonic()
    while (sent := time.monotonic()) < give_up + 5:
        left = round(max(give_up - sent, 0), 3)
        terms = {"owner": owner, "ttl_seconds": ttl, "wait_seconds": left}
        status, body = call("PUT", url, left + 10, terms, key)
        if status == 200:
            grant = json.loads(body)
            lease = Lease(url, sent, grant)
            # A replay is a renewal, and counts only within a TTL of the first attempt.
            if time.monotonic() < (first + ttl * USABLE if grant["replayed"] else lease.deadline):
                return lease
            say(f"token {lease.token} came too late to trust")
            lease.release()
            key, first = str(uuid.uuid4()), time.monotonic()
        elif status == 409:
            raise Failure(BUSY, "the lock is busy")
        elif status in (0, 429) or status >= 500:
            time.sleep(1)
        else:
            raise Failure(USAGE, f"zklock answered {status}: {body.decode(errors='replace')}")
    raise Failure(UNREACHABLE, f"no usable answer from {base}; is zklock running there?")


def run(lease: Lease, command: list[str]) -> int:
    """Runs the command, and kills it and its children if the lease is lost."""
    env = {**os.environ, "ZKLOCK_TOKEN": str(lease.token)}
    # Signals are only noted. One that raised inside Popen would leave the work running.
    signals: list[int] = []
    for number in signal.SIGHUP, signal.SIGINT, signal.SIGTERM:
        signal.signal(number, lambda received, _: signals.append(received))
    try:
        work = subprocess.Popen(command, env=env, stdin=subprocess.DEVNULL, start_new_session=True)
    except OSError as error:
        raise Failure(127, f"cannot run {command[0]}: {error.strerror}") from error
    try:
        while not signals:
            status = work.poll()
            lease.check()
            if status is not None:
                return status if status >= 0 else 128 - status
            time.sleep(0.05)
        return 128 + signals[0]
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(work.pid, signal.SIGKILL)
        work.wait()


def main(args: list[str]) -> int:
    ttl, wait = os.environ.get("TTL", "10"), os.environ.get("WAIT", "30")
    if len(args) < 2:
        raise Failure(USAGE, "usage: with_lock.py NAME COMMAND...")
    if not (ttl.isdecimal() and wait.isdecimal()):
        raise Failure(USAGE, "TTL and WAIT must be whole seconds")
    base = os.environ.get("ZKLOCK_URL", "http://127.0.0.1:8080")
    if not base.startswith(("http://", "https://")):
        raise Failure(USAGE, "ZKLOCK_URL must begin with http:// or https://")
    lease = acquire(base, args[0], int(ttl), int(wait))
    try:
        say(f"acquired token {lease.token}")
        return run(lease, args[1:])
    finally:
        lease.release()  # only now: the work is dead


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # no traceback for Ctrl-C while waiting
    try:
        sys.exit(main(sys.argv[1:]))
    except Failure as failure:
        say(str(failure))
        sys.exit(failure.status)
