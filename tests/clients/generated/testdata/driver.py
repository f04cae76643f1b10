"""Calls a replica through the generated SDK, and prints what it sees.

Usage: driver.py tour|acquire NAME, with ZKLOCK_URL and ZKLOCK_API_KEY set.
"""

import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import zklock_api as api

config = api.Configuration(
    host=os.environ["ZKLOCK_URL"],
    access_token=os.environ["ZKLOCK_API_KEY"],
)
locks = api.LocksApi(api.ApiClient(config))


def acquire(name: str, owner: str, wait: float = 0) -> api.Lease:
    terms = api.AcquireRequest(
        ttl_seconds=600,
        owner=owner,
        metadata={"job": "42"},
        wait_seconds=wait,
    )
    return locks.acquire_lock_sync(name, acquire_request=terms)


def tour(name: str) -> None:
    first = acquire(name, "ann")
    print("acquired", first.name, first.token, first.mode, first.metadata["job"])

    try:
        acquire(name, "bob")
    except api.ApiException as refusal:
        problem = refusal.data
        holder = problem.holders[0]
        print("refused", refusal.status, problem.code, holder.owner, holder.token)

    renewal = api.RenewRequest(token=first.token)
    print("renewed", locks.renew_lock_sync(name, renewal).token)

    for lock in locks.list_locks_sync(prefix=name).locks:
        print("listed", lock.name, lock.state, lock.holders[0].token)

    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(acquire, name, "bob", wait=60)
        while not (waiters := locks.get_lock_sync(name).waiters):
            time.sleep(0.02)
        print("waiting", waiters[0].owner)
        locks.release_lock_sync(name, first.token)
        second = waiting.result()
    print("granted", second.owner, second.token)

    locks.release_lock_sync(name, second.token)
    print("released", locks.get_lock_sync(name).state)


def acquire_once(name: str) -> None:
    # Some libraries repeat a request only on a connection that was used before.
    locks.get_lock_sync(name)
    try:
        print("acquired", acquire(name, "ann").token)
    except api.ApiException as refusal:
        print("refused", refusal.status)
    except httpx.TransportError:
        print("no answer")


{"tour": tour, "acquire": acquire_once}[sys.argv[1]](sys.argv[2])
