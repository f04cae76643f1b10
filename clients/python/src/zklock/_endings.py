"""What a release says of how its hold ended. The history records that, and block_on acts on it."""

from dataclasses import dataclass
from typing import Literal, get_args

from ._errors import InvalidError
from ._terms import choice

End = Literal["released", "failed", "forced"]

_MAX_REASON_BYTES = 255


@dataclass(frozen=True)
class Ending:
    end: End = "released"
    reason: str = ""
    keep: float = 0.0
    """For how many more seconds the lock stays taken."""

    def __post_init__(self) -> None:
        choice("end", self.end, get_args(End))


# No work began under such a grant, so it must not block its lock.
UNUSED = Ending("released", "the grant was not used")


def shorten(reason: str) -> str:
    """Make a reason one that the service takes, since a refused release would let the lease expire."""
    if not isinstance(reason, str):
        raise InvalidError(f"the reason is of type {type(reason).__name__}; give a str")
    return reason.encode(errors="replace")[:_MAX_REASON_BYTES].decode(errors="ignore")
