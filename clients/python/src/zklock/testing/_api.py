"""The service's routes, answered from memory."""

import json
import math
from datetime import datetime
from urllib.parse import parse_qsl, unquote

from .._clock import Clock
from .._models import WAIT_DISCOUNT, Json
from .._plans import Answer, Pause, Plan, Request
from .._replicas import Replicas
from .._settings import Settings
from . import _checks, _views
from ._checks import Claim, Refusal, require
from ._locks import Hold, Locks

# A request that waits looks at the locks this often.
_LOOK_EVERY = Pause(0.01)

_Query = dict[str, str]


class InMemoryReplicas(Replicas):
    def __init__(self, settings: Settings, clock: Clock, api: "Api") -> None:
        super().__init__(settings, clock)
        self._api = api

    def longest_wait(self, ttl: float) -> float:
        return math.inf  # Nothing cuts a request here.

    def exchange(self, replica: int, request: Request, timeout: float) -> Plan[Answer]:
        try:
            body = yield from self._api.answer(request)
        except Refusal as refusal:
            return Answer(refusal.status, json.dumps(refusal.problem).encode(), self.clock.now())
        # An answer takes no time, so a lease starts now however long it was waited for.
        sent = self.clock.now() - body.get("waited_seconds", 0) * WAIT_DISCOUNT
        return Answer(request.success, json.dumps(body).encode(), sent)


class Api:
    def __init__(self, locks: Locks) -> None:
        self._locks = locks
        # These are the keys whose waits have run out. A client repeats such a request at once, and
        # must not find a lock that came free later in the same jump of the clock.
        self._waited_out: set[str] = set()

    def answer(self, request: Request) -> Plan[Json]:
        path, _, parameters = request.target.partition("?")
        route, _, escaped = path[1:].partition("/")
        name = _checks.name(unquote(escaped)) if escaped else ""
        query = dict(parse_qsl(parameters))
        body = request.body or {}
        if request.method == "PUT":
            return (yield from self._acquire(_checks.claim(name, body), request))
        if "after" in query:
            return (yield from self._watch(name, query["after"], request.wait))
        with self._locks.now() as now:
            if request.method == "DELETE":
                return self._delete(name, query)
            if request.method == "POST" and name:
                return self._renew(name, body, now)
            if request.method == "POST":
                return {"results": [self._renew_entry(entry, now) for entry in body["leases"]]}
            if route == "history":
                return self._history(name, query)
            if route == "usage":
                return _views.usage(self._locks)
            return _views.state(self._locks, name) if name else self._list(query)

    def occupy(self, name: str, owner: str) -> int:
        claim = Claim(((name,),), ttl=_checks.WEEK, owner=owner)
        hold = self._locks.join(claim, 0).hold
        if hold is None:
            raise self._conflict(claim)
        hold.is_occupant = True
        return hold.token

    def renewable(self, name: str, token: int) -> Hold:
        hold = self._find(name, token)
        if hold.finished:
            raise Refusal(410, "not_holder", f"token {token} has finished with {name!r}, which is only kept")
        if hold.revoked:
            raise Refusal(410, "not_holder", f"token {token} was revoked", revoked=True)
        return hold

    def _acquire(self, claim: Claim, request: Request) -> Plan[Json]:
        locks = self._locks
        with locks.now():
            if request.idempotency_key in self._waited_out:
                self._waited_out.remove(request.idempotency_key)
                raise self._conflict(claim)
            place = locks.join(claim, request.wait)
        try:
            while True:
                with locks.now() as now:
                    if hold := place.hold:
                        hold.restart(now)
                        previous = _views.record(hold.previous) if hold.previous else None
                        return {**_views.lease(hold, hold.names[0], now - place.since), "previous": previous}
                    if place not in locks.queue:
                        if request.wait:
                            self._waited_out.add(request.idempotency_key)
                        raise self._conflict(claim)
                yield _LOOK_EVERY
        except Refusal:
            raise
        except BaseException:  # The caller has gone.
            with locks.now():
                locks.leave(place)
                if place.hold and place.hold.token in locks.holds:
                    locks.end(place.hold, "released", "the grant was not used")
                self._waited_out.add(request.idempotency_key)
            raise

    def _conflict(self, claim: Claim) -> Refusal:
        locks = self._locks

        def naming(name: str, view: Json) -> Json:
            return {**view, "name": name} if len(claim.names) > 1 else view

        blocked = [name for name in claim.names if name in locks.blocks]
        if all(set(choice) & set(blocked) for choice in claim.choices):
            blocked_by = naming(blocked[0], _views.record(locks.blocks[blocked[0]]))
            return Refusal(409, "blocked", "the lock is blocked", blocked_by=blocked_by)
        holders = [naming(name, _views.holder(hold)) for name in claim.names for hold in locks.holders(name)]
        return Refusal(409, "held", "others held the lock, or were ahead in its queue", holders=holders)

    def _watch(self, name: str, version: str, wait: float) -> Plan[Json]:
        deadline = self._locks.clock.now() + wait
        while True:
            with self._locks.now() as now:
                state = _views.state(self._locks, name)
            if state["version"] != version or now >= deadline:
                return state
            yield _LOOK_EVERY

    def _find(self, name: str, token: int) -> Hold:
        require(isinstance(token, int) and token > 0, "a token is a positive integer")
        hold = self._locks.holds.get(token)
        if hold is None or name not in hold.names:
            raise Refusal(410, "not_holder", f"token {token} does not hold {name!r}")
        return hold

    def _renew(self, name: str, body: Json, now: float) -> Json:
        hold = self.renewable(name, body["token"])
        ttl = _checks.ttl(body.get("ttl_seconds", hold.ttl))
        require(ttl >= hold.ttl, f"ttl_seconds is below the lease's {hold.ttl:g}, which cannot be shortened")
        hold.ttl = ttl
        if not hold.is_occupant:
            hold.restart(now)
        return _views.lease(hold, name)

    def _renew_entry(self, entry: Json, now: float) -> Json:
        try:
            return {"status": 200, **self._renew(_checks.name(entry["name"]), entry, now)}
        except Refusal as refusal:
            return refusal.problem

    def _delete(self, name: str, query: _Query) -> Json:
        require(query["token"].isdecimal(), "a token is a positive integer")
        token = int(query["token"])
        reason = _checks.label("reason", query.get("reason", ""))
        end = query.get("end", "released")
        keep = float(query.get("keep_seconds", 0))
        require(not keep or end == "released", f"keep_seconds says that the work is done, but end is {end}")
        if "clear" in query:
            block = self._locks.blocks.get(name)
            if block is None or block.token != token:
                raise Refusal(410, "not_holder", f"token {token} does not block {name!r}")
            self._locks.clear(block, reason)
            return {}
        hold = self._find(name, token)
        if "revoke" in query:
            hold.revoked = True
        elif keep and not hold.revoked:
            self._locks.keep(hold, keep, reason)
        else:
            self._locks.end(hold, end, reason)
        return _views.holder(hold)

    def _list(self, query: _Query) -> Json:
        locks = self._locks
        names = set(locks.blocks)
        if query.get("state") != "blocked":
            names.update(name for hold in locks.holds.values() for name in hold.names)
            names.update(name for place in locks.queue for name in place.claim.names)
        prefix = _checks.normal(query.get("prefix", ""))
        return {"locks": [_views.state(locks, name) for name in sorted(names) if name.startswith(prefix)]}

    def _history(self, name: str, query: _Query) -> Json:
        limit = int(query["limit"])
        require(1 <= limit <= 1000, "limit is from 1 to 1000")
        require(query.get("cursor", "0").isdecimal(), "the cursor did not come from this service")
        holds = [hold for hold in self._locks.history[name] if hold.token < float(query.get("cursor", "inf"))]
        if "at" in query:
            moment = datetime.fromisoformat(query["at"]).timestamp() - _views.EPOCH
            holds = [hold for hold in holds if hold.acquired <= moment <= hold.ended]
        cursor = str(holds[limit - 1].token) if len(holds) > limit else ""
        return {"holds": [_views.record(hold) for hold in holds[:limit]], "next_cursor": cursor}
