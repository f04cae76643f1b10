"""The adapter for the blocking Python client. It holds locks on the main thread, where Ctrl-C arrives."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue

import zklock

import protocol
from protocol import Command, WorkError, check, commands, double, emit, increment, reporting

locks = double.client() if double else zklock.Client()
acquired: dict[str, zklock.Lease] = {}
steps: SimpleQueue[Command] = SimpleQueue()


def listen() -> None:
    for command in commands():
        if command.do == "cancel":
            signal.pthread_kill(main_thread, signal.SIGINT)
            steps.put(command)  # This wakes a thread that began to wait just after the signal.
        elif command.do == "hold" or command.is_for_the_work:
            steps.put(command)
        else:
            with reporting("answered") as answer:
                answer.update(call(command))
    os._exit(0)


def report_loss(lease: zklock.Lease) -> None:
    lease.lost.wait()
    emit("stop")


def work(lease: zklock.Lease) -> None:
    threading.Thread(target=report_loss, args=[lease], daemon=True).start()
    emit("holding", **protocol.of_lease(lease))
    while True:
        step = steps.get()
        match step.do:
            case "check":
                check(lease, step.block_seconds)
            case "inspect":
                with ThreadPoolExecutor(step.count) as threads:
                    list(threads.map(locks.inspect, [lease.name] * step.count))
                emit("inspected")
            case "increment":
                increment(step.url, lease.token)
            case "nest":
                with reporting("nested", outcome="done"), locks.hold(step.name, **step.options()):
                    pass
            case "finish":
                return
            case "fail":
                raise WorkError


def call(command: Command) -> protocol.Fields:
    name = command.name
    token = int(command.token or 0)
    match command.do:
        case "grant":
            return protocol.of_lease(locks.grant(name, **command.options()))
        case "renew":
            locks.renew(name, token)
        case "renew_many":
            return protocol.of_renewals(locks.renew_many(command.names_and_tokens()))
        case "release":
            locks.release(name, token, end=command.end, reason=command.reason, keep=command.keep_seconds)
        case "revoke":
            locks.revoke(name, token, reason=command.reason)
        case "clear":
            locks.clear(name, token, reason=command.reason)
        case "state":
            return protocol.of_state(locks.inspect(name))
        case "history":
            page = locks.history(name, limit=command.limit, cursor=command.cursor, at=command.moment())
            return protocol.of_history(page)
        case "list":
            return protocol.of_locks(locks.list(name, blocked=command.blocked))
        case "usage":
            return {"max_bytes": locks.usage().max_bytes}
        case "acquire":
            acquired[name] = locks.acquire(name, **command.options())
            return protocol.of_lease(acquired[name])
        case "lost":
            return protocol.of_losses(acquired.values())
        case "drop":
            acquired.pop(name).release()
        case _:
            return protocol.control_double(command)
    return {}


main_thread = threading.get_ident()
signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background job starts with it ignored.
threading.Thread(target=listen, daemon=True).start()
while True:
    asked = steps.get()
    if asked.do == "hold":
        with reporting("ended", outcome="done"), locks.hold(asked.name, **asked.options()) as held:
            work(held)
