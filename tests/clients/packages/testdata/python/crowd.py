"""One holder and 300 waiters share 256 descriptors. The argument is "threads" or "tasks"."""

import asyncio
import math
import resource
import sys
import threading
import time

import zklock

WAITERS = 300
NAME = f"crowd-{sys.argv[1]}"

resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
locks = zklock.Client(retry_for=120)
tokens = set()


def wait_on_a_thread() -> None:
    with locks.hold(NAME, wait=math.inf, ttl=120) as lease:
        tokens.add(lease.token)


async def wait_in_tasks() -> None:
    async def wait() -> None:
        async with client.hold(NAME, wait=math.inf, ttl=120) as lease:
            tokens.add(lease.token)

    async with zklock.AsyncClient(retry_for=120) as client:
        await asyncio.gather(*(wait() for _ in range(WAITERS)))


if sys.argv[1] == "threads":
    threads = [threading.Thread(target=wait_on_a_thread, daemon=True) for _ in range(WAITERS)]
else:
    threads = [threading.Thread(target=lambda: asyncio.run(wait_in_tasks()), daemon=True)]

# This lease is long enough for a slow machine, and yet is renewed every few seconds.
with locks.hold(NAME, ttl=120, ride_out=88) as holder:
    for thread in threads:
        thread.start()
    while locks.inspect(NAME).waiter_count < 64:
        time.sleep(0.1)
    before = holder.grant.renewed_at
    while holder.grant.renewed_at == before:
        holder.check()
        time.sleep(0.1)
    print("renewed")

    files = [open(__file__) for _ in range(64)]  # noqa: SIM115
    for file in files:
        file.close()
    print("opened files")

    # This lock is busy at first, so its caller has to wait beside the crowd.
    locks.release(f"{NAME}/other", locks.grant(f"{NAME}/other", ttl=120).token, keep=4)
    with locks.hold(f"{NAME}/other", wait=120, ttl=120):
        print("took another lock")

for thread in threads:
    thread.join()
assert len(tokens) == WAITERS, f"only {len(tokens)} had their turns"
print(len(tokens), "had their turns")
