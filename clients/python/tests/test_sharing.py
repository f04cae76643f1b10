from dataclasses import MISSING, fields

import pytest
from fake import CUT, DEAD, GONE, HELD, PATIENCE, TTL, UNAVAILABLE, grant, problem, state

import zklock

OVER_QUOTA = problem(429, "over_quota", "the waiting slots have run out")


def paths(replica, method):
    return [request.target.partition("?")[0] for request in replica.seen(method)]


def test_the_granted_name_is_renewed_lengthened_and_named_in_errors(locks, replica, suspend, eventually):
    replica.usually.update(PUT=grant(name="y"), POST=grant(name="y"), DELETE=GONE)
    lease = locks.acquire("x", or_=iter(["y", "z"]), priority=-3, ttl=TTL)
    suspend(301)
    eventually(lambda: lease.remaining() > 900)
    lease.lengthen(2 * TTL)
    with pytest.raises(zklock.LeaseLostError, match="the lease on 'y'"):
        lease.release()
    [request] = replica.seen("PUT")
    assert (request.target, request.body["or"], request.body["priority"]) == ("/locks/x", ["y", "z"], -3)
    assert {*paths(replica, "POST"), *paths(replica, "DELETE")} == {f"/locks/{lease.name}"} == {"/locks/y"}


def test_late_grants_are_dropped_by_their_own_names_and_hide_no_earlier_hold(locks, replica, suspend):
    replica.script("PUT", lambda request: suspend(TTL) or grant(name="y", token=7, previous=DEAD))
    replica.script("PUT", lambda request: suspend(TTL) or grant(name="z", token=8))
    replica.script("PUT", grant(name="y", previous={**DEAD, "token": 7}))
    granted = locks.grant("x", or_=["y", "z"], ttl=TTL, wait=10 * TTL, block_on="failure")
    assert granted.previous.token == DEAD["token"]
    assert paths(replica, "DELETE") == ["/locks/y", "/locks/y", "/locks/z", "/locks/z"]


@pytest.mark.parametrize("call", [zklock.Client.acquire, zklock.Client.grant])
def test_a_grant_that_crosses_ctrl_c_is_dropped_by_its_own_name(locks, replica, ctrl_c_at_the_grant, call):
    replica.script("PUT", grant(name="y"))
    with pytest.raises(KeyboardInterrupt):
        call(locks, "x", or_="y", block_on="failure")
    assert paths(replica, "DELETE") == ["/locks/y", "/locks/y"]


def test_a_quota_is_retried(locks, replica):
    replica.script("PUT", OVER_QUOTA)
    assert locks.grant("x").name == "x"


def test_a_replica_that_is_down_does_not_hide_a_quota(replica, second):
    replica.usually["PUT"], second.usually["PUT"] = OVER_QUOTA, CUT
    with (
        zklock.Client([replica.url, second.url], attempt_timeout=PATIENCE, retry_for=0) as locks,
        pytest.raises(zklock.OverQuotaError, match=r"^the waiting slots have run out$") as left,
    ):
        locks.grant("x")
    assert (left.value.status, left.value.code) == (429, "over_quota")


def test_a_quota_is_not_blamed_for_a_later_outage(locks, replica, suspend):
    replica.script("PUT", OVER_QUOTA, lambda request: suspend(PATIENCE) or UNAVAILABLE)
    with pytest.raises(zklock.UnavailableError) as left:
        locks.grant("x")
    assert left.value.code == "unavailable"


@pytest.mark.parametrize(("last_wait", "code"), [(OVER_QUOTA, "over_quota"), (HELD, "held")])
def test_a_wait_that_could_not_queue_says_so(replica, suspend, last_wait, code):
    replica.script("PUT", OVER_QUOTA, lambda request: suspend(100) or last_wait, HELD)
    with (
        zklock.Client(replica.url, attempt_timeout=PATIENCE, retry_for=TTL) as locks,
        pytest.raises(zklock.ZklockError) as left,
    ):
        locks.grant("x", wait=100)
    assert left.value.code == code


def test_waiters_have_priorities(locks, replica):
    waiter = {"mode": "exclusive", "owner": "ann", "since": "2026-03-01T12:00:00.000Z"}
    replica.script("GET", (200, {**state()[1], "waiters": [{**waiter, "priority": 5}, waiter]}))
    assert [waiter.priority for waiter in locks.inspect("x").waiters] == [5, 0]


def test_usage(locks, replica):
    use = {"leases": 1, "waiters": 2, "bytes": 4, "history_bytes": 3}
    principals = [{**use, "principal": "ci", "share": 0.25}, {**use, "principal": ""}]
    replica.script("GET", (200, {"principals": principals, "total": use, "max_bytes": 9, "max_waiters": 8}))
    assert locks.usage() == zklock.Usage(
        principals=tuple(zklock.PrincipalUse(**each) for each in principals),
        total=zklock.Use(**use),
        max_bytes=9,
        max_waiters=8,
    )
    assert paths(replica, "GET") == ["/usage"]


def test_programs_that_build_models_need_not_give_the_later_fields():
    later = {"finished", "history", "block_on", "previous", "blocked_by", "priority"}
    for model in (zklock.Holder, zklock.Grant, zklock.State, zklock.Waiter):
        assert not later & {field.name for field in fields(model) if field.default is MISSING}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"priority": 1.5}, "priority is 1.5; give a whole number"),
        ({"priority": True}, "priority is True"),
        ({"or_": 7}, "or_ is 7; give a list of names"),
        ({"or_": [7]}, "a name in or_ is of type int"),
    ],
)
def test_bad_input_names_its_cause(locks, options, message):
    with pytest.raises(zklock.InvalidError, match=message):
        locks.grant("x", **options)
