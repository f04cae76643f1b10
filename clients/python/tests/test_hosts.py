"""What a program does to a library: signals, finalisers, exit, process pools, gevent and descriptors."""

import asyncio
import contextlib
import gc
import itertools
import signal
import sys
import threading

import pytest
from fake import PATIENCE, SILENT, TOKEN, TTL, grant, renew_all

import zklock
from zklock import _renewer

REAL_WAIT_FOR_TURN = _renewer._MAX_WAIT_FOR_TURN

PRELUDE = f"""
import sys, threading, time, zklock
from zklock import _clock, _renewer

_renewer._MAX_WAIT_FOR_TURN = {4 * PATIENCE}
locks = zklock.Client(attempt_timeout={PATIENCE})

def compute_until_renewed(lease):
    now = _clock.now
    _clock.now = lambda: now() + 301
    while lease.remaining() < 900:
        lease.check()
"""


def interrupt_at(count, raised):
    """Raise at the count-th point where a signal handler can run: a function's start, or a C call's end."""
    points = itertools.count()

    def hook(frame, event, argument):
        if event in ("call", "c_return") and next(points) == count:
            raised.append(TimeoutError("the alarm rang"))
            raise raised[-1]

    sys.setprofile(hook)


def with_statement(locks):
    with locks.hold("x", ttl=TTL):
        pass


def test_a_signal_at_any_moment_leaves_no_lease_to_be_renewed(locks, replica, suspend, monkeypatch):
    # Python itself drops what is raised in a finaliser.
    dropped = []
    monkeypatch.setattr(sys, "unraisablehook", lambda unraisable: dropped.append(unraisable.exc_value))
    raised = []  # This keeps each traceback's frames alive, as an error reporter does.
    for count in itertools.count():
        caught = None
        try:
            interrupt_at(count, raised)
            with_statement(locks)
        except TimeoutError as error:
            caught = error
        finally:
            sys.setprofile(None)
        if len(raised) == count:
            break
        assert caught is raised[-1] or raised[-1] in dropped
    assert count > 100

    replica.script("PUT", grant(token=7))
    with locks.hold("x", ttl=TTL):
        suspend(301)
        assert replica.expect("POST")[0].tokens == [7]


def test_a_block_under_an_exit_stack_is_renewed_until_the_stack_is_dropped(locks, replica, suspend):
    replica.script("PUT", grant(name="dropped"), grant(name="kept", token=7))
    contextlib.ExitStack().enter_context(locks.hold("dropped", ttl=TTL))
    with contextlib.ExitStack() as stack:
        stack.enter_context(locks.hold("kept", ttl=TTL))
        locks.acquire("acquired, and not referred to", ttl=TTL)
        gc.collect()
        suspend(301)
        assert replica.expect("POST")[0].tokens == [7, TOKEN]


def test_a_release_that_is_interrupted_is_finished(locks, replica):
    def interrupt(request):
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        return SILENT

    replica.script("DELETE", interrupt)
    with pytest.raises(KeyboardInterrupt), locks.hold("x"):
        pass
    first, second = replica.seen("DELETE")
    assert (first.target, first.key) == (second.target, second.key)


def test_a_finaliser_may_use_the_client_at_any_moment(locks, replica):
    busy = []

    def finalise(frame, event, argument):
        if event == "call" and "/zklock/_" in frame.f_code.co_filename and frame.f_code not in busy:
            busy.append(frame.f_code)
            locks.acquire("y").release()
            locks.close()

    sys.setprofile(finalise)
    try:
        with_statement(locks)
    finally:
        sys.setprofile(None)
    assert len(replica.seen("DELETE")) == len(busy) + 1 > 30


def test_a_finaliser_that_stalls_a_renewing_thread_costs_no_lease(locks, suspend, eventually, monkeypatch):
    monkeypatch.setattr(_renewer, "_MAX_WAIT_FOR_TURN", REAL_WAIT_FOR_TURN)
    monkeypatch.setattr(_renewer, "_by_process", {})  # The old threads may be in a longer wait.
    lease = locks.acquire("x", ttl=TTL)
    schedule = locks._core.schedule
    live = schedule.live
    stalls = iter([True])
    go_on = threading.Event()

    def stalling():
        if next(stalls, False):
            locks.acquire("y").release()
            go_on.wait()
        return live()

    monkeypatch.setattr(schedule, "live", stalling)
    suspend(301)
    try:
        eventually(lambda: lease.remaining() > 900)
    finally:
        go_on.set()
        lease.release()
    assert next(stalls, False) is False


def test_renewals_outlive_an_unexpected_error(locks, suspend, eventually, monkeypatch, caplog):
    lease = locks.acquire("x", ttl=TTL)
    renewer = _renewer.of_this_process()
    take = renewer._take
    errors = [MemoryError() for _ in range(4)]

    def failing():
        if errors:
            raise errors.pop()
        return take()

    monkeypatch.setattr(renewer, "_take", failing)
    suspend(301)
    eventually(lambda: not errors and lease.remaining() > 900)
    assert "failed unexpectedly" in caplog.text


@pytest.mark.parametrize(
    "program",
    [
        """
def rows():
    with locks.hold("x"):
        yield

unfinished = rows()
next(unfinished)
""",
        """
class Owner:
    def __del__(self):
        self.lease.release()
        self.locks.close()

owner = Owner()
owner.locks, owner.lease, owner.cycle = locks, locks.acquire("x"), owner
""",
        """
class Latecomer:
    def __del__(self, locks=locks):
        with locks.hold("x"):
            pass

latecomer = Latecomer()
""",
        """
import atexit
atexit.register(locks.acquire("x").release)
""",
    ],
    ids=["a generator", "a release in __del__", "a first hold in __del__", "atexit"],
)
def test_a_program_exits_and_releases(run_program, replica, program):
    run_program(PRELUDE + program)
    assert len(replica.seen("DELETE")) == 1


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_process_pool_renews_its_own_leases(run_program, replica, tmp_path, method):
    (tmp_path / "jobs.py").write_text(f"""{PRELUDE}
@locks.hold("job-{{number}}", ttl=1000)
def job(number):
    compute_until_renewed(zklock.current_lease())
    return zklock.current_lease().grant
""")
    replica.script("PUT", grant(name="parent", token=7))
    program = f"""
import multiprocessing, sys
from concurrent.futures import ProcessPoolExecutor
sys.path.insert(0, {str(tmp_path)!r})
import jobs

with jobs.locks.hold("parent", ttl=1000):
    with ProcessPoolExecutor(2, multiprocessing.get_context({method!r})) as pool:
        print(*(grant.token for grant in pool.map(jobs.job, [1, 2])))
"""
    assert run_program(program) == f"{TOKEN} {TOKEN}\n"
    assert [request.tokens for request in replica.seen("POST")] == [[TOKEN], [TOKEN]]


@pytest.mark.parametrize("patched_first", [True, False])
def test_gevent(run_program, replica, patched_first):
    patch = """
import warnings
from gevent import monkey
warnings.simplefilter("ignore", monkey.MonkeyPatchWarning)
monkey.patch_all()
"""
    program = """
import django, gevent
from django.conf import settings
settings.configure(DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}})
django.setup()
from django.db import connection

def query():
    with connection.cursor() as cursor:
        return cursor.execute("select 42").fetchone()[0]

def ask_for_the_same():
    with locks.hold("x", reentrant=True) as lease:
        return lease.token

with locks.hold("x", ttl=1000) as lease:
    print(query())
    compute_until_renewed(lease)
    # The replica answers the first only once it has the second.
    rival, other = gevent.spawn(ask_for_the_same), gevent.spawn(locks.inspect, "x")
    print(rival.get(), other.get().state, lease.lost.wait(0.01))
print(query())
"""
    replica.script("PUT", grant(), lambda request: replica.expect("GET") and grant(token=7))
    start = patch + PRELUDE if patched_first else PRELUDE + patch
    assert run_program(start + program) == "42\n7 free False\n42\n"


def test_a_program_that_uses_up_its_descriptors_keeps_and_releases_its_lease(run_program, replica):
    program = """
import contextlib, os, resource
resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
url = os.environ["ZKLOCK_URL"].replace("127.0.0.1", "localhost")
locks = zklock.Client(url, attempt_timeout=30, retry_for=0)

def use_up():
    with contextlib.suppress(OSError):
        while True:
            os.dup(0)

with locks.hold("x", ttl=1000) as lease:
    use_up()
    try:
        locks.inspect("x")
    except zklock.UnavailableError as error:
        print("Too many open files" in str(error))
    compute_until_renewed(lease)
os.closerange(32, 64)  # CPython needs a descriptor to end any daemon thread.
"""
    # The replica closes the kept connection once, and the client has to make another.
    replica.script("POST", (503, None, {"Connection": "close"}), renew_all)
    assert run_program(PRELUDE + program) == "True\n"
    assert len(replica.seen("DELETE")) == 1


def test_a_client_for_each_job_leaves_no_connection_open(run_program):
    program = """
import gc, os, zklock
gc.disable()
before = os.dup(0)
for _ in range(20):
    with zklock.Client(attempt_timeout=30).hold("x"):
        pass
    zklock.Client(attempt_timeout=30).acquire("x").release()
print(os.dup(0) - before)
"""
    assert run_program(program) == "1\n"


def test_a_block_never_looks_abandoned_to_a_renewer_that_runs_at_any_moment(locks, replica):
    async_locks = zklock.AsyncClient(replica.url, attempt_timeout=PATIENCE)

    async def async_with_statement():
        async with async_locks.hold("x", ttl=TTL):
            pass

    sys.setprofile(lambda *event: [client._core.schedule.live() for client in (locks, async_locks)])
    try:
        with_statement(locks)
        asyncio.run(async_with_statement())
    finally:
        sys.setprofile(None)
    assert [request.query for request in replica.seen("DELETE")] == [{}, {}]
