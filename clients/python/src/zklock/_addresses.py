"""Where a replica or a proxy is."""

import ipaddress
import re
from dataclasses import dataclass
from urllib.parse import quote, urlsplit

_PORTS = {"http": 80, "https": 443}


@dataclass(frozen=True)
class Address:
    tls: bool
    host: str
    """In lower-case ASCII, and without brackets."""
    port: int
    prefix: str
    """The escaped path, without a final slash."""

    @property
    def host_and_port(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def authority(self) -> str:
        """The same, but without a port that is the default."""
        return self.host_and_port.removesuffix(":443" if self.tls else ":80")

    @property
    def url(self) -> str:
        return f"{'https' if self.tls else 'http'}://{self.authority}{self.prefix}"


def parse_address(url: str) -> Address:
    """Raise ValueError unless this is an HTTP URL."""
    parts = urlsplit(url)
    host = ascii_host(parts.hostname or "")
    if parts.scheme not in _PORTS or not re.fullmatch(r"[\w.:%~-]+", host) or parts.port == 0:
        raise ValueError("not an HTTP URL")
    prefix = quote(parts.path.rstrip("/"), safe="/%:@!$&'()*+,;=")
    return Address(parts.scheme == "https", host, parts.port or _PORTS[parts.scheme], prefix)


def ascii_host(host: str) -> str:
    return host if host.isascii() else host.encode("idna").decode()


def ip_of(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    """Return the IP address that a host spells, if it does."""
    try:
        ip = ipaddress.ip_address(host)
    except ValueError:
        return None
    return ip.ipv4_mapped or ip if isinstance(ip, ipaddress.IPv6Address) else ip
