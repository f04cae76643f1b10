"""The threads that renew the leases of all the clients in a process, blocking or not.

There are two, so that one watches the clock while the other waits for an answer. More start while
requests are stuck. The program's threads never wait for them, so no finaliser can hang on them.
"""

import _thread
import logging
import os
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from . import _clock
from ._blocking import RenewalDriver
from ._schedule import PATIENCE, Attempt, Schedule
from ._unpatched import unpatched

_MIN_THREADS = 2
# Once so many are busy, a client gets more only for the PATIENCE attempts that one renewal can have open.
_SHARED_THREADS = 64
# A thread waits only so long for another's look at the schedules, since a finaliser may have stalled that.
_MAX_WAIT_FOR_TURN = 0.25

_log = logging.getLogger("zklock")


class Renewer:
    def __init__(self) -> None:
        allocate_lock = unpatched(_thread, "allocate_lock", _thread.allocate_lock)
        self._start_thread = unpatched(_thread, "start_new_thread", _thread.start_new_thread)
        self._driver = RenewalDriver()
        self._schedules: set[Schedule] = set()
        self._turn = allocate_lock()
        self._wake_up = allocate_lock()  # Releasing this wakes one thread.
        self._started = False
        self._idle: set[object] = set()
        self._busy: dict[object, Schedule] = {}
        self._asleep: set[object] = set()  # These are idle, and have no clock to watch.

    def start(self) -> None:
        """Make sure of the threads. None can run once the interpreter is finalising."""
        if not self._started and not sys.is_finalizing():
            for _ in range(_MIN_THREADS):
                self._start_thread(self._work, ())
            self._started = True

    def serve(self, schedule: Schedule, due_in: float) -> None:
        """Take note of a schedule's new lease, which needs attention after so many seconds."""
        self._schedules.add(schedule)
        if self._asleep or due_in < _clock.CHECK_EVERY:
            self._wake_one()

    def _wake_one(self) -> None:
        with suppress(RuntimeError):  # A wake-up is pending already.
            self._wake_up.release()

    def _work(self) -> None:
        me = object()
        while True:
            try:
                if not self._work_once(me):
                    return
            except Exception:  # Even a MemoryError must not end all renewals.
                _log.exception("a renewal failed unexpectedly")
                self._wake_up.acquire(timeout=_clock.CHECK_EVERY)

    def _work_once(self, me: object) -> bool:
        """Make an attempt or sleep. Return False if this thread is no longer needed."""
        with self._taking_turns():
            self._busy.pop(me, None)
            self._idle.add(me)
            job = self._take()
            if job:
                self._idle.discard(me)
                self._busy[me] = job[0]
            elif len(self._idle) > _MIN_THREADS:
                self._idle.discard(me)
                self._wake_one()
                return False
        if job:
            self._hand_over()
            schedule, attempt = job
            self._driver.run(schedule.run(attempt))
        else:
            self._sleep(me)
        return True

    @contextmanager
    def _taking_turns(self) -> Iterator[None]:
        has_turn = self._turn.acquire(timeout=_MAX_WAIT_FOR_TURN)
        try:
            yield
        finally:
            if has_turn:
                self._turn.release()

    def _take(self) -> tuple[Schedule, Attempt] | None:
        busy_for = Counter(self._busy.copy().values())
        for schedule in self._schedules.copy():
            if len(self._busy) >= _SHARED_THREADS and busy_for[schedule] >= PATIENCE:
                schedule.live()  # This still tells work to stop.
            elif attempt := schedule.take():
                return schedule, attempt
            if not schedule:
                self._schedules.discard(schedule)
                if schedule:  # Another thread has added a lease just now.
                    self._schedules.add(schedule)
        return None

    def _hand_over(self) -> None:
        """Leave a thread to watch the clock."""
        if self._idle:
            self._wake_one()
        else:
            with suppress(RuntimeError):  # Renewing is still better than not.
                self._start_thread(self._work, ())

    def _sleep(self, me: object) -> None:
        self._asleep.add(me)  # This comes first, so that whoever adds a schedule after our look wakes us.
        schedules = self._schedules.copy()
        if not schedules:
            self._wake_up.acquire()
        self._asleep.discard(me)
        if self._asleep and self._schedules:
            self._wake_one()  # The other thread must watch too, in case a finaliser stalls this one.
        if schedules:
            nap = min(_clock.CHECK_EVERY, *(schedule.idle_for() for schedule in schedules))
            self._wake_up.acquire(timeout=max(nap, 0.005))


_by_process: dict[int, Renewer] = {}


def of_this_process() -> Renewer:
    """Return the renewer, with its threads running. A forked child gets its own."""
    pid = os.getpid()
    renewer = _by_process.get(pid) or _by_process.setdefault(pid, Renewer())
    renewer.start()
    return renewer
