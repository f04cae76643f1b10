"""The double's own controls. The conformance suite holds its rules to the service's."""

import asyncio
import math
import socket
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from fake import PATIENCE, TTL, on_a_loop

import zklock
from zklock.testing import FakeService


@pytest.fixture
def locks(service):
    return service.client()


def test_it_uses_no_socket_and_no_variable(monkeypatch):
    monkeypatch.delattr(socket, "getaddrinfo")
    monkeypatch.delattr("zklock._pool.Connection")
    for name in ("URL", "API_KEY", "API_KEY_FILE", "CA_FILE", "CERT_FILE", "RETRY_FOR", "WAIT_SLICE"):
        monkeypatch.setenv(f"ZKLOCK_{name}", "no good")
    locks = FakeService().client()
    assert type(locks) is zklock.Client
    locks.acquire("x").release()


def test_an_occupant_stays_until_it_is_freed(service, locks):
    token = service.occupy("x", "ann")
    service.advance(timedelta(days=400))
    with pytest.raises(zklock.HeldError, match="'ann'"):
        service.occupy("x")
    with pytest.raises(zklock.InvalidError, match="segment"):
        service.occupy("a//b")
    service.free("x")
    assert locks.grant("x").token > token


def test_a_jump_ends_only_what_nobody_renews(service, locks):
    bare = locks.grant("bare")
    lease = locks.acquire("renewed", ttl=TTL)
    limited = locks.acquire("limited", ttl=TTL, max_hold=86400, history=True)
    revoked = locks.acquire("revoked", ttl=TTL)
    locks.revoke("revoked", revoked.token)
    service.advance(86400 + TTL / 2)
    assert bare.remaining() < 0
    assert [each.lost.is_set() for each in (lease, limited, revoked)] == [False, True, True]
    assert [state.name for state in locks.list()] == ["limited", "renewed"]
    service.advance(TTL)
    assert locks.history("limited").holds[0].end == "expired"


@pytest.mark.parametrize(("wait", "outcome"), [(TTL / 2, zklock.HeldError), (2 * TTL, type(None))])
def test_a_jump_plays_an_expiry_and_the_end_of_a_wait_in_order(service, locks, eventually, wait, outcome):
    locks.grant("x", ttl=TTL)
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(lambda: locks.acquire("x", wait=wait).check())
        eventually(lambda: locks.inspect("x").waiters)
        service.advance(timedelta(days=30))
        assert type(waiting.exception(PATIENCE)) is outcome


@on_a_loop
async def test_a_cancelled_wait_leaves_nothing(service):
    locks = service.async_client()
    service.occupy("x")
    states = locks.watch("x")
    await anext(states)
    waiting = asyncio.create_task(locks.acquire("x", wait=math.inf, block_on="expiry"))
    assert (await anext(states)).waiter_count == 1
    service.free("x")
    waiting.cancel()
    await asyncio.wait([waiting])
    assert (await anext(states)).state == "free"


def test_history_has_pages_and_moments(service, locks):
    for _ in range(3):
        with locks.hold("x", ttl=TTL, history=True):
            service.advance(60)
    first = locks.history("x", limit=2)
    last = locks.history("x", limit=2, cursor=first.next_cursor)
    assert ([hold.token for hold in first.holds + last.holds], last.next_cursor) == ([3, 2, 1], "")
    assert locks.history("x", at=first.holds[1].acquired_at + timedelta(seconds=30)).holds == first.holds[1:]


def test_it_stands_in_for_a_programs_client_and_then_steps_back(service, replica):
    own = zklock.Client(replica.url, attempt_timeout=PATIENCE)
    job = own.hold("x")(lambda: None)
    service.occupy("x")
    with service.standing_in_for(own), pytest.raises(zklock.HeldError):
        job()
    job()
    assert len(replica.seen("PUT")) == 1
