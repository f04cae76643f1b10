"""The requests that renew one lease, or many."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from ._clock import Clock
from ._errors import InvalidError, UnavailableError, ZklockError, from_problem
from ._models import Grant, Json, discount
from ._plans import Plan, Request
from ._replicas import Replicas
from ._retry import retry
from ._terms import Duration, lock_path, seconds, text, whole

MAX_RENEWALS = 1000


@dataclass(frozen=True, kw_only=True)
class Renewal:
    """What became of one lease in renew_many."""

    name: str
    token: int
    error: ZklockError | None = None
    """What renew would have raised. The lease then has only the deadline that it had before."""
    ttl_seconds: float = 0.0
    renew_after_seconds: float = 0.0
    _sent: float = field(repr=False, compare=False)
    _clock: Clock = field(repr=False, compare=False)

    def remaining(self) -> float:
        """Return the seconds for which nobody else can be granted the lock. With an error, it is negative."""
        return self._sent + discount(self.ttl_seconds) - self._clock.now()


def renewal(name: str, token: int, ttl: Duration | None = None) -> Request:
    """Name no TTL unless it is to rise, because somebody may have lengthened the lease."""
    body: Json = {"token": token}
    if ttl is not None:
        body["ttl_seconds"] = seconds("ttl", ttl)
    return Request("POST", lock_path(name), body)


def renew(replicas: Replicas, name: str, token: int, ttl: Duration | None) -> Plan[Grant]:
    request = renewal(name, token, ttl)
    return retry(replicas, lambda replica, timeout: replicas.fetch_grant(replica, request, timeout))


def renew_many(replicas: Replicas, leases: Iterable[Grant | tuple[str, int]]) -> Plan[list[Renewal]]:
    """Retry only while no lease has a definite result, since those that have would run out meanwhile."""
    pairs = [_name_and_token(lease) for lease in leases]
    if len(pairs) > MAX_RENEWALS:
        raise InvalidError(f"there are {len(pairs)} leases; renew at most {MAX_RENEWALS} in one call")

    def attempt(replica: int, timeout: float) -> Plan[list[Renewal]]:
        renewals = yield from attempt_many(replicas, replica, pairs, timeout)
        transient = [each.error for each in renewals if isinstance(each.error, UnavailableError)]
        if len(transient) == len(renewals):
            raise transient[0]
        return renewals

    return (yield from retry(replicas, attempt)) if pairs else []


def attempt_many(
    replicas: Replicas, replica: int, leases: Sequence[tuple[str, int]], timeout: float
) -> Plan[list[Renewal]]:
    request = Request(
        "POST", "/locks", {"leases": [{"name": name, "token": token} for name, token in leases]}
    )
    answer = yield from replicas.send(replica, request, timeout)

    def parse(name: str, token: int, result: Json) -> Renewal:
        if result["status"] != 200:
            error = from_problem(result["status"], result)
            return Renewal(name=name, token=token, error=error, _sent=answer.sent, _clock=replicas.clock)
        if not result["ttl_seconds"] > 0:
            raise ValueError("a lease has a positive TTL")
        return Renewal(
            name=name,
            token=token,
            ttl_seconds=float(result["ttl_seconds"]),
            renew_after_seconds=float(result["renew_after_seconds"]),
            _sent=answer.sent,
            _clock=replicas.clock,
        )

    def parse_all(data: Json) -> list[Renewal]:
        return [parse(*lease, result) for lease, result in zip(leases, data["results"], strict=True)]

    return replicas.decode(replica, answer, parse_all)


def _name_and_token(lease: Grant | tuple[str, int]) -> tuple[str, int]:
    if isinstance(lease, Grant):
        return lease.name, lease.token
    if not isinstance(lease, tuple | list) or len(lease) != 2:
        raise InvalidError(f"a lease is {lease!r}; give a Grant, or a name and a token")
    return text("a lease's name", lease[0]), whole("a lease's token", lease[1])
