import asyncio
import gc
import math
import sys

import pytest
from fake import HELD, PATIENCE, REVOKED, SILENT, TOKEN, TTL, grant, on_a_loop

import zklock
from zklock import _descriptors


@pytest.fixture
def locks(replica):
    return zklock.AsyncClient(replica.url, attempt_timeout=PATIENCE)


async def work():
    await asyncio.sleep(PATIENCE)
    pytest.fail("the work was not cancelled")


@on_a_loop
async def test_a_loss_cancels_the_block_and_becomes_the_typed_error(locks, replica, suspend):
    replica.script("POST", REVOKED)
    with pytest.raises(zklock.LeaseLostError, match="revoked"):
        async with locks.hold("x", ttl=TTL) as lease:
            suspend(301)
            await work()
    assert await lease.lost.wait()
    assert len(replica.seen("DELETE")) == 1
    if sys.version_info >= (3, 11):
        assert asyncio.current_task().cancelling() == 0


@on_a_loop
async def test_a_check_is_right_before_the_loop_runs_again(locks, suspend):
    with pytest.raises(zklock.LeaseLostError, match="not renewed"):
        async with locks.hold("x", ttl=TTL) as lease:
            suspend(791)
            assert lease.lost.is_set()
    await asyncio.sleep(0.01)  # No cancellation is left over for the code after the block.


@on_a_loop
async def test_a_block_that_swallows_the_cancellation_still_raises(locks, suspend):
    with pytest.raises(zklock.LeaseLostError):
        async with locks.hold("x", ttl=TTL):
            suspend(791)
            with pytest.raises(asyncio.CancelledError):
                await work()


@on_a_loop
async def test_losing_the_outer_lock_releases_the_inner(locks, replica, suspend):
    replica.script("PUT", grant(name="outer"), grant(name="inner", token=7, ttl_seconds=10 * TTL))
    with pytest.raises(zklock.LeaseLostError, match="'outer'"):
        async with locks.hold("outer", ttl=TTL), locks.hold("inner", ttl=10 * TTL):
            suspend(791)
            await work()
    targets = [request.target for request in replica.seen("DELETE")]
    assert targets == [
        "/locks/inner?token=7&end=failed&reason=CancelledError",
        f"/locks/outer?token={TOKEN}&end=failed&reason=the+lease+was+lost%3A+it+was+not+renewed+in+time",
    ]


@on_a_loop
async def test_a_cancellation_from_outside_stays_one_and_releases(locks, replica):
    @locks.hold("x")
    async def job():
        asyncio.current_task().cancel()
        await work()

    task = asyncio.create_task(job())
    await asyncio.wait([task])
    assert task.cancelled()
    assert [request.query for request in replica.seen("DELETE")] == [
        {"end": "failed", "reason": "CancelledError"}
    ]


@pytest.mark.skipif(sys.version_info < (3, 13), reason="earlier Pythons do not count cancellations reliably")
@on_a_loop
async def test_only_the_block_that_swallowed_a_cancellation_has_failed(locks, replica):
    async with locks.hold("x"):
        asyncio.current_task().cancel()
        with pytest.raises(asyncio.CancelledError):
            await work()
    async with locks.hold("x"):
        pass
    asyncio.current_task().uncancel()
    assert [request.query.get("end") for request in replica.seen("DELETE")] == ["failed", None]


@pytest.mark.skipif(sys.version_info < (3, 11), reason="Python 3.10 does not count cancellations")
@on_a_loop
async def test_a_loss_does_not_swallow_a_cancellation_from_outside(locks, suspend):
    with pytest.raises(asyncio.CancelledError):
        async with locks.hold("x", ttl=TTL) as lease:
            suspend(791)
            assert lease.lost.is_set()
            asyncio.current_task().cancel()
            await work()
    assert asyncio.current_task().uncancel() == 0


@on_a_loop
async def test_cancelling_a_wait_gives_the_place_up_and_releases_a_racing_grant(locks, replica):
    replica.script("PUT", SILENT, grant(token=7, replayed=True))
    waiting = asyncio.create_task(locks.acquire("x", wait=math.inf))
    await asyncio.to_thread(replica.expect, "PUT")
    waiting.cancel()
    await asyncio.wait([waiting])
    assert waiting.cancelled()
    first, last = replica.seen("PUT")
    assert (last.key, last.body["wait_seconds"]) == (first.key, 0)
    assert [request.target for request in replica.seen("DELETE")] == [
        "/locks/x?token=7&reason=the+grant+was+not+used"
    ]


@on_a_loop
async def test_long_waits_leave_connections_for_renewals(locks, replica, suspend, eventually):
    async with locks.hold("x", ttl=TTL) as lease:
        replica.usually["PUT"] = lambda request: SILENT if request.body["wait_seconds"] else HELD
        waits = [asyncio.create_task(locks.acquire("y", wait=math.inf)) for _ in range(150)]
        await asyncio.to_thread(replica.expect, "PUT", 1 + len(waits))
        suspend(301)
        await asyncio.to_thread(eventually, lambda: lease.remaining() > 900)
        for wait in waits:
            wait.cancel()
        await asyncio.wait(waits)


def test_a_client_outlives_an_event_loop(locks, replica):
    for _ in range(2):
        assert asyncio.run(locks.grant("x")).token == TOKEN
    assert len(replica.seen("PUT")) == 2


def test_the_decorator_refuses_a_plain_function(locks):
    with pytest.raises(TypeError, match="async functions only"):
        locks.hold("x")(lambda: None)


@on_a_loop
async def test_a_loss_is_noticed_after_the_program_has_cancelled_all_other_tasks(locks, suspend):
    with pytest.raises(zklock.LeaseLostError, match="not renewed"):
        async with locks.hold("x", ttl=TTL):
            others = asyncio.all_tasks() - {asyncio.current_task()}
            for task in others:
                task.cancel()
            await asyncio.gather(*others, return_exceptions=True)
            suspend(791)
            await work()


@on_a_loop
async def test_a_lease_is_renewed_while_the_loop_is_blocked(locks, suspend, eventually):
    async with locks.hold("x", ttl=TTL) as lease:
        suspend(301)
        eventually(lambda: lease.remaining() > 900)


def test_only_a_lease_that_is_in_use_outlives_its_loop(locks, replica, suspend):
    replica.script("PUT", grant(token=5), grant(token=6), grant(token=7))
    hold = locks.hold("x", ttl=TTL)
    asyncio.run(hold.__aenter__())
    asyncio.run(locks.acquire("x", ttl=TTL))
    lease = asyncio.run(locks.acquire("x", ttl=TTL))
    gc.collect()
    suspend(301)
    assert replica.expect("POST")[0].tokens == [7]
    asyncio.run(lease.release())


@on_a_loop
async def test_a_stuck_renewal_does_not_delay_the_cancellation(locks, replica, suspend):
    replica.usually["POST"] = SILENT
    with pytest.raises(zklock.LeaseLostError, match="not renewed"):
        async with locks.hold("x", ttl=TTL):
            suspend(301)
            replica.expect("POST")
            suspend(490)
            await asyncio.wait_for(work(), PATIENCE / 2)


async def handle_a_task_groups_error():
    async def fail():
        raise KeyError

    with pytest.raises(ExceptionGroup):  # noqa: F821
        async with asyncio.TaskGroup() as group:
            group.create_task(fail())


@pytest.mark.skipif(sys.version_info < (3, 11), reason="Python 3.10 has no task groups")
@on_a_loop
async def test_a_handled_error_of_a_task_group_is_no_failure(locks, replica):
    async with locks.hold("x", ttl=TTL, keep=500):
        await handle_a_task_groups_error()
    assert [list(request.query) for request in replica.seen("DELETE")] == [["keep_seconds"]]


@pytest.mark.skipif(sys.version_info < (3, 11), reason="Python 3.10 has no task groups")
@pytest.mark.parametrize("wait_for", [asyncio.ensure_future, asyncio.gather, lambda awaitable: awaitable])
@on_a_loop
async def test_a_loss_after_a_handled_error_of_a_task_group_is_the_typed_error(locks, suspend, wait_for):
    with pytest.raises(zklock.LeaseLostError):
        async with locks.hold("x", ttl=TTL):
            await handle_a_task_groups_error()
            suspend(791)
            await wait_for(work())


@pytest.mark.skipif(sys.version_info < (3, 11), reason="Python 3.10 does not count cancellations")
@on_a_loop
async def test_a_loss_during_the_clean_up_after_a_cancellation_does_not_swallow_it(locks, suspend):
    with pytest.raises(asyncio.CancelledError):
        async with locks.hold("x", ttl=TTL):
            asyncio.current_task().cancel()
            try:
                await work()
            finally:
                suspend(791)
                await work()


def test_a_loss_wakes_a_waiter_on_a_later_loop(locks, suspend):
    lease = asyncio.run(locks.acquire("x", ttl=TTL))

    async def wait(jump):
        waiting = asyncio.create_task(lease.lost.wait())
        await asyncio.sleep(0)
        suspend(jump)
        await asyncio.wait([waiting], timeout=PATIENCE if jump else 0)
        return waiting.done() and waiting.result()

    assert not asyncio.run(wait(0))
    assert asyncio.run(wait(791))


@on_a_loop
async def test_requests_that_wait_for_a_turn_leave_a_frozen_replica_together(replica, second, monkeypatch):
    monkeypatch.setattr(_descriptors, "for_short_requests", lambda: 2)
    replica.usually["DELETE"] = SILENT
    locks = zklock.AsyncClient([replica.url, second.url], attempt_timeout=0.3, retry_for=4 * PATIENCE)
    await asyncio.gather(*(locks.release("x", token) for token in range(1, 41)))
    assert len(replica.seen("DELETE")) < 30  # It is 2, and 2 more whenever the other replica is slow.
