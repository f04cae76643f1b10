"""keep and max_hold."""

from datetime import timedelta

import pytest
from fake import CUT, GONE, PATIENCE, TTL, UNAVAILABLE, grant, problem

import zklock

REFUSED = problem(400, "ttl_out_of_range", "too long")


def releases(replica):
    return [request.query for request in replica.seen("DELETE")]


def test_a_keep_counts_from_the_grant(locks, replica, suspend):
    for keep in (250, 100):
        with locks.hold("x", ttl=TTL, keep=keep):
            suspend(200)
    first, second = releases(replica)
    assert 50 - PATIENCE < int(first["keep_seconds"]) <= 50
    assert second == {}


def test_failed_work_is_not_kept(locks, replica):
    with pytest.raises(KeyError), locks.hold("x", ttl=TTL, keep=100):
        raise KeyError
    assert releases(replica) == [{"end": "failed", "reason": "KeyError"}]


def test_a_long_keep_is_tried_once_before_the_work(locks, replica):
    for keep in (2 * TTL, 2 * TTL, 3 * TTL):
        locks.acquire("x", ttl=TTL, keep=keep)
    trials = [request.target.startswith("/locks/x.keep-check-") for request in replica.seen("PUT")]
    assert trials == [False, True, False, False, True]
    assert releases(replica) == [{"keep_seconds": "2000"}, {}, {"keep_seconds": "3000"}, {}]


def test_no_work_runs_if_the_keep_is_not_allowed(locks, replica):
    replica.script("DELETE", REFUSED)
    with pytest.raises(zklock.InvalidError, match="keep of 2000 s"), locks.hold("x", ttl=TTL, keep=2 * TTL):
        pytest.fail("the block ran")
    assert releases(replica)[1:] == [{}, {"reason": "the grant was not used"}]


def test_a_trial_that_fails_otherwise_is_no_error(locks, replica):
    replica.script("PUT", grant(), problem(400, "invalid_request", "the name is too long"))
    locks.acquire("x", ttl=TTL, keep=2 * TTL).check()


def test_a_keep_that_is_refused_at_the_end_frees_the_lock(locks, replica):
    with locks.hold("x", ttl=TTL, keep=100):
        replica.script("DELETE", REFUSED)
    with pytest.raises(zklock.InvalidError, match="may run again"), locks.hold("x", ttl=TTL, keep=2 * TTL):
        replica.script("DELETE", REFUSED)
    assert ["keep_seconds" in query for query in releases(replica)] == [True, False] * 3


def test_a_keep_that_reaches_no_replica_is_raised(replica):
    replica.usually["DELETE"] = UNAVAILABLE
    locks = zklock.Client(replica.url, retry_for=0, attempt_timeout=PATIENCE)
    with pytest.raises(zklock.UnavailableError, match="may run again"), locks.hold("x", ttl=TTL, keep=100):
        pass


def test_a_410_after_a_lost_answer_means_that_nothing_was_kept(locks, replica):
    replica.script("DELETE", CUT, GONE)
    with pytest.raises(zklock.LeaseLostError), locks.hold("x", ttl=TTL, keep=100):
        pass


def test_the_bare_release_takes_a_keep(locks, replica):
    locks.release("x", 1, keep=timedelta(minutes=5))
    locks.release("x", 1, keep=2.5)
    assert releases(replica) == [{"keep_seconds": "300"}, {"keep_seconds": "2.5"}]


def test_max_hold_stops_the_work_and_the_renewals(locks, replica, suspend):
    with (
        pytest.raises(zklock.LeaseLostError) as left,
        locks.hold("x", ttl=TTL, max_hold=200, keep=900) as lease,
    ):
        replica.script("PUT", grant(name="y", token=7))
        locks.acquire("y", ttl=TTL)
        suspend(301)
        assert replica.expect("POST")[0].tokens == [7]  # Both fell due together.
        assert lease.lost.is_set()
    assert left.value.reason == "max_hold"
    assert releases(replica) == [
        {"end": "failed", "reason": "the lease was lost: it was held for its max_hold"}
    ]


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        (lambda locks: locks.hold("x", keep=timedelta(days=8)), "at most 7 days"),
        (lambda locks: locks.hold("x", keep="5m"), "keep is '5m'"),
        (lambda locks: locks.hold("x", max_hold=0), "max_hold is 0"),
        (lambda locks: locks.grant("x", keep=5), "for hold and acquire"),
        (lambda locks: locks.acquire("x", reentrant=True), "reentrant is for hold"),
    ],
)
def test_bad_input_names_its_cause(locks, call, complaint):
    with pytest.raises(zklock.InvalidError, match=complaint):
        call(locks)
