"""How to reach the service: the client's arguments, or else the ZKLOCK_* variables."""

import os
import re
import ssl
from collections.abc import Sequence
from typing import TypedDict

from ._addresses import Address, parse_address
from ._errors import InvalidError
from ._proxies import proxy_for
from ._terms import Duration, seconds

# The longest wait that the service takes in one request.
_MAX_WAIT = 3600.0
# How long one request waits. It is under the idle timeout of most proxies.
_DEFAULT_SLICE = 50.0

_MAX_KEY_BYTES = 64 << 10
_UNITS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600, "d": 86400}
_NUMBER = r"(\d+(?:\.\d*)?|\.\d+)"
_DURATION_PART = f"{_NUMBER}({'|'.join(_UNITS)})"

Urls = str | Sequence[str]
File = str | os.PathLike[str]


class Config(TypedDict, total=False):
    """The keyword arguments of a client. One that is left out, or None, comes from its variable."""

    api_key: str | None
    """The default is ZKLOCK_API_KEY, or else the contents of the file ZKLOCK_API_KEY_FILE."""
    ca_file: File | None
    """PEM certificates to trust in place of the system's (ZKLOCK_CA_FILE)."""
    cert_file: File | None
    """A PEM client certificate (ZKLOCK_CERT_FILE)."""
    key_file: File | None
    """Its private key (ZKLOCK_KEY_FILE)."""
    retry_for: Duration | None
    """How long a call keeps retrying (ZKLOCK_RETRY_FOR). The default is 10 s. A wait retries for
    as long as it lasts, and background renewal for as long as the lease does."""
    wait_slice: Duration | None
    """The longest that one request waits, up to 1 h (ZKLOCK_WAIT_SLICE). The default is 50 s.
    A longer wait takes several requests, and keeps its place in the queue."""
    attempt_timeout: Duration | None
    """How long one replica gets to answer, waiting aside. The default is 2 s. It has no variable."""


class Settings:
    """A client's URLs and Config, checked and with the defaults filled in."""

    def __init__(self, urls: Urls | None, config: Config) -> None:
        if unknown := config.keys() - Config.__optional_keys__:
            known = ", ".join(Config.__annotations__)
            raise TypeError(f"there is no setting {min(unknown)!r}; choose from urls, {known}")
        self.addresses = _addresses(urls)
        self.urls = tuple(address.url for address in self.addresses)
        self.api_key = _api_key(config.get("api_key"))
        self.proxies = tuple(map(proxy_for, self.addresses))
        peers = (*self.addresses, *(proxy.address for proxy in self.proxies if proxy))
        self.tls = _tls(config, needed=any(peer.tls for peer in peers))

        retry_for = _duration("retry_for", config.get("retry_for"))
        self.retry_for = 10.0 if retry_for is None else retry_for
        self.attempt_timeout = seconds("attempt_timeout", config.get("attempt_timeout") or 2)
        self.wait_slice = _duration("wait_slice", config.get("wait_slice")) or _DEFAULT_SLICE
        if self.wait_slice > _MAX_WAIT:
            raise InvalidError(f"the wait slice is {self.wait_slice:g} s; give at most 1 h")


def _trim(text: str) -> str:
    """Drop what comes along from a file: white space, and a byte order mark."""
    return text.removeprefix("\ufeff").strip()


def _variable(setting: str) -> str:
    return _trim(os.environ.get(f"ZKLOCK_{setting.upper()}", ""))


def _addresses(given: Urls | None) -> tuple[Address, ...]:
    if given is None:
        given = _variable("url") or "http://127.0.0.1:8080"
    texts = given.split(",") if isinstance(given, str) else given
    addresses = tuple(_address(text) for text in map(_trim, texts) if text)
    if not addresses:
        raise InvalidError("no URL is given; name at least one replica, like http://127.0.0.1:8080")
    return addresses


def _address(text: str) -> Address:
    if "@" in text:  # The URL is not quoted, since it may hold a password.
        raise InvalidError("a URL has a user name in it; leave that out, and use an API key")
    wrong = InvalidError(f"{text!r} is not the URL of a replica; write it like http://127.0.0.1:8080")
    if re.search(r"[?#\s]", text):
        raise wrong
    try:
        return parse_address(text)
    except ValueError:
        raise wrong from None


def _api_key(given: str | None) -> str:
    key = _variable("api_key") if given is None else _trim(given)
    if given is None and not key and (path := _variable("api_key_file")):
        # No error names the path, in case it is the key itself.
        try:
            with open(path, encoding="utf-8-sig", errors="replace") as file:
                key = file.read(_MAX_KEY_BYTES).strip()
        except OSError as error:
            raise InvalidError(f"cannot read ZKLOCK_API_KEY_FILE: {error.strerror}") from None
        if not key:
            raise InvalidError("ZKLOCK_API_KEY_FILE is empty; put the key in it")
    if not re.fullmatch("[!-~]*", key):
        raise InvalidError("the API key has white space or a character outside ASCII; give the key alone")
    return key


def _tls(config: Config, *, needed: bool) -> ssl.SSLContext:
    if not needed:
        return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # Loading the system's roots is slow.
    ca_file = config.get("ca_file") or _variable("ca_file")
    cert_file = config.get("cert_file") or _variable("cert_file")
    key_file = config.get("key_file") or _variable("key_file")
    try:
        context = ssl.create_default_context(cafile=ca_file or None)
    except OSError as error:
        raise InvalidError(f"cannot load ca_file (ZKLOCK_CA_FILE): {error}; give a PEM file") from None
    pair = "cert_file (ZKLOCK_CERT_FILE) and key_file (ZKLOCK_KEY_FILE)"
    if bool(cert_file) != bool(key_file):
        raise InvalidError(f"{pair} go together; give both")
    if cert_file:
        try:
            context.load_cert_chain(cert_file, key_file, password="")  # With None, OpenSSL would prompt.
        except OSError as error:
            raise InvalidError(f"cannot load {pair}: {error}; give unencrypted PEM files") from None
    return context


def _duration(setting: str, given: Duration | None) -> float | None:
    if given is not None:
        return seconds(setting, given)
    text = _variable(setting)
    if not text:
        return None
    if re.fullmatch(_NUMBER, text):
        return float(text)
    if re.fullmatch(f"(?:{_DURATION_PART})+", text):
        return sum(float(number) * _UNITS[unit] for number, unit in re.findall(_DURATION_PART, text))
    raise InvalidError(f"ZKLOCK_{setting.upper()} is {text!r}; write it like 10s, 1m30s, 2d or 2.5 (seconds)")
