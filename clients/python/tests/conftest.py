import os
import signal
import time

import pytest
from fake import PATIENCE, Replica

import zklock
from zklock import _clock


@pytest.fixture(autouse=True)
def no_variables(monkeypatch):
    for name in list(os.environ):
        if name.startswith("ZKLOCK_") or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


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
def suspend(monkeypatch):
    """Return a function that moves the clock on while timers stand still, as system suspend does."""

    def jump(seconds):
        earlier = _clock.now
        monkeypatch.setattr(_clock, "now", lambda: earlier() + seconds)

    return jump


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
