"""Renewals and releases when a host name's lookup hangs, or gives a new address."""

import asyncio
import socket
import threading

import pytest
from fake import PATIENCE, TTL

import zklock


class Resolver:
    """Stands in for the system's, and gives a port on loopback for any name."""

    def __init__(self, port):
        self.port = port
        self.works = threading.Event()
        self.works.set()

    def __call__(self, *arguments, **options):
        if not self.works.wait(PATIENCE):
            self.works.set()
        return [(socket.AF_INET, socket.SOCK_STREAM, 0, "", ("127.0.0.1", self.port))]


@pytest.fixture
def resolver(replica, monkeypatch):
    resolver = Resolver(replica.server_port)
    monkeypatch.setattr(socket, "getaddrinfo", resolver)
    yield resolver
    resolver.works.set()


@pytest.fixture(params=[zklock.Client, zklock.AsyncClient])
def locks(request, replica):
    url = replica.url.replace("127.0.0.1", "localhost")
    return request.param(url, attempt_timeout=PATIENCE, retry_for=PATIENCE)


def done(result):
    return asyncio.run(result) if asyncio.iscoroutine(result) else result


def close_connections(locks):
    done(locks.close() if isinstance(locks, zklock.Client) else locks.aclose())


def test_a_lookup_that_hangs_delays_no_renewal_or_release(locks, resolver, suspend, eventually):
    lease = done(locks.acquire("x", ttl=TTL))
    resolver.works.clear()
    close_connections(locks)
    suspend(301)
    eventually(lambda: lease.remaining() > 900)
    close_connections(locks)
    done(lease.release())
    assert not resolver.works.is_set()


@pytest.mark.parametrize("still_listens", [False, True])
def test_a_release_follows_a_changed_address(locks, resolver, replica, second, still_listens):
    lease = done(locks.acquire("x", ttl=TTL))
    close_connections(locks)
    resolver.port = second.server_port
    replica.usually["DELETE"] = (503, None, {"Connection": "close"})
    if not still_listens:
        replica.shutdown()
        replica.server_close()
    done(lease.release())
    assert len(second.seen("DELETE")) == 1
