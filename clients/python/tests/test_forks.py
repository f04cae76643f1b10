"""Each test forks in a program of its own, so that the child can end as programs really do."""

import subprocess
import sys

import pytest
from fake import PATIENCE, TOKEN, grant

PRELUDE = f"""
import asyncio, os, sys, threading, time, zklock
from zklock import _clock

locks = zklock.Client(sys.argv[1], attempt_timeout={PATIENCE})

def play_child(lease):
    now = _clock.now
    _clock.now = lambda: now() + 400  # This makes the parent's lease due for renewal.
    with locks.hold("child"):
        time.sleep(2 * _clock.CHECK_EVERY)
    try:
        lease.check()
    except zklock.LeaseLostError as error:
        print(error.reason, lease.lost.is_set(), flush=True)
"""

BLOCKING = """
with locks.hold("parent", ttl=1000) as lease:
    if os.fork() == 0:
        play_child(lease)
        sys.exit()
    os.wait()
    lease.check()
"""

ASYNCIO = f"""
async def main():
    async with zklock.AsyncClient(sys.argv[1], attempt_timeout={PATIENCE}) as client:
        lease = await client.acquire("parent", ttl=1000)
        if os.fork() == 0:
            await lease.release()
            play_child(lease)
            os._exit(0)  # Asyncio cannot wind its loop down in a child.
        os.wait()
        await lease.release()

asyncio.run(main())
"""


def run(program, replica):
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", PRELUDE + program, replica.url]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=4 * PATIENCE)
    assert (ended.returncode, ended.stderr) == (0, "")
    return ended.stdout


@pytest.mark.parametrize("program", [BLOCKING, ASYNCIO], ids=["blocking", "asyncio"])
def test_a_child_neither_renews_nor_releases_and_can_take_its_own_lock(replica, program):
    replica.script("PUT", grant(name="parent"), grant(name="child"))
    assert run(program, replica) == "forked True\n"
    assert not replica.seen("POST")
    targets = [request.target for request in replica.seen("DELETE")]
    assert targets == [f"/locks/child?token={TOKEN}", f"/locks/parent?token={TOKEN}"]
    parent, child = replica.seen("PUT")
    assert parent.port != child.port
    assert parent.body["owner"] != child.body["owner"]


def test_a_childs_exit_leaves_the_parents_open_request_alone(replica):
    program = """
waiter = threading.Thread(target=locks.grant, args=["x"])
waiter.start()
locks.inspect("is the request open?")
if os.fork() == 0:
    sys.exit()
os.wait()
locks.inspect("the child has ended")
waiter.join()
"""
    replica.script("GET", lambda request: replica.expect("PUT") and replica.usually["GET"])
    replica.script("PUT", lambda request: replica.expect("GET", 2) and grant())
    run(program, replica)
    assert len(replica.seen("PUT")) == 1
