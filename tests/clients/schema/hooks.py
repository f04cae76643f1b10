"""Keeps Schemathesis from waiting, and tells it the rules that are only in prose."""

import re
from typing import Any

import schemathesis
from schemathesis import Case, HookContext, Response
from schemathesis.core.failures import Failure
from schemathesis.openapi.checks import RejectedPositiveData

LONGEST_WAIT = 0.01
MAX_WAIT = 3600

# A request that fits the schemas may be refused with one of these details, and no other.
PROSE_RULES = [
    # OpenAPI 3.0 cannot make one parameter depend on another.
    r"^after and wait_seconds go together",
    r"^keep_place_seconds needs an Idempotency-Key",
    r"^max_holders does not go with also",
    r"^max_holders makes a semaphore",
    # It counts characters, where zklock counts bytes.
    r"^(in also, )?(the lock name|the prefix|owner|reason) is \d+ bytes long",
    r"^metadata has \d+ bytes",
    # It does not say how a header is encoded, and Schemathesis sends Latin-1.
    r"^the Idempotency-Key is not valid UTF-8",
    # A readable pattern for these needs look-ahead, which Go's validators lack.
    r"^(in also, )?the lock name .* begins or ends with white space",
    r"^(in also, )?the lock name .* has an empty, \"\.\" or \"\.\.\" segment",
    # These depend on earlier answers.
    r"^cursor .* did not come from this service",
    r"^ttl_seconds is .* cannot be shortened",
]


@schemathesis.hook
def before_load_schema(_context: HookContext, spec: dict[str, Any]) -> None:
    allow_null(spec["components"]["schemas"])
    link_grant(spec["paths"]["/locks/{name}"]["put"]["responses"]["200"])


def link_grant(grant: dict[str, Any]) -> None:
    """Say where a grant's token goes, or hardly any renewal or release would work."""
    name = {"name": "$response.body#/name"}
    token = {"token": "$response.body#/token"}
    release = {"operationId": "releaseLock", "parameters": name | token}
    grant["links"] = {
        "renew": {"operationId": "renewLock", "parameters": name, "requestBody": token},
        "release": release,
        "revoke": release | {"parameters": name | token | {"revoke": True}},
    }


def allow_null(schemas: dict[str, Any]) -> None:
    """Allow null for what is optional in a request, and so test that it is allowed.

    openapi.yaml cannot say "nullable", which would change the generated types.
    """
    schemas["AcquireRequest"]["properties"]["metadata"] = {
        "type": "object",
        "additionalProperties": {"type": "string", "nullable": True},
    }
    schemas["AcquireRequest"]["nullable"] = True
    for request in (schemas["AcquireRequest"], schemas["RenewRequest"]):
        for name, field in request["properties"].items():
            if name not in request.get("required", []):
                field["nullable"] = True
                if "enum" in field:
                    field["enum"].append(None)


@schemathesis.hook
def before_call(_context: HookContext, case: Case, _kwargs: dict[str, Any]) -> None:
    """Shorten a valid wait. An invalid one goes out as it is."""
    for part in (case.query, case.body):
        if isinstance(part, dict):
            wait = as_number(part.get("wait_seconds"))
            if wait is not None and LONGEST_WAIT < wait <= MAX_WAIT:
                part["wait_seconds"] = LONGEST_WAIT


@schemathesis.hook
def filter_failure(
    _context: HookContext,
    failure: Failure,
    case: Case,
    response: Response,
) -> bool:
    """Keep every failure that the prose of openapi.yaml does not explain."""
    if isinstance(failure, RejectedPositiveData) and response.status_code == 400:
        detail = response.json()["detail"]
        return not any(re.search(rule, detail) for rule in PROSE_RULES)
    return True


def as_number(value: object) -> float | None:
    try:
        return float(str(value))
    except ValueError:
        return None
