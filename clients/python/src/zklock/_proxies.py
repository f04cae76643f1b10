"""Which proxy to use, by the rules of Go's standard library. Only the environment is read."""

import base64
import ipaddress
import os
from dataclasses import dataclass
from urllib.parse import unquote_to_bytes, urlsplit

from ._addresses import Address, ascii_host, ip_of, parse_address
from ._errors import InvalidError


@dataclass(frozen=True, repr=False)
class Proxy:
    address: Address
    headers: tuple[tuple[str, str], ...]


def proxy_for(replica: Address) -> Proxy | None:
    variable = "HTTPS_PROXY" if replica.tls else "HTTP_PROXY"
    url = _variable(variable)
    if not url or _is_direct(replica):
        return None
    if not replica.tls and os.environ.get("REQUEST_METHOD"):
        raise InvalidError("HTTP_PROXY is set in a CGI program, where a visitor can set it; unset it")
    if "://" not in url:
        url = f"http://{url}"
    try:
        address = parse_address(url)
    except ValueError:
        # The URL is not quoted, since it may hold a password.
        raise InvalidError(f"{variable} is not an HTTP proxy; write it like http://proxy:3128") from None
    parts = urlsplit(url)
    if parts.username is None:
        return Proxy(address, ())
    credentials = base64.b64encode(unquote_to_bytes(f"{parts.username}:{parts.password or ''}"))
    return Proxy(address, (("Proxy-Authorization", f"Basic {credentials.decode()}"),))


def _variable(name: str) -> str:
    return (os.environ.get(name) or os.environ.get(name.lower(), "")).strip()


def _is_direct(replica: Address) -> bool:
    ip = ip_of(replica.host)
    if replica.host == "localhost" or (ip and ip.is_loopback):
        return True
    return any(_matches(entry.strip(), replica) for entry in _variable("NO_PROXY").lower().split(","))


def _matches(entry: str, replica: Address) -> bool:
    """An entry is *, a network, or an IP address or a domain with an optional port."""
    if entry == "*":
        return True
    ip = ip_of(replica.host)
    try:
        if "/" in entry:
            return ip is not None and ip in ipaddress.ip_network(entry, strict=False)
        host, port = _split_port(entry)
        if port not in ("", str(replica.port)):
            return False
        if ip:
            return ip == ip_of(host)
        if host.startswith((".", "*.")):
            return replica.host.endswith("." + ascii_host(host.partition(".")[2]))
        return bool(host) and f".{replica.host}".endswith("." + ascii_host(host))
    except ValueError:
        return False


def _split_port(entry: str) -> tuple[str, str]:
    if ip_of(entry) or ":" not in entry:
        return entry, ""
    host, _, port = entry.rpartition(":")
    return host.strip("[]"), port
