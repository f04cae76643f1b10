"""Re-entry where blocks do not nest plainly: in generators, and across the two kinds of client."""

import asyncio
from contextlib import ExitStack, asynccontextmanager, contextmanager

import pytest
from fake import PATIENCE, on_a_loop

import zklock


def enter(locks, **options):
    with locks.hold("x", **options) as lease:
        return lease.token


async def work():
    await asyncio.sleep(PATIENCE)
    pytest.fail("the work was not cancelled")


@contextmanager
def wrapped(locks, name):
    with locks.hold(name) as lease:
        yield lease


@pytest.mark.parametrize("hold", [zklock.Client.hold, wrapped])
@pytest.mark.parametrize("reentrant", [False, True])
def test_a_generators_block_encloses_its_own_code_and_not_its_consumer(service, hold, reentrant):
    locks = service.client()

    def rows():
        with hold(locks, "x") as lease:
            while True:
                yield enter(locks, reentrant=True) == lease.token

    generator = rows()
    assert next(generator)
    with pytest.raises(zklock.HeldError) as left:
        enter(locks, reentrant=reentrant)
    assert type(left.value) is zklock.HeldError
    assert next(generator)


@pytest.mark.parametrize("reentrant", [False, True])
@on_a_loop
async def test_a_consumer_that_breaks_off_gets_a_lease_of_its_own(service, reentrant):
    locks = service.async_client()

    async def tokens():
        async with locks.hold("x"), locks.hold("x", reentrant=True) as lease:
            yield lease.token

    async for token in tokens():  # noqa: B007
        break
    async with locks.hold("x", reentrant=reentrant, wait=PATIENCE) as lease:
        assert lease.token > token


@on_a_loop
async def test_a_context_manager_that_wraps_a_hold_encloses_its_block(service):
    locks = service.client()

    @asynccontextmanager
    async def wrapped_twice():
        with wrapped(locks, "x") as lease:
            yield lease

    async with wrapped_twice() as lease:
        assert enter(locks, reentrant=True) == lease.token
    with ExitStack() as stack:
        [lease] = tuple(stack.enter_context(locks.hold(name)) for name in ["x"])
        assert enter(locks, reentrant=True) == lease.token


def test_the_outer_release_is_a_loss_only_for_a_reentry_that_is_still_open(service):
    locks = service.client()

    def leases():
        with locks.hold("x", reentrant=True) as lease:
            yield lease

    with locks.hold("x"):
        [finished] = leases()
    assert not finished.lost.is_set()

    generator = leases()
    with locks.hold("x", history=True):
        unfinished = next(generator)
    assert unfinished.lost.is_set()
    assert locks.history("x").holds[0].end == "released"
    with pytest.raises(zklock.LeaseLostError, match="released"):
        next(generator)


@on_a_loop
async def test_the_outer_release_stops_an_async_reentry(service):
    locks = service.async_client()

    async def rows():
        async with locks.hold("x", reentrant=True):
            yield 0
            pytest.fail("the work went on without the lock")

    generator = rows()
    async with locks.hold("x"):
        await anext(generator)
    await asyncio.sleep(0)
    with pytest.raises(zklock.LeaseLostError, match="released"):
        await anext(generator)


@on_a_loop
async def test_a_release_inside_a_reentry_is_raised_as_a_loss(service):
    locks = service.async_client()
    with pytest.raises(zklock.LeaseLostError, match="released"):
        async with locks.hold("x") as lease, locks.hold("x", reentrant=True):
            await lease.release()
            await work()


@on_a_loop
async def test_a_loss_cancels_an_async_reentry_into_a_blocking_hold(service):
    with pytest.raises(zklock.LeaseLostError), service.client().hold("x"):
        async with service.async_client().hold("x", reentrant=True):
            service.lose("x")
            await work()


@on_a_loop
async def test_a_loss_cancels_a_task_once_however_often_it_has_entered(service):
    class Counting(asyncio.Task):
        cancellations = 0

        def cancel(self, msg=None):
            self.cancellations += 1
            return super().cancel(msg)

    async def job():
        locks = service.async_client()
        async with locks.hold("x"), locks.hold("x", reentrant=True):
            service.lose("x")
            await work()

    task = Counting(job())
    with pytest.raises(zklock.LeaseLostError):
        await task
    assert task.cancellations == 1
