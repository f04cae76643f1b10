import subprocess
import sys

import pytest
from fake import CUT, GONE, PATIENCE, REVOKED, SILENT, TOKEN, TTL, UNAVAILABLE, grant, problem

import zklock

RENEWAL_DUE = 301
TOO_LATE = 791


def test_a_lease_is_renewed_and_released(locks, replica, suspend, eventually):
    with locks.hold("x", ttl=TTL) as lease:
        for _ in range(3):
            suspend(RENEWAL_DUE)
            eventually(lambda: lease.remaining() > 900)
        lease.check()
    assert [request.body for request in replica.seen("POST")] == [{"token": TOKEN}] * 3
    assert [request.target for request in replica.seen("DELETE")] == [f"/locks/x?token={TOKEN}"]
    assert not lease.lost.is_set()
    with pytest.raises(zklock.LeaseLostError, match="released"):
        lease.check()


@pytest.mark.parametrize("failure", [UNAVAILABLE, CUT, problem(401, "unauthorized"), (200, {"ok": 1})])
def test_a_failed_renewal_moves_to_the_next_replica(pair, replica, second, suspend, eventually, failure):
    replica.usually["POST"] = failure
    with pair.hold("x", ttl=TTL) as lease:
        suspend(RENEWAL_DUE)
        eventually(lambda: lease.remaining() > 900)
    assert len(second.seen("DELETE")) == 1


def test_a_slow_renewal_counts_after_another_has_joined_it(pair, replica, second, suspend, eventually):
    replica.script("POST", lambda request: second.expect("POST") and grant())
    second.usually["POST"] = SILENT
    with pair.hold("x", ttl=TTL) as lease:
        suspend(RENEWAL_DUE)
        replica.expect("POST")
        suspend(PATIENCE)
        eventually(lambda: lease.remaining() > 900)
    assert len(replica.seen("POST")) == 1


def test_silence_closes_the_idle_connections(locks, replica, suspend, eventually):
    replica.script("POST", SILENT)
    with locks.hold("x", ttl=TTL) as lease:
        suspend(RENEWAL_DUE)
        replica.expect("POST")
        locks.inspect("x")  # This leaves an idle connection.
        suspend(PATIENCE)
        eventually(lambda: lease.remaining() > 900)
    assert replica.seen("POST")[1].port != replica.seen("GET")[0].port


def test_a_check_reads_the_clock(locks, replica, suspend):
    with pytest.raises(zklock.LeaseLostError) as left, locks.hold("x", ttl=TTL) as lease:
        suspend(TOO_LATE)
        assert lease.lost.is_set()
        with pytest.raises(zklock.LeaseLostError):
            lease.check()
    assert left.value.reason == "not_renewed"
    assert len(replica.seen("DELETE")) == 1


def test_a_late_renewal_does_not_count(locks, replica, suspend):
    replica.script("POST", lambda request: suspend(TOO_LATE - RENEWAL_DUE) or grant())
    with pytest.raises(zklock.LeaseLostError, match="not renewed"), locks.hold("x", ttl=TTL) as lease:
        suspend(RENEWAL_DUE)
        assert lease.lost.wait(PATIENCE)


@pytest.mark.parametrize(("answer", "reason", "releases"), [(GONE, "not_holder", 0), (REVOKED, "revoked", 1)])
def test_a_refused_renewal_ends_the_lease(locks, replica, suspend, answer, reason, releases):
    replica.script("POST", answer)
    with pytest.raises(zklock.LeaseLostError) as left, locks.hold("x", ttl=TTL) as lease:
        suspend(RENEWAL_DUE)
        assert lease.lost.wait(PATIENCE)
    assert (left.value.reason, left.value.request_id) == (reason, "r-1")
    assert len(replica.seen("DELETE")) == releases


def test_a_loss_does_not_hide_the_blocks_own_exception(locks, suspend, caplog):
    with pytest.raises(KeyError), locks.hold("x", ttl=TTL):
        suspend(TOO_LATE)
        raise KeyError
    assert "not renewed in time" in caplog.text


@pytest.mark.parametrize("answers", [[GONE], [problem(429, "overloaded"), GONE]])
def test_a_loss_that_only_the_release_finds_is_raised(locks, replica, answers):
    replica.script("DELETE", *answers)
    with pytest.raises(zklock.LeaseLostError, match="no longer holds"), locks.hold("x"):
        pass


def test_a_release_whose_answer_was_lost_is_a_success_and_is_made_once(locks, replica):
    replica.script("DELETE", CUT, GONE)
    with locks.hold("x") as lease:
        lease.release()
    first, second = replica.seen("DELETE")
    assert first.key and first.key == second.key


def test_a_release_that_fails_does_not_fail_the_block(replica, caplog):
    replica.usually["DELETE"] = UNAVAILABLE
    with zklock.Client(replica.url, retry_for=0, attempt_timeout=PATIENCE) as locks:
        with locks.hold("x") as lease:
            pass
        assert "will expire" in caplog.text
        with pytest.raises(zklock.UnavailableError):
            lease.release()


def test_lengthening_moves_the_deadline_and_never_shortens(locks, replica, suspend):
    replica.usually["POST"] = grant(ttl_seconds=10 * TTL)
    with locks.hold("x", ttl=TTL) as lease:
        lease.lengthen(10 * TTL)
        lease.lengthen(2 * TTL)
        suspend(2 * TTL)
        lease.check()
    assert [request.body for request in replica.seen("POST")] == [{"token": TOKEN, "ttl_seconds": 10 * TTL}]


def test_the_decorator_refuses_a_function_that_would_run_unlocked(locks):
    def generator():
        yield

    async def coroutine():
        pass

    for function in (generator, coroutine):
        with pytest.raises(TypeError, match="released before"):
            locks.hold("x")(function)


def test_the_decorator_refuses_an_async_function_behind_a_plain_one(locks, replica):
    async def coroutine():
        pass

    with pytest.raises(TypeError, match="released before"):
        locks.hold("x")(lambda: coroutine())()
    assert [request.query["end"] for request in replica.seen("DELETE")] == ["failed"]


def test_one_hold_serves_one_block(locks):
    hold = locks.hold("x")
    with hold, pytest.raises(RuntimeError, match="entered already"), hold:
        pass


def test_a_thread_can_use_a_host_name_after_the_main_thread_has_returned(replica):
    program = """
import sys, threading, zklock

def work():
    threading.main_thread().join()
    print(zklock.Client(sys.argv[1], attempt_timeout=30).acquire("x").token)

threading.Thread(target=work).start()
"""
    if sys.version_info[:3] in [(3, 12, 0), (3, 12, 1), (3, 12, 2)]:
        pytest.skip("this Python starts no threads once the main thread has returned")
    url = replica.url.replace("127.0.0.1", "localhost")
    ended = subprocess.run([sys.executable, "-c", program, url], capture_output=True, text=True, timeout=120)
    assert (ended.stdout, ended.stderr) == (f"{TOKEN}\n", "")
