import subprocess
import sys
from datetime import datetime, timedelta, timezone

import pytest
from fake import BLOCKED, CUT, DEAD, GONE, PATIENCE, REVOKED, TTL, grant, state

import zklock

UNUSED = "the grant was not used"


def releases(replica):
    return [request.query for request in replica.seen("DELETE")]


@pytest.mark.parametrize("raised", [KeyError("secret"), KeyboardInterrupt(), SystemExit(0), GeneratorExit()])
def test_a_block_that_raises_is_released_as_failed(locks, replica, raised):
    with pytest.raises(type(raised)), locks.hold("x"):
        raise raised
    assert releases(replica) == [{"end": "failed", "reason": type(raised).__name__}]


def test_a_block_that_returns_after_a_loss_is_released_as_failed(locks, replica, suspend):
    replica.script("POST", REVOKED)
    with pytest.raises(zklock.LeaseLostError), locks.hold("x", ttl=TTL) as lease:
        suspend(301)
        assert lease.lost.wait(PATIENCE)
    assert releases(replica) == [{"end": "failed", "reason": "the lease was lost: the token was revoked"}]


def test_closing_and_exiting_leave_running_work_to_expire(replica):
    program = """
import sys, threading, zklock

def work():
    with locks.hold("x", ttl=1000):
        began.set()
        threading.Event().wait()

began = threading.Event()
with zklock.Client(sys.argv[1], attempt_timeout=30) as locks:
    threading.Thread(target=work, daemon=True).start()
    began.wait()
"""
    subprocess.run([sys.executable, "-c", program, replica.url], check=True, timeout=4 * PATIENCE)
    assert (len(replica.seen("PUT")), releases(replica)) == (1, [])


def test_a_retried_release_keeps_its_end_and_key_and_a_reason_is_cut_between_characters(locks, replica):
    replica.script("DELETE", CUT)
    lease = locks.acquire("x", ttl=TTL)
    with pytest.raises(zklock.InvalidError, match="choose from 'released'"):
        lease.release(end="expired")
    lease.check()
    lease.release(end="failed", reason="\ud800a" + "é" * 200)
    assert releases(replica) == [{"end": "failed", "reason": "?a" + "é" * 126}] * 2
    first, second = replica.seen("DELETE")
    assert first.key == second.key


def test_a_grant_that_comes_too_late_blocks_nothing_and_hides_no_earlier_hold(locks, replica, suspend):
    late = grant(token=7, previous=DEAD)
    replica.script("PUT", lambda request: suspend(TTL) or late, grant(previous={**DEAD, "token": 7}))
    replica.script("DELETE", GONE)
    assert locks.grant("x", ttl=TTL, block_on="failure").previous.token == DEAD["token"]
    assert releases(replica) == [{"reason": UNUSED}, {"clear": "true", "reason": UNUSED}]


@pytest.mark.parametrize("call", [zklock.Client.acquire, zklock.Client.grant])
def test_a_grant_that_crosses_ctrl_c_blocks_nothing(locks, replica, ctrl_c_at_the_grant, call):
    with pytest.raises(KeyboardInterrupt):
        call(locks, "x", block_on="failure")
    assert releases(replica) == [{"reason": UNUSED}, {"clear": "true", "reason": UNUSED}]


def test_a_wait_goes_on_through_a_block_and_ends_with_an_error_that_is_no_held_error(locks, replica, suspend):
    replica.script("PUT", BLOCKED, lambda request: suspend(100) or BLOCKED, BLOCKED)
    with pytest.raises(zklock.BlockedError, match=r"blocked: the hold of 'dan' \(token 5\) expired") as left:
        locks.grant("x", wait=100)
    assert not isinstance(left.value, zklock.HeldError)
    assert left.value.blocked_by.token == DEAD["token"]
    assert [request.body.get("keep_place_seconds") for request in replica.seen("PUT")] == [10, 10, None]


def test_the_previous_hold_outlasts_a_renewal(locks, replica, suspend, eventually):
    replica.script("PUT", grant(previous=DEAD))
    with locks.hold("x", ttl=TTL, history=True) as lease:
        suspend(301)
        eventually(lambda: lease.remaining() > 900)
        assert (lease.previous.end, lease.previous.ended_at) == ("expired", None)


def test_a_page_of_history_is_filled_from_short_ones(locks, replica):
    for index, holds in enumerate([[], [DEAD], [DEAD]]):
        replica.script("GET", (200, {"holds": holds, "next_cursor": f"c{index}"}))
    at = datetime(2026, 3, 1, 3, 12, tzinfo=timezone(timedelta(hours=2)))
    page = locks.history("a/b", limit=2, cursor="c", at=at)
    assert (len(page.holds), page.next_cursor) == (2, "c2")
    assert replica.seen("GET")[0].target.startswith("/history/a%2Fb?")
    assert [request.query for request in replica.seen("GET")] == [
        {"limit": limit, "cursor": cursor, "at": "2026-03-01T03:12:00+02:00"}
        for limit, cursor in [("2", "c"), ("2", "c0"), ("1", "c1")]
    ]


def test_a_state_shows_a_finished_holder(locks, replica):
    replica.script("GET", (200, {**state()[1], "holders": [grant(finished=True)[1], grant()[1]]}))
    assert [holder.finished for holder in locks.inspect("x").holders] == [True, False]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda locks: locks.grant("x", history="no"), "give True or False"),
        (lambda locks: locks.grant("x", block_on=True), "choose from 'expiry', 'failure'"),
        (lambda locks: locks.history("x", at=datetime(2026, 3, 1)), "with a time zone"),
        (lambda locks: locks.history("x", limit="5"), "give a whole number"),
    ],
)
def test_bad_input_names_its_cause(locks, call, message):
    with pytest.raises(zklock.InvalidError, match=message):
        call(locks)
