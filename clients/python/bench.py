"""Measure what the client costs, against the replica at ZKLOCK_URL.

It reports the time that the client adds to a job's two bare calls, and what it takes to hold many
leases: threads, memory, processor time and requests. The blocking client then holds them beside
threads that compute. The replica must speak plain HTTP and need no key. Memory is read from /proc,
so this runs on Linux only.
"""

import argparse
import asyncio
import json
import os
import secrets
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import zklock
from zklock._http import Dialogue
from zklock._plans import Answer, Request
from zklock._wire import Wire

URL = os.environ.get("ZKLOCK_URL", "http://127.0.0.1:8080").split(",")[0].strip().rstrip("/")
NAME = f"bench-python-{secrets.token_hex(4)}"
WARM_UP_ROUNDS = 20


class Latencies:
    """The times of taking and releasing a lock, with bare calls and with the client, in turn."""

    def __init__(self) -> None:
        self.bare: list[float] = []
        self.client: list[float] = []

    def report(self, flavour: str) -> None:
        bare, client = self.bare[WARM_UP_ROUNDS:], self.client[WARM_UP_ROUNDS:]
        added = statistics.median(ours - theirs for ours, theirs in zip(client, bare, strict=True))
        print(
            f"{flavour}: acquire and release, medians of {len(bare)} rounds: "
            f"bare http.client {statistics.median(bare):.2f} ms, hold() {statistics.median(client):.2f} ms, "
            f"added {added:+.2f} ms for the two requests"
        )


@contextmanager
def timed(milliseconds: list[float]) -> Iterator[None]:
    started = time.perf_counter()
    yield
    milliseconds.append((time.perf_counter() - started) * 1000)


def bare_job(connection: HTTPConnection) -> None:
    """It sends keys as the client does, so that the service does the same work for both."""
    key = {"Idempotency-Key": secrets.token_hex(16)}
    connection.request("PUT", f"/locks/{NAME}?owner=bench", headers=key)
    token = json.load(connection.getresponse())["token"]
    key = {"Idempotency-Key": secrets.token_hex(16)}
    connection.request("DELETE", f"/locks/{NAME}?token={token}", headers=key)
    connection.getresponse().read()


def count_requests() -> list[object]:
    """Return a list that grows by one with each request that a client sends from now on."""
    requests: list[object] = []
    exchange = Wire.exchange

    def counted(wire: Wire, request: Request, sent: float) -> Dialogue[Answer]:
        requests.append(None)
        return exchange(wire, request, sent)

    Wire.exchange = counted  # type: ignore[method-assign, assignment]
    return requests


def threads_and_memory() -> tuple[int, float]:
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(status["Threads"]), int(status["VmRSS"].split()[0]) / 1024


class Footprint:
    """What the process uses from before the leases are taken until they have been held for a while."""

    def __init__(self) -> None:
        self.threads, self.memory = threads_and_memory()

    def start_holding(self) -> None:
        self.requests = count_requests()
        self.started = time.perf_counter()
        self.processor_time = time.process_time()

    def report(self, flavour: str, lost: list[bool]) -> None:
        held_for = time.perf_counter() - self.started
        load = (time.process_time() - self.processor_time) / held_for
        rate = len(self.requests) / held_for
        threads, memory = threads_and_memory()
        print(
            f"{flavour}: {len(lost)} leases held for {held_for:.0f} s, {sum(lost)} lost: "
            f"threads {self.threads} -> {threads}, resident memory {self.memory:.1f} -> {memory:.1f} MiB, "
            f"{load:.1%} of a core, {rate:.1f} requests a second"
        )


def compute(seconds: float) -> None:
    ends = time.monotonic() + seconds
    while time.monotonic() < ends:
        sum(number * number for number in range(1000))


def measure_sync(rounds: int, count: int, hold_for: float, computing: int) -> None:
    latencies = Latencies()
    bare = HTTPConnection(urlsplit(URL).netloc)
    with zklock.Client(URL) as locks:
        for _ in range(WARM_UP_ROUNDS + rounds):
            with timed(latencies.bare):
                bare_job(bare)
            with timed(latencies.client), locks.hold(NAME, owner="bench"):
                pass
        latencies.report("sync")

        footprint = Footprint()
        leases = [locks.acquire(f"{NAME}/{number}") for number in range(count)]
        footprint.start_holding()
        time.sleep(hold_for)
        footprint.report("sync", [lease.lost.is_set() for lease in leases])

        threads = [threading.Thread(target=compute, args=[hold_for]) for _ in range(computing)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        lost = sum(lease.lost.is_set() for lease in leases)
        print(f"sync: beside {computing} threads that compute for {hold_for:.0f} s, {lost} lost")
        for lease in leases:
            lease.release()


async def measure_asyncio(rounds: int, count: int, hold_for: float) -> None:
    latencies = Latencies()
    bare = HTTPConnection(urlsplit(URL).netloc)
    async with zklock.AsyncClient(URL) as locks:
        for _ in range(WARM_UP_ROUNDS + rounds):
            with timed(latencies.bare):
                bare_job(bare)
            with timed(latencies.client):
                async with locks.hold(NAME, owner="bench"):
                    pass
        latencies.report("asyncio")

        footprint = Footprint()
        leases = await asyncio.gather(*(locks.acquire(f"{NAME}/{number}") for number in range(count)))
        footprint.start_holding()
        await asyncio.sleep(hold_for)
        footprint.report("asyncio", [lease.lost.is_set() for lease in leases])
        await asyncio.gather(*(lease.release() for lease in leases))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=500, help="rounds of the latency measurement")
    parser.add_argument("--leases", type=int, default=1000, help="leases to hold, with the default TTL")
    parser.add_argument("--seconds", type=float, default=15, help="how long to hold them")
    parser.add_argument("--computing", type=int, default=8, help="threads that compute meanwhile")
    parser.add_argument("--only", choices=["sync", "asyncio"], help="measure one of the two clients")
    arguments = parser.parse_args()
    if arguments.only == "sync":
        measure_sync(arguments.rounds, arguments.leases, arguments.seconds, arguments.computing)
    elif arguments.only == "asyncio":
        asyncio.run(measure_asyncio(arguments.rounds, arguments.leases, arguments.seconds))
    else:
        # Each gets a process of its own, so that it inherits no threads or memory from the other.
        for flavour in ("sync", "asyncio"):
            subprocess.run([sys.executable, *sys.argv, "--only", flavour], check=True)


if __name__ == "__main__":
    main()
