"""Celery beat runs on several hosts, and the report is sent once. On each host:

CELERY_BROKER_URL=redis://broker celery --app celery_beat worker --beat
"""

from datetime import timedelta

import zklock
from celery import Celery  # type: ignore[import-untyped]
from celery.schedules import crontab  # type: ignore[import-untyped]

app = Celery("reports")
app.conf.beat_schedule = {"nightly": {"task": "nightly", "schedule": crontab(hour=3, minute=0)}}
locks = zklock.Client()


@app.task(name="nightly")  # type: ignore[untyped-decorator]
def nightly() -> None:
    try:
        # The keep is longer than any host or queue is late, and shorter than the time to the next run.
        with locks.hold("nightly-report", keep=timedelta(hours=1)):
            print("sent the report", flush=True)
    except zklock.HeldError:
        print("skipped the report", flush=True)
