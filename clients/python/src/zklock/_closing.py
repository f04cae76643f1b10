"""The release of a lease that the client has been renewing."""

import math
from contextlib import suppress
from dataclasses import replace

from . import _releases
from ._endings import Ending
from ._errors import InvalidError, LeaseLostError, NotHolderError, UnavailableError, ZklockError, caused_by
from ._keeper import EXPLANATIONS, Keeper
from ._plans import Plan
from ._retry import clean_up_time


class Closing:
    """One release. It may be run again, also while it runs, and then ends as it first did."""

    def __init__(self, keeper: Keeper, ending: Ending) -> None:
        self._keeper = keeper
        self._lost = keeper.error()
        self._keep_left = 0.0
        if ending.end == "released" and self._lost:
            # The work was told to stop, so it may have returned unfinished.
            ending = Ending("failed", f"the lease was lost: {EXPLANATIONS[self._lost.reason]}")
        elif ending.end == "released":
            self._keep_left = keeper.terms.keep - (keeper.replicas.clock.now() - keeper.granted_at)
        self._ending = replace(ending, keep=max(0, math.ceil(self._keep_left)))
        self._deletion = _releases.release(keeper.replicas, keeper.name, keeper.token, self._ending)
        self._outcomes: list[ZklockError | None] = []

    @property
    def keeps(self) -> bool:
        return self._ending.keep > 0

    def run(self, limit: float = math.inf) -> Plan[None]:
        if not self._outcomes:
            try:
                yield from self._release_lost(self._lost, limit) if self._lost else self._release_live(limit)
            except ZklockError as error:
                self._outcomes.append(error)
            else:
                self._outcomes.append(None)
        if failure := self._outcomes[0]:
            raise failure

    def run_briefly(self) -> Plan[None]:
        """Try to finish a release that was interrupted."""
        with suppress(ZklockError):
            yield from self.run(clean_up_time(self._keeper.replicas))

    def _release_live(self, limit: float) -> Plan[None]:
        keeper = self._keeper
        try:
            yield from self._deletion.send(limit)
        except NotHolderError as refusal:
            # A lease that ran out during the release still covered the work.
            if self.keeps or keeper.remaining() > 0:
                raise keeper.describe("revoked" if refusal.revoked else "not_holder", refusal) from refusal
        except InvalidError as refusal:
            if not self.keeps:
                raise
            yield from self._release_without_keep(refusal, limit)
        except UnavailableError as error:
            if not self.keeps:
                raise
            raise caused_by(type(error)(self._explain_failed_keep(error)), error) from error

    def _release_without_keep(self, refusal: InvalidError, limit: float) -> Plan[None]:
        keeper = self._keeper
        plain = replace(self._ending, keep=0)
        with suppress(ZklockError):
            yield from _releases.release(keeper.replicas, keeper.name, keeper.token, plain).send(limit)
        # What was left may just be shorter than ZooKeeper's shortest session.
        if self._keep_left >= keeper.period.ttl:
            raise caused_by(InvalidError(self._explain_failed_keep(refusal)), refusal)

    def _release_lost(self, lost: LeaseLostError, limit: float) -> Plan[None]:
        if lost.reason == "not_renewed":
            # Little of the lease is left, so this is not worth the usual retries.
            limit = min(limit, clean_up_time(self._keeper.replicas))
        if lost.reason != "not_holder":
            with suppress(ZklockError):
                yield from self._deletion.send(limit)
        raise lost

    def _explain_failed_keep(self, cause: ZklockError) -> str:
        return f"the work is done, but the keep of {self._keeper.name!r} failed, so it may run again: {cause}"
