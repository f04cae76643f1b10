"""An `async with` block inside an async generator, whose lease is lost."""

import asyncio
import itertools
import sys
from contextlib import AsyncExitStack, asynccontextmanager

import pytest
from fake import PATIENCE, on_a_loop

import zklock


@pytest.fixture
def service(service):
    yield service
    assert sys.gettrace() is None


@asynccontextmanager
async def wrapped(locks, name):
    async with AsyncExitStack() as stack:
        yield await stack.enter_async_context(locks.hold(name))


async def rows(hold):
    async with hold:
        for row in itertools.count():
            yield row


async def in_another_task(awaitable):
    return await asyncio.ensure_future(awaitable)


async def in_this_task(awaitable):
    return await awaitable


holds = pytest.mark.parametrize("hold", [zklock.AsyncClient.hold, wrapped])
steps = pytest.mark.parametrize("step", [in_this_task, in_another_task])


@holds
@steps
@on_a_loop
async def test_a_loss_at_a_yield_spares_the_consumer_and_is_raised_by_the_next_step(service, hold, step):
    generator = rows(hold(service.async_client(), "x"))
    await step(anext(generator))
    service.lose("x")
    await asyncio.sleep(0.01)
    with pytest.raises(zklock.LeaseLostError):
        await step(anext(generator))


@holds
@steps
@on_a_loop
async def test_a_loss_ends_an_await_inside_the_generator(service, hold, step):
    async def slow_rows():
        async with hold(service.async_client(), "x"):
            yield 0
            asyncio.get_running_loop().call_soon(service.lose, "x")
            await asyncio.sleep(PATIENCE)
            pytest.fail("the work was not cancelled")

    generator = slow_rows()
    await step(anext(generator))
    with pytest.raises(zklock.LeaseLostError):
        await step(anext(generator))


@on_a_loop
async def test_several_generators_each_hear_of_their_loss_and_release(service):
    locks = service.async_client()

    async def one_row(name):
        async with locks.hold(name, max_hold=1000, ttl=2000):
            yield 0

    generators = [one_row(name) for name in "abc"]
    for generator in generators:
        await anext(generator)
    service.advance(1001)
    await asyncio.sleep(0.01)
    await generators.pop().aclose()
    for generator in generators:
        with pytest.raises(zklock.LeaseLostError):
            await anext(generator)
    assert [state async for state in locks.list()] == []


@on_a_loop
async def test_a_block_around_a_wrapped_hold_is_cancelled(service):
    with pytest.raises(zklock.LeaseLostError):
        async with wrapped(service.async_client(), "x"):
            service.lose("x")
            await asyncio.sleep(PATIENCE)
            pytest.fail("the work was not cancelled")
