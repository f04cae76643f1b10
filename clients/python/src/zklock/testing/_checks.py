"""The service's rules for a request, so that the double refuses what the service does."""

import unicodedata
from dataclasses import dataclass

from .._models import Json

WEEK = 604800


class Refusal(Exception):
    def __init__(self, status: int, code: str, detail: str, **fields: object) -> None:
        super().__init__(detail)
        self.status = status
        self.problem: Json = {"status": status, "code": code, "detail": detail, **fields}


@dataclass(frozen=True)
class Claim:
    """What a PUT asks for."""

    choices: tuple[tuple[str, ...], ...]
    """The sets of names, any one of which will do."""
    mode: str = "exclusive"
    ttl: float = 10
    owner: str = ""
    metadata: tuple[tuple[str, str], ...] = ()
    max_holders: int | None = None
    priority: int = 0
    history: bool = False
    block_on: str | None = None

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(name for choice in self.choices for name in choice)


def require(condition: object, detail: str) -> None:
    if not condition:
        raise Refusal(400, "invalid_request", detail)


def normal(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def name(given: str) -> str:
    text = normal(given)
    require(0 < len(text.encode()) <= 255, "a name has 1 to 255 bytes")
    require(all(unicodedata.category(each) != "Cc" for each in text), "a name has no control characters")
    require(text == text.strip(), f"the name {given!r} has white space at an end")
    require(not {"", ".", ".."} & set(text.split("/")), f"the name {given!r} has an empty, . or .. segment")
    return text


def ttl(seconds: float) -> float:
    if not 1 <= seconds <= WEEK:
        raise Refusal(400, "ttl_out_of_range", f"ttl_seconds is {seconds:g}; choose from 1 to {WEEK} seconds")
    return seconds


def label(what: str, value: str) -> str:
    require(len(value.encode()) <= 255, f"{what} is too long; shorten it to 255 bytes or fewer")
    return value


def claim(first: str, body: Json) -> Claim:
    also = body.get("also", [])
    others = body.get("or", [])
    require(len(also) <= 15, "also takes up to 15 names")
    require(len(others) <= 63, "or takes up to 63 names")
    require(sum(map(bool, (also, others, "max_holders" in body))) <= 1, "use one of also, or and max_holders")
    require(1 <= body.get("max_holders", 1) <= 10000, "max_holders is from 1 to 10000")
    require(-100 <= body.get("priority", 0) <= 100, "priority is from -100 to 100")
    metadata = tuple(body.get("metadata", {}).items())
    require(
        sum(len((key + value).encode()) for key, value in metadata) <= 4096, "metadata is over 4096 bytes"
    )
    mode = body.get("mode", "exclusive")
    block_on = body.get("block_on")
    require(not block_on or mode == "exclusive", "block_on is for exclusive holds")
    require(not block_on or body.get("history", True), "block_on needs the hold to be recorded")

    names = tuple(dict.fromkeys([first, *map(name, also + others)]))
    return Claim(
        choices=tuple((each,) for each in names) if others else (names,),
        mode=mode,
        ttl=ttl(body["ttl_seconds"]),
        owner=label("owner", body["owner"]),
        metadata=metadata,
        max_holders=body.get("max_holders"),
        priority=body.get("priority", 0),
        history=bool(body.get("history") or block_on),
        block_on=block_on,
    )
