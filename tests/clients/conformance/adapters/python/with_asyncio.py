"""The adapter for the asyncio Python client."""

import asyncio
import os

import zklock

import protocol
from protocol import Command, WorkError, check, commands, double, emit, increment, reporting

locks = double.async_client() if double else zklock.AsyncClient()
acquired: dict[str, zklock.AsyncLease] = {}
steps: asyncio.Queue[Command] = asyncio.Queue()


async def work(lease: zklock.AsyncLease) -> None:
    emit("holding", **protocol.of_lease(lease))
    while True:
        try:
            step = await steps.get()
            if step.do == "finish":
                return
            await obey(step, lease)
        except asyncio.CancelledError:
            if not lease.lost.is_set():
                raise
            emit("stop")


async def obey(step: Command, lease: zklock.AsyncLease) -> None:
    match step.do:
        case "check":
            check(lease, step.block_seconds)
        case "inspect":
            await asyncio.gather(*(locks.inspect(lease.name) for _ in range(step.count)))
            emit("inspected")
        case "increment":
            # The counter's answer must be reported, even if the work is told to stop meanwhile.
            incrementing = asyncio.create_task(asyncio.to_thread(increment, step.url, lease.token))
            await asyncio.shield(incrementing)
        case "nest":
            with reporting("nested", outcome="done"):
                async with locks.hold(step.name, **step.options()):
                    pass
        case "fail":
            raise WorkError


async def hold(terms: Command) -> None:
    with reporting("ended", outcome="done"):
        async with locks.hold(terms.name, **terms.options()) as lease:
            await work(lease)


async def call(command: Command) -> protocol.Fields:
    name = command.name
    token = int(command.token or 0)
    match command.do:
        case "grant":
            return protocol.of_lease(await locks.grant(name, **command.options()))
        case "renew":
            await locks.renew(name, token)
        case "renew_many":
            return protocol.of_renewals(await locks.renew_many(command.names_and_tokens()))
        case "release":
            await locks.release(
                name, token, end=command.end, reason=command.reason, keep=command.keep_seconds
            )
        case "revoke":
            await locks.revoke(name, token, reason=command.reason)
        case "clear":
            await locks.clear(name, token, reason=command.reason)
        case "state":
            return protocol.of_state(await locks.inspect(name))
        case "history":
            page = await locks.history(name, limit=command.limit, cursor=command.cursor, at=command.moment())
            return protocol.of_history(page)
        case "list":
            return protocol.of_locks([state async for state in locks.list(name, blocked=command.blocked)])
        case "usage":
            return {"max_bytes": (await locks.usage()).max_bytes}
        case "acquire":
            acquired[name] = await locks.acquire(name, **command.options())
            return protocol.of_lease(acquired[name])
        case "lost":
            return protocol.of_losses(acquired.values())
        case "drop":
            await acquired.pop(name).release()
        case _:
            return protocol.control_double(command)
    return {}


async def main() -> None:
    incoming = commands()
    while command := await asyncio.to_thread(next, incoming, None):
        if command.do == "hold":
            holding = asyncio.create_task(hold(command))
        elif command.do == "cancel":
            holding.cancel()
        elif command.is_for_the_work:
            steps.put_nowait(command)
        else:
            with reporting("answered") as answer:
                answer.update(await call(command))
    os._exit(0)


asyncio.run(main())
