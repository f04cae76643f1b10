"""APScheduler runs on several hosts, and the report is sent once. On each host:

python with_apscheduler.py
"""

from datetime import timedelta

import zklock
from apscheduler.schedulers.blocking import BlockingScheduler  # type: ignore[import-untyped]

locks = zklock.Client()


def nightly() -> None:
    try:
        # The keep is longer than any host is late, and shorter than the time to the next run.
        with locks.hold("nightly-report", keep=timedelta(hours=1)):
            print("sent the report", flush=True)
    except zklock.HeldError:
        print("skipped the report", flush=True)


scheduler = BlockingScheduler()
scheduler.add_job(nightly, "cron", hour=3, id="nightly", misfire_grace_time=600)

if __name__ == "__main__":
    scheduler.start()
