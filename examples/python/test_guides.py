"""Runs the programs of this folder as several hosts would, on the replica at ZKLOCK_URL."""

import os
import signal
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import pytest
import zklock

PATIENCE = 180

# These make 03:00 come every second. Celery's broker is in memory, so its beat has to be
# a thread. With a folder as the broker, a worker may read a half-written message and exit.
CELERY = """
from celery import beat, signals
from celery_beat import app
app.conf.beat_schedule["nightly"]["schedule"] = 1
app.conf.update(broker_url="memory://", worker_enable_remote_control=False, worker_redirect_stdouts=False)
signals.worker_ready.connect(lambda **_: beat.EmbeddedService(app, thread=True).start(), weak=False)
app.worker_main(["worker", "--concurrency=1"])
"""
APSCHEDULER = """
from with_apscheduler import scheduler
scheduler.reschedule_job("nightly", trigger="interval", seconds=1)
scheduler.start()
"""


class Host:
    """A Python program, in a folder and a process group of its own."""

    def __init__(self, folder: Path, arguments: tuple[str, ...]) -> None:
        folder.mkdir()
        self.log = folder / "log"
        variables = {**os.environ, "PYTHONPATH": str(Path(__file__).parent), "PYTHONDONTWRITEBYTECODE": "1"}
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [sys.executable, *arguments],
                cwd=folder,
                env=variables,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def said(self, words: str) -> int:
        assert self.process.poll() is None, self.log.read_text()
        return self.log.read_text().count(words)

    def kill(self) -> None:
        if self.process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()


Start = Callable[..., Host]


@pytest.fixture
def start(tmp_path: Path) -> Iterator[Start]:
    hosts: list[Host] = []

    def start_host(*arguments: str) -> Host:
        hosts.append(Host(tmp_path / str(len(hosts)), arguments))
        return hosts[-1]

    yield start_host
    for host in hosts:
        host.kill()
        print(host.log.read_text())


def wait_until(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.2)


@pytest.mark.parametrize("scheduler", [CELERY, APSCHEDULER], ids=["celery", "apscheduler"])
def test_a_scheduled_job_runs_once(start: Start, scheduler: str) -> None:
    locks = zklock.Client()
    for holder in locks.inspect("nightly-report").holders:
        locks.release("nightly-report", holder.token)

    hosts = [start("-c", scheduler) for _ in range(2)]
    wait_until(lambda: any(holder.finished for holder in locks.inspect("nightly-report").holders))
    skips = {host: host.said("skipped the report") for host in hosts}
    wait_until(lambda: all(host.said("skipped the report") > skips[host] for host in hosts))
    assert sum(host.said("sent the report") for host in hosts) == 1


def test_workers_share_the_partitions_and_take_over_from_one_that_dies(start: Start) -> None:
    locks = zklock.Client()

    def shares() -> list[int]:
        owners = (holder.owner for state in locks.list("orders/partition/") for holder in state.holders)
        return sorted(Counter(owners).values())

    first = start("-m", "partitions", "orders", "60")
    wait_until(lambda: shares() == [60])
    for _ in range(2):
        start("-m", "partitions", "orders", "60")
    wait_until(lambda: shares() == [20, 20, 20])
    first.kill()
    wait_until(lambda: shares() == [30, 30])
