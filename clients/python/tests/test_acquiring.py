import math
import signal
import threading

import pytest
from fake import CUT, HELD, PATIENCE, REVOKED, SILENT, TOKEN, TTL, UNAVAILABLE, grant, problem

import zklock


def test_a_plain_lock_sends_only_the_parameters_in_use(locks, replica):
    assert locks.grant("x", owner="ann").token == TOKEN
    [request] = replica.seen("PUT")
    assert request.body == {"ttl_seconds": 10, "wait_seconds": 0, "mode": "exclusive", "owner": "ann"}


def test_the_deadline_counts_from_the_sending(locks, replica, suspend):
    def slowly(request):
        suspend(100_200)
        return grant(waited_seconds=100_000)

    replica.script("PUT", slowly)
    expected = 99_900 + 990 - 100_200
    assert expected - PATIENCE < locks.grant("x").remaining() <= expected


def test_retries_share_a_key_and_stay_with_the_replica_that_works(pair, replica, second):
    replica.script("PUT", CUT, problem(429, "overloaded"))
    second.script("PUT", UNAVAILABLE)
    pair.grant("x")
    requests = replica.seen("PUT") + second.seen("PUT")
    assert len(requests) == 4
    assert len({request.key for request in requests}) == 1
    pair.grant("x")
    assert second.seen("PUT")[2].key != requests[0].key


def test_a_wait_keeps_its_place_and_then_gives_it_up(locks, replica, suspend):
    def after_a_slice(request):
        suspend(request.body["wait_seconds"])
        return HELD

    replica.usually["PUT"] = after_a_slice
    with pytest.raises(zklock.HeldError):
        locks.grant("x", wait=140)
    first, _, third, last = replica.seen("PUT")
    assert (first.body["wait_seconds"], first.body["keep_place_seconds"]) == (50, 10)
    assert 0 < third.body["wait_seconds"] <= 40
    assert (last.body["wait_seconds"], last.key) == (0, first.key)
    assert "keep_place_seconds" not in last.body


def test_an_unknown_parameter_ends_the_call_in_the_replicas_words(locks, replica):
    replica.script("PUT", problem(400, "invalid_request", 'unknown parameter "also"'))
    with pytest.raises(zklock.InvalidError, match=r'^unknown parameter "also"$'):
        locks.grant("x", also=["y"], wait=math.inf)
    assert len(replica.seen("PUT")) == 1


def test_a_wait_leaves_a_frozen_replica(replica, second):
    replica.usually.update(PUT=SILENT, GET=SILENT)
    with zklock.Client([replica.url, second.url], attempt_timeout=0.3, wait_slice=3600) as locks:
        assert locks.grant("x", wait=math.inf).token == TOKEN
    assert replica.expect("GET")[0].target == "/healthz"


def test_a_late_grant_is_released_and_asked_for_anew(locks, replica, suspend):
    replica.script("PUT", lambda request: suspend(850) or grant(token=7))
    assert locks.grant("x", ttl=TTL).token == TOKEN
    assert [request.target for request in replica.seen("DELETE")] == [
        "/locks/x?token=7&reason=the+grant+was+not+used"
    ]
    assert len({request.key for request in replica.seen("PUT")}) == 2


def test_a_replay_counts_however_long_ago_its_answer_was_lost(replica, suspend):
    replica.script("PUT", lambda request: suspend(TTL) or CUT)
    replica.script("PUT", grant(token=7, replayed=True))
    with zklock.Client(replica.url, attempt_timeout=PATIENCE, retry_for=2 * TTL) as locks:
        assert locks.grant("x", ttl=TTL).token == 7
    assert not replica.seen("DELETE")


def test_a_revoked_replay_starts_over(locks, replica):
    replica.script("PUT", CUT, REVOKED)
    locks.grant("x")
    first, second, third = replica.seen("PUT")
    assert first.key == second.key != third.key


@pytest.mark.parametrize("wait", [0, math.inf])
def test_ctrl_c_gives_the_place_up_and_releases_a_racing_grant(locks, replica, wait):
    def interrupt(request):
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        return SILENT

    replica.script("PUT", interrupt, grant(token=7, replayed=True))
    with pytest.raises(KeyboardInterrupt), locks.hold("x", wait=wait):
        pytest.fail("the block ran")
    first, last = replica.seen("PUT")
    assert (last.key, last.body["wait_seconds"]) == (first.key, 0)
    assert "keep_place_seconds" not in last.body
    assert [request.target for request in replica.seen("DELETE")] == [
        "/locks/x?token=7&reason=the+grant+was+not+used"
    ]
