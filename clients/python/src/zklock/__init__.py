"""Take, keep and inspect zklock locks.

    with zklock.Client().hold("account-42", wait=30) as lease:
        save(balance, token=lease.token)

No client can stop a process that is frozen between checking its lease and using
it, so have the protected resource check the fencing token.
"""

from ._async_client import AsyncClient
from ._async_hold import AsyncHold
from ._blocks import current_lease
from ._client import Client
from ._errors import (
    BlockedError,
    DeadlockError,
    DeniedError,
    HeldError,
    InvalidError,
    LeaseLostError,
    NotHolderError,
    OverQuotaError,
    RevokedError,
    UnavailableError,
    UnsupportedError,
    ZklockError,
)
from ._hold import Hold
from ._lease import AsyncLease, BaseLease, Lease
from ._models import Grant, HistoryPage, Holder, PrincipalUse, RecordedHold, State, Usage, Use, Waiter
from ._renewals import Renewal
from ._settings import Config
from ._terms import Options

__all__ = [
    "AsyncClient",
    "AsyncHold",
    "AsyncLease",
    "BaseLease",
    "BlockedError",
    "Client",
    "Config",
    "DeadlockError",
    "DeniedError",
    "Grant",
    "HeldError",
    "HistoryPage",
    "Hold",
    "Holder",
    "InvalidError",
    "Lease",
    "LeaseLostError",
    "NotHolderError",
    "Options",
    "OverQuotaError",
    "PrincipalUse",
    "RecordedHold",
    "Renewal",
    "RevokedError",
    "State",
    "UnavailableError",
    "UnsupportedError",
    "Usage",
    "Use",
    "Waiter",
    "ZklockError",
    "current_lease",
]
