"""Does what "driver.py acquire NAME" does, with the generator's default SDK."""

import os
import sys

import zklock_api as api

config = api.Configuration(
    host=os.environ["ZKLOCK_URL"],
    access_token=os.environ["ZKLOCK_API_KEY"],
)
locks = api.LocksApi(api.ApiClient(config))
name = sys.argv[2]

locks.get_lock(name)
try:
    terms = api.AcquireRequest(ttl_seconds=600)
    print("acquired", locks.acquire_lock(name, acquire_request=terms).token)
except api.ApiException as refusal:
    print("refused", refusal.status)
