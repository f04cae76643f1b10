"""The adapter for the blocking Python client. It holds locks on the main thread, where Ctrl-C arrives."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue

import zklock

from protocol import Command, WorkError, check, commands, emit, increment, reporting_the_end

locks = zklock.Client()
steps: SimpleQueue[Command] = SimpleQueue()


def listen() -> None:
    for command in commands():
        if command.do == "cancel":
            signal.pthread_kill(main_thread, signal.SIGINT)
        else:
            steps.put(command)
    os._exit(0)


def report_loss(lease: zklock.Lease) -> None:
    lease.lost.wait()
    emit("stop")


def work(lease: zklock.Lease) -> None:
    threading.Thread(target=report_loss, args=[lease], daemon=True).start()
    emit("holding", token=str(lease.token))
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
            case "finish":
                return
            case "fail":
                raise WorkError


main_thread = threading.get_ident()
signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background job starts with it ignored.
threading.Thread(target=listen, daemon=True).start()
while True:
    hold = steps.get()
    with (
        reporting_the_end(),
        locks.hold(hold.name, owner=hold.owner, ttl=hold.ttl_seconds, wait=hold.wait_seconds) as held,
    ):
        work(held)
