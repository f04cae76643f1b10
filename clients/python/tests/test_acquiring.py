import math
import signal
import threading

import pytest
from fake import CUT, HELD, PATIENCE, REVOKED, SILENT, TOKEN, TTL, UNAVAILABLE, grant, problem

import zklock
from zklock import _acquisition, _background


def too_old_for(parameter):
    return problem(400, "invalid_request", f'unknown parameter "{parameter}" in the body')


def test_a_plain_lock_sends_only_what_every_replica_knows(locks, replica):
    assert locks.grant("x", owner="ann").token == TOKEN
    [request] = replica.seen("PUT")
    assert request.body == {"ttl_seconds": 10, "wait_seconds": 0, "mode": "exclusive", "owner": "ann"}


def test_the_deadline_counts_from_the_sending(locks, replica, suspend):
    def slowly(request):
        suspend(100_200)
        return grant(waited_seconds=100_000)

    replica.script("PUT", slowly)
    expected = 99_900 + 990 - 100_200
    assert expected - 9 < locks.grant("x").remaining() <= expected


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


def test_an_old_replica_is_asked_again_without_keeping_a_place(locks, replica):
    replica.script("PUT", too_old_for("keep_place_seconds"))
    locks.grant("x", wait=math.inf)
    again = replica.seen("PUT")[1].body
    assert again["wait_seconds"] == 240 * 10
    assert "keep_place_seconds" not in again


def test_a_long_slice_is_repeated_when_it_is_missing_from_the_queue(locks, replica, monkeypatch):
    monkeypatch.setattr(_acquisition, "_QUEUE_CHECK", 0.01)
    replica.script("PUT", too_old_for("keep_place_seconds"), SILENT)
    assert locks.grant("x", wait=math.inf).token == TOKEN
    assert len(replica.seen("GET")) >= 2


def test_an_old_replica_cannot_give_a_semaphore(locks, replica):
    replica.usually["PUT"] = too_old_for("max_holders")
    with pytest.raises(zklock.UnsupportedError, match='too old to know "max_holders"'):
        locks.grant("x", max_holders=2, wait=5)


def test_a_wait_leaves_a_frozen_replica(replica, second):
    replica.usually.update(PUT=SILENT, GET=SILENT)
    with zklock.Client([replica.url, second.url], attempt_timeout=0.3, wait_slice=3600) as locks:
        assert locks.grant("x", wait=math.inf).token == TOKEN
    assert replica.expect("GET")[0].target == "/healthz"


def test_a_late_grant_is_released_and_asked_for_anew(locks, replica, suspend):
    replica.script("PUT", lambda request: suspend(850) or grant(token=7))
    assert locks.grant("x", ttl=TTL).token == TOKEN
    assert [request.target for request in replica.seen("DELETE")] == ["/locks/x?token=7"]
    assert len({request.key for request in replica.seen("PUT")}) == 2


def test_a_replay_more_than_a_ttl_after_a_lost_answer_is_not_trusted(replica, suspend):
    replica.script("PUT", lambda request: suspend(TTL) or CUT)
    replica.script("PUT", grant(token=7, replayed=True))
    with zklock.Client(replica.url, attempt_timeout=PATIENCE, retry_for=2 * TTL) as locks:
        assert locks.grant("x", ttl=TTL).token == TOKEN
    assert [request.target for request in replica.seen("DELETE")] == ["/locks/x?token=7"]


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
    assert [request.target for request in replica.seen("DELETE")] == ["/locks/x?token=7"]


def test_a_result_that_races_with_ctrl_c_is_undone():
    undone = []

    async def succeed():
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        return "lease"

    async def undo(result):
        undone.append(result)

    with pytest.raises(KeyboardInterrupt):
        _background.run(succeed(), undo)
    assert undone == ["lease"]
