"""Workers divide the partitions of a topic among themselves. Start any number of them:

python partitions.py orders 100
"""

import math
import random
import sys
import time
from contextlib import suppress

import zklock

locks = zklock.Client()


def give_up(lease: zklock.Lease) -> None:
    with suppress(zklock.LeaseLostError, zklock.UnavailableError):
        lease.release()


def rebalance(topic: str, count: int, owned: dict[str, zklock.Lease]) -> None:
    workers = locks.inspect(f"{topic}/workers").holder_count
    share = math.ceil(count / max(workers, 1))

    for name, lease in list(owned.items()):
        if lease.lost.is_set() or len(owned) > share:
            give_up(owned.pop(name))

    if len(owned) < share:
        taken = {state.name for state in locks.list(f"{topic}/partition/")}
        free = list({f"{topic}/partition/{number}" for number in range(count)} - taken)
        for name in random.sample(free, min(len(free), share - len(owned))):
            with suppress(zklock.HeldError):
                owned[name] = locks.acquire(name)


def process(lease: zklock.Lease) -> None:
    """Handle one batch of a partition's messages, and write with lease.token."""


def work(topic: str, count: int) -> None:
    """Be one of the workers, until that lease is lost."""
    owned: dict[str, zklock.Lease] = {}
    try:
        with locks.hold(f"{topic}/workers", shared=True, wait=math.inf) as membership:
            while True:
                membership.check()
                with suppress(zklock.UnavailableError):
                    rebalance(topic, count, owned)
                for lease in owned.values():
                    if not lease.lost.is_set():
                        process(lease)
                time.sleep(1)
    finally:
        for lease in owned.values():
            give_up(lease)


if __name__ == "__main__":
    while True:
        with suppress(zklock.LeaseLostError):
            work(sys.argv[1], int(sys.argv[2]))
