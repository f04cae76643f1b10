import os
import signal
import subprocess
import sys
import time

import pytest
from fake import PATIENCE, Replica

import zklock
from zklock import _clock, _renewer
from zklock._acquisition import Acquisition
from zklock.testing import FakeService

# The renewer then notices a jump of the clock sooner.
_clock.CHECK_EVERY = 0.02


@pytest.fixture(autouse=True)
def no_variables(monkeypatch):
    for name in list(os.environ):
        if name.startswith("ZKLOCK_") or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


@pytest.fixture(autouse=True)
def no_leases_left_over():
    """A lease must not be renewed on a later test's replica, which may have the same port."""
    yield
    for schedule in _renewer.of_this_process()._schedules.copy():
        for keeper in schedule.live():
            keeper.end("released")


@pytest.fixture(autouse=True)
def one_scan_at_a_time(monkeypatch):
    """After a stall two threads would scan at once, and could send a renewal twice."""
    monkeypatch.setattr(_renewer, "_MAX_WAIT_FOR_TURN", 4 * PATIENCE)


def serve():
    with Replica() as server:
        yield server
        server.shutdown()


replica = pytest.fixture(serve, name="replica")
second = pytest.fixture(serve, name="second")


@pytest.fixture
def locks(replica):
    with zklock.Client(replica.url, attempt_timeout=PATIENCE, retry_for=PATIENCE) as client:
        yield client


@pytest.fixture
def pair(replica, second):
    with zklock.Client([replica.url, second.url], attempt_timeout=PATIENCE, retry_for=PATIENCE) as client:
        yield client


@pytest.fixture
def service(monkeypatch):
    """Return a double whose clock moves only by jumps, so that no stall of the machine ends a lease."""
    moment = _clock.now()
    monkeypatch.setattr(_clock, "now", lambda: moment)
    return FakeService()


@pytest.fixture
def suspend(monkeypatch):
    """Return a function that moves the clock on while timers stand still, as system suspend does."""

    def jump(seconds):
        earlier = _clock.now
        monkeypatch.setattr(_clock, "now", lambda: earlier() + seconds)

    return jump


@pytest.fixture
def ctrl_c_at_the_grant(monkeypatch):
    """Interrupt each call just as its grant has arrived."""
    pursue = Acquisition.pursue

    def interrupted(acquisition):
        yield from pursue(acquisition)
        raise KeyboardInterrupt

    monkeypatch.setattr(Acquisition, "pursue", interrupted)


@pytest.fixture
def run_program(replica):
    """Return a function that runs a program on the replica. It must end well, and its output is returned."""

    def run(source):
        command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", source]
        variables = {**os.environ, "ZKLOCK_URL": replica.url}
        ended = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=4 * PATIENCE)
        assert (ended.returncode, ended.stderr) == (0, "")
        return ended.stdout

    return run


@pytest.fixture
def eventually():
    def wait(condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline, "gave up waiting"
            time.sleep(0.01)

    return wait


@pytest.fixture(autouse=True)
def ctrl_c_interrupts():
    """A test run that was started in the background inherits SIGINT as ignored."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)
