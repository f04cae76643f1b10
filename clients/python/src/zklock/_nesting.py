"""The holds that enclose the running code: entering one again, and never waiting for one."""

import asyncio
import threading
import unicodedata
from contextvars import ContextVar
from dataclasses import dataclass
from types import FrameType

from . import _generators
from ._errors import DeadlockError
from ._keeper import Keeper
from ._replicas import Replicas
from ._terms import Terms


@dataclass(frozen=True)
class _Block:
    keeper: Keeper
    thread: int
    task: asyncio.Task[object] | None
    generator: int | None
    """The id of the frame of the generator that it is in. The frame itself would keep its variables alive."""

    def is_suspended(self) -> bool:
        """Tell whether its generator is at a `yield`. The consumer is outside, and the block may end."""
        return self.generator is not None and not _generators.is_running(self.generator)

    def is_open(self) -> bool:
        keeper = self.keeper
        return not keeper.closings and not keeper.is_inherited() and keeper.is_wanted()


# A block is never taken out, since a signal could prevent that. It stops counting with its lease.
# Tasks and some threads start with a copy of this, so each block also says who entered it.
_blocks: ContextVar[tuple[_Block, ...]] = ContextVar("zklock blocks", default=())


def note_entry(keeper: Keeper, caller: FrameType) -> None:
    generator = _generators.generator_with_the_block(caller)
    block = _Block(keeper, threading.get_ident(), _current_task(), id(generator) if generator else None)
    still_open = filter(_Block.is_open, _blocks.get())
    _blocks.set((*still_open, block))


def to_reenter(replicas: Replicas, terms: Terms) -> Keeper | None:
    """Return the lease of this very thread or task that gives all that the terms ask for, if any does."""
    for block in _of_this_thread(replicas):
        grant = block.keeper.first
        if block.task is not _current_task():
            continue
        if grant.mode == "shared" and not terms.is_shared:
            continue
        if terms.max_holders not in (None, grant.max_holders):
            continue
        if any(choice <= _names(block.keeper) for choice in _choices(terms)):
            return block.keeper
    return None


def refuse_deadlock(replicas: Replicas, terms: Terms) -> None:
    # A block that is in no task encloses the whole event loop.
    blocks = [block for block in _of_this_thread(replicas) if block.task in (None, _current_task())]
    if not blocks:
        return
    enclosing = [block.keeper for block in blocks if not block.keeper.end_reason()]
    obstacles = [_in_the_way(enclosing, choice, terms) for choice in _choices(terms)]
    if all(obstacles):
        holders = tuple(keeper.grant for keeper in obstacles[0])
        error = DeadlockError(
            f"the request for {terms.name!r} could only wait for itself: this thread or task is inside a "
            f"hold of {holders[0].name!r} (token {holders[0].token}); leave that first, or use reentrant=True"
        )
        error.code = "held"
        error.holders = holders
        error.reason = holders[0].reason
        raise error


def _in_the_way(enclosing: list[Keeper], wanted: set[str], terms: Terms) -> list[Keeper]:
    for name in sorted(wanted):
        keepers = [keeper for keeper in enclosing if name in _names(keeper)]
        limits = [terms.max_holders, *(keeper.first.max_holders for keeper in keepers)]
        excludes = not terms.is_shared or any(keeper.first.mode == "exclusive" for keeper in keepers)
        if keepers and (excludes or any(limit and len(keepers) >= limit for limit in limits)):
            return keepers
    return []


def _of_this_thread(replicas: Replicas) -> list[_Block]:
    urls = set(replicas.settings.urls)
    return [
        block
        for block in _blocks.get()
        if block.thread == threading.get_ident()
        and block.is_open()
        and not block.is_suspended()
        and not urls.isdisjoint(block.keeper.replicas.settings.urls)
    ]


def _choices(terms: Terms) -> list[set[str]]:
    """Return the sets of names, any one of which would satisfy the terms."""
    choices = [[terms.name, *terms.also], *([name] for name in terms.or_)]
    return [{unicodedata.normalize("NFC", name) for name in choice} for choice in choices]


def _names(keeper: Keeper) -> set[str]:
    return {keeper.name, *keeper.first.names}


def _current_task() -> asyncio.Task[object] | None:
    loop = asyncio._get_running_loop()
    return asyncio.current_task(loop) if loop else None
