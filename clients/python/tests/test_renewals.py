"""Renewing many leases: by the client's schedule, and with renew_many."""

import itertools
import socket
import sys
import threading

import pytest
from fake import CUT, GONE, PATIENCE, RENEWED, REVOKED, SILENT, TTL, UNAVAILABLE, grant

import zklock
from zklock._blocking import RenewalDriver


@pytest.fixture(autouse=True)
def tokens_rise(replica):
    tokens = itertools.count(1)
    replica.usually["PUT"] = lambda request: grant(token=next(tokens))


def acquire(locks, count):
    return [locks.acquire("x", ttl=TTL) for _ in range(count)]


def are_renewed(leases):
    return lambda: all(lease.remaining() > 900 for lease in leases)


def test_a_lease_takes_along_those_that_are_half_way(locks, replica, suspend, eventually):
    first = locks.acquire("x", ttl=TTL)
    suspend(100)
    half_way = locks.acquire("x", ttl=TTL)
    suspend(150)
    locks.acquire("x", ttl=TTL)
    suspend(51)
    eventually(are_renewed([first, half_way]))
    assert [(request.target, request.tokens) for request in replica.seen("POST")] == [("/locks", [1, 2])]
    assert first.grant.remaining() > 900
    assert (first.grant.expires_at - first.grant.acquired_at).total_seconds() > TTL + 300


def test_leases_are_renewed_by_the_thousand_beside_a_thread_that_computes(locks, replica, suspend):
    leases = acquire(locks, 1001)
    threads = len(sys._current_frames())
    suspend(301)
    while not are_renewed(leases)():  # This never lets go of the GIL by itself.
        leases[0].check()
    assert sorted(len(request.tokens) for request in replica.seen("POST")) == [1, 1000]
    assert len(sys._current_frames()) < threads + 10


def test_a_renewal_makes_four_system_calls_on_its_socket(locks):
    """Each costs a switch interval for every thread that computes."""
    lease = locks.acquire("x", ttl=TTL)
    calls = []

    def note(frame, event, function):
        owner = getattr(function, "__self__", None)
        if event == "c_call" and (isinstance(owner, socket.SocketType) or type(owner).__name__ == "poll"):
            calls.append(function.__name__)

    sys.setprofile(note)
    RenewalDriver().run(locks._core.schedule.renew([lease._keeper], 0, PATIENCE))
    sys.setprofile(None)
    assert [call for call in calls if call not in ("fileno", "register")] == ["recv", "send", "poll", "recv"]


def test_each_result_counts_alone(locks, replica, suspend, eventually):
    replica.script("POST", (200, {"results": [RENEWED, GONE[1], REVOKED[1], UNAVAILABLE[1]]}))
    good, gone, revoked, unlucky = acquire(locks, 4)
    suspend(301)
    eventually(are_renewed([good, unlucky]))
    for lease, words in [(gone, "no longer holds"), (revoked, "revoked")]:
        with pytest.raises(zklock.LeaseLostError, match=words):
            lease.check()
    assert [request.tokens for request in replica.seen("POST")] == [[1, 2, 3, 4], [4]]


@pytest.mark.parametrize("results", [[RENEWED], [RENEWED, {"status": 200}], [{"status": 410}] * 2, None])
def test_an_answer_of_the_wrong_shape_neither_renews_nor_loses(locks, replica, suspend, eventually, results):
    replica.script("POST", (200, {"results": results}))
    leases = acquire(locks, 2)
    suspend(301)
    eventually(are_renewed(leases))
    assert [request.tokens for request in replica.seen("POST")] == [[1, 2], [1, 2]]


def test_deadlines_count_from_the_sending(locks, replica, suspend, eventually):
    replica.script("POST", lambda request: suspend(20) or (200, {"results": [RENEWED] * 2}))
    leases = acquire(locks, 2)
    suspend(301)
    eventually(are_renewed(leases))
    assert leases[0].remaining() <= 970


def test_a_silent_replica_gets_a_second_attempt_on_the_next(pair, replica, second, suspend, eventually):
    leases = acquire(pair, 3)
    replica.usually["POST"] = SILENT
    suspend(301)
    replica.expect("POST")
    suspend(PATIENCE)
    eventually(are_renewed(leases))
    assert [request.tokens for request in second.seen("POST")] == [[1, 2, 3]]


def test_stuck_requests_delay_no_other_lease(replica, suspend, eventually):
    replica.script("POST", SILENT, SILENT, SILENT)
    clients = [zklock.Client(replica.url, attempt_timeout=TTL) for _ in range(3)]
    for client in clients:
        acquire(client, 1)
    suspend(250)
    later = acquire(clients[0], 1)
    suspend(51)
    replica.expect("POST", 3)
    suspend(250)
    eventually(are_renewed(later))


def test_many_clients_all_leave_a_silent_replica(replica, second, suspend, eventually):
    is_over = threading.Event()
    replica.usually["POST"] = lambda request: is_over.wait(4 * PATIENCE) and CUT
    clients = [zklock.Client([replica.url, second.url], attempt_timeout=PATIENCE) for _ in range(70)]
    leases = [client.acquire("x", ttl=TTL) for client in clients]
    suspend(301)
    replica.expect("POST", len(leases))
    suspend(PATIENCE)
    eventually(are_renewed(leases))

    # Their first attempts are still stuck after their leases have ended, and hold no newcomer up.
    for lease in leases:
        lease.release()
    suspend(301)
    eventually(lambda: not any(client._core.schedule for client in clients))
    later = acquire(clients[0], 1)
    suspend(301)
    eventually(are_renewed(later))
    is_over.set()


def test_ride_out_renews_sooner(locks, suspend, eventually):
    lease = locks.acquire("x", ttl=TTL, ride_out=590)
    suspend(101)
    eventually(are_renewed([lease]))


def test_renew_many_retries_only_while_no_result_is_definite(locks, replica):
    replica.script("POST", (200, {"results": [UNAVAILABLE[1]] * 3}))
    replica.script("POST", (200, {"results": [RENEWED, REVOKED[1], UNAVAILABLE[1]]}))
    good, revoked, unlucky = locks.renew_many([locks.grant("x"), ("y", 7), ("z", 8)])
    assert (good.name, good.token, good.error, good.remaining() > 900) == ("x", 1, None, True)
    assert (type(revoked.error), type(unlucky.error)) == (zklock.RevokedError, zklock.UnavailableError)
    assert unlucky.remaining() <= 0
    assert locks.renew_many([]) == []
    assert len(replica.seen("POST")) == 2


@pytest.mark.parametrize(
    ("leases", "complaint"),
    [([("x", 1)] * 1001, "at most 1000"), (["x"], "a name and a token"), ([("x", "7")], "whole number")],
)
def test_renew_many_names_bad_input(locks, leases, complaint):
    with pytest.raises(zklock.InvalidError, match=complaint):
        locks.renew_many(leases)
