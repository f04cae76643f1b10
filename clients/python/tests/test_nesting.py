"""A hold inside a hold, and the names that a decorator makes."""

import asyncio
import contextvars
import math
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from fake import on_a_loop

import zklock
from zklock.testing import FakeService


@pytest.fixture
def locks(service):
    return service.client()


def enter(locks, name="x", **options):
    with locks.hold(name, **options) as lease:
        return lease.token


def test_a_deadlock_is_a_held_error_also_through_another_client(service, locks):
    with locks.hold("x", metadata={"reason": "why"}) as outer:
        for call in (enter, zklock.Client.acquire):
            with pytest.raises(zklock.DeadlockError, match="only wait for itself") as left:
                call(service.client(), "x", wait=math.inf)
        assert isinstance(left.value, zklock.HeldError)
        assert (left.value.holders[0].token, left.value.reason) == (outer.token, "why")
        enter(FakeService().client())
    enter(locks)


def test_an_acquired_lease_is_neither_a_deadlock_nor_entered(locks):
    locks.acquire("x")
    with pytest.raises(zklock.HeldError) as left:
        enter(locks, reentrant=True)
    assert type(left.value) is zklock.HeldError


def test_a_hold_that_is_lost_is_no_deadlock_and_cannot_be_entered(service, locks):
    with pytest.raises(zklock.LeaseLostError), locks.hold("x") as outer:
        service.lose("x")
        assert enter(locks) > outer.token
        with pytest.raises(zklock.LeaseLostError), locks.hold("x", reentrant=True):
            pytest.fail("the block ran")


def test_reentry_has_the_same_token_and_only_the_outermost_releases(locks):
    with locks.hold("x", also=["y"]) as outer:
        for options in ({}, {"name": "y"}, {"shared": True}, {"name": "z", "or_": ["y"]}):
            assert enter(locks, reentrant=True, **options) == outer.token
        with pytest.raises(KeyError), locks.hold("x", reentrant=True):
            raise KeyError
        with pytest.raises(zklock.DeadlockError):
            enter(locks, also=["z"], reentrant=True)
        assert locks.inspect("x").held
    assert enter(locks, reentrant=True) > outer.token


def test_reentry_does_not_make_a_shared_hold_exclusive(locks):
    with locks.hold("x", shared=True), pytest.raises(zklock.DeadlockError):
        enter(locks, reentrant=True)


def test_a_loss_is_raised_by_the_inner_block_too(service, locks):
    with pytest.raises(zklock.LeaseLostError), locks.hold("x"):
        with locks.hold("x", reentrant=True):
            service.lose("x")
        pytest.fail("the outer block went on")


def test_another_thread_is_not_let_in_even_with_a_copy_of_the_context(locks):
    with locks.hold("x"), ThreadPoolExecutor() as threads:
        error = threads.submit(contextvars.copy_context().run, enter, locks, reentrant=True).exception()
    assert type(error) is zklock.HeldError


def test_a_pool_thread_that_began_one_requests_block_does_not_let_another_request_in(locks):
    hold = locks.hold("x")
    contextvars.copy_context().run(hold.__enter__)
    with pytest.raises(zklock.HeldError) as left:
        enter(locks, reentrant=True)
    assert type(left.value) is zklock.HeldError


@on_a_loop
async def test_a_task_enters_again_but_its_child_does_not(service):
    locks = service.async_client()

    async def enter(**options):
        async with locks.hold("x", **options) as lease:
            return lease.token

    async with locks.hold("x") as outer:
        assert await enter(reentrant=True) == outer.token
        with pytest.raises(zklock.DeadlockError):
            await enter(wait=math.inf)
        [error] = await asyncio.gather(enter(reentrant=True), return_exceptions=True)
        assert type(error) is zklock.HeldError


def test_a_block_encloses_a_loop_that_it_runs(service, locks):
    with locks.hold("x"), pytest.raises(zklock.DeadlockError):
        asyncio.run(service.async_client().acquire("x", wait=math.inf))


def test_many_threads_take_turns(locks):
    inside = threading.Lock()

    @locks.hold("x", wait=math.inf, ttl=1000)
    def work(_):
        assert inside.acquire(blocking=False)
        locks.inspect("x")
        inside.release()
        return zklock.current_lease().token

    with ThreadPoolExecutor(40) as threads:
        assert len(set(threads.map(work, range(40)))) == 40


def test_a_decorator_makes_its_names_from_the_arguments(locks):
    @locks.hold("account/{source.id}", also=["account/{target:03d}", "{{all}}"])
    def move(source, target=7):
        return zklock.current_lease().grant.names

    assert move(SimpleNamespace(id="{a}")) == ("account/007", "account/{a}", "{all}")
    assert move(target=8, source=SimpleNamespace(id=1)) == ("account/008", "account/1", "{all}")
    with locks.hold("{id}") as lease:
        assert lease.name == "{id}"


@on_a_loop
async def test_an_async_decorator_does_too(service):
    @service.async_client().hold("account/{number}")
    async def work(number):
        return zklock.current_lease().name

    assert await asyncio.gather(work(1), work(2)) == ["account/1", "account/2"]


@pytest.mark.parametrize("name", ["a/{other}", "a/{}", "a/{0}", "a/{", "a/{id:{width}}"])
def test_a_field_that_the_function_lacks_is_refused_at_decoration(locks, name):
    with pytest.raises(zklock.InvalidError, match="for literal braces"):
        locks.hold(name)(lambda id: None)


def test_an_argument_whose_text_is_an_address_is_refused(locks):
    with pytest.raises(zklock.InvalidError, match="use an attribute"):
        locks.hold("a/{user}")(lambda user: None)(object())
