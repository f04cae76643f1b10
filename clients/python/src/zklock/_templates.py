"""Names that are made from the arguments of a decorated function."""

import inspect
import re
from collections.abc import Callable, Iterator, Mapping
from string import Formatter

from ._errors import InvalidError
from ._terms import Terms

_LITERAL = "write {{ and }} for literal braces"


class Template:
    """Terms whose names may have fields, as in str.format."""

    def __init__(self, terms: Terms, function: Callable[..., object]) -> None:
        self._terms = terms
        self._signature: inspect.Signature | None = None
        for name in (terms.name, *terms.also, *terms.or_):
            for field in _fields(name):
                self._signature = self._signature or inspect.signature(function)
                if re.split(r"[.\[]", field)[0] not in self._signature.parameters:
                    known = ", ".join(self._signature.parameters) or "none"
                    raise InvalidError(
                        f"the name {name!r} has the field {{{field}}}, but the function has no such "
                        f"parameter (it has {known}); {_LITERAL}"
                    )

    def fill(self, args: tuple[object, ...], kwargs: Mapping[str, object]) -> Terms:
        arguments: Mapping[str, object] = {}
        if self._signature:
            bound = self._signature.bind(*args, **kwargs)
            bound.apply_defaults()
            arguments = bound.arguments
        return self._terms.renamed(lambda name: _Names().vformat(name, (), arguments))


class _Names(Formatter):
    def format_field(self, value: object, format_spec: str) -> str:
        text = format(value, format_spec)
        if text == object.__repr__(value):
            # That has a memory address, so each process would lock another name.
            kind = type(value).__name__
            raise InvalidError(f"a {kind} has no text for a lock's name; use an attribute, as in {{user.id}}")
        return text


def _fields(name: str) -> Iterator[str]:
    try:
        parts = list(Formatter().parse(name))
    except ValueError as error:
        raise InvalidError(f"the name {name!r} is no valid template: {error}; {_LITERAL}") from None
    for _, field, format_spec, _ in parts:
        if field is not None:
            yield field
            yield from _fields(format_spec or "")
