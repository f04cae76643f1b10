"""HTTP exchanges with one replica."""

import asyncio
import json
import re
import ssl
import urllib.request
from dataclasses import dataclass

import httpx

from ._errors import UnavailableError, UnsentError, UntrustedError, ZklockError, refusal
from ._models import Json
from ._settings import Settings
from ._tasks import spawn

# This has room for a page of locks that each show 100 holders.
_MAX_ANSWER_BYTES = 64 << 20
_MAX_IDLE = 64
_ONE_CONNECTION = httpx.Limits(max_connections=1, keepalive_expiry=45)


@dataclass(frozen=True)
class Request:
    method: str
    target: str
    """The escaped path and query."""
    body: Json | None = None
    idempotency_key: str = ""
    wait: float = 0.0
    """How long the replica may hold its answer back."""
    success: int = 200


class Connections:
    """The connections to one replica, on one event loop.

    Each is an httpx transport of its own, which follows no redirect. A shared httpx pool would make
    renewals queue behind long waits, scan all its connections for every request, and give us no way
    to close just the idle ones.
    """

    def __init__(self, url: str, settings: Settings) -> None:
        self.url = url
        self._settings = settings
        self._proxy = _proxy_for(httpx.URL(url))
        self._idle: list[httpx.AsyncHTTPTransport] = []

    async def exchange(self, request: Request) -> bytes:
        """Send a request once, and return the body of a success. The caller limits the time."""
        message = self._encode(request)
        connection = self._idle.pop() if self._idle else self._new_connection()
        try:
            response = await connection.handle_async_request(message)
            body = await _read(response)
        except asyncio.CancelledError:
            await connection.aclose()
            raise
        except Exception as error:  # Besides httpx's own errors, those of ssl and anyio come through.
            await connection.aclose()
            raise self._explain(error) from error
        if len(self._idle) < _MAX_IDLE:
            self._idle.append(connection)
        else:
            spawn(connection.aclose())
        if response.status_code != request.success:
            raise refusal(self.url, response.status_code, response.headers.get("Retry-After", ""), body)
        return body

    def close_idle(self) -> list[asyncio.Task[None]]:
        idle, self._idle = self._idle, []
        return [spawn(connection.aclose()) for connection in idle]

    def _new_connection(self) -> httpx.AsyncHTTPTransport:
        return httpx.AsyncHTTPTransport(verify=self._settings.tls, limits=_ONE_CONNECTION, proxy=self._proxy)

    def _encode(self, request: Request) -> httpx.Request:
        headers = {"User-Agent": "zklock-python"}
        content = None
        if request.body is not None:
            headers["Content-Type"] = "application/json"
            content = json.dumps(request.body, ensure_ascii=False, separators=(",", ":")).encode()
        if request.idempotency_key:
            headers["Idempotency-Key"] = request.idempotency_key
        if self._settings.api_key:
            headers["Authorization"] = f"Bearer {self._settings.api_key}"
        return httpx.Request(request.method, self.url + request.target, headers=headers, content=content)

    def _explain(self, error: Exception) -> ZklockError:
        # The useful words are often deep in the chain, and httpx's own error may have none.
        chain: list[BaseException] = [error]
        while (cause := chain[-1].__cause__ or chain[-1].__context__) and cause not in chain:
            chain.append(cause)
            if isinstance(cause, OSError) and cause.errno:
                break
        words = next((str(link) for link in reversed(chain) if str(link)), type(error).__name__)
        if isinstance(chain[-1], ssl.SSLCertVerificationError):
            return UntrustedError(f"{self.url}: {words} (a private CA goes in ca_file or ZKLOCK_CA_FILE)")
        if isinstance(error, httpx.ConnectError):
            return UnsentError(f"{self.url}: cannot connect: {words}")
        return UnavailableError(f"{self.url}: {words}")


async def _read(response: httpx.Response) -> bytes:
    body = bytearray()
    async for chunk in response.aiter_raw():
        body += chunk
        if len(body) > _MAX_ANSWER_BYTES:
            raise ValueError("the answer is too long to be zklock's")
    return bytes(body)


def _proxy_for(url: httpx.URL) -> str | None:
    """Follow HTTP_PROXY, HTTPS_PROXY and NO_PROXY. As in the Go client, loopback is never proxied."""
    proxy = urllib.request.getproxies().get(url.scheme)
    loopback = re.fullmatch(r"localhost|127\.[\d.]+|::1", url.host)
    if not proxy or loopback or urllib.request.proxy_bypass(url.netloc.decode()):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"
