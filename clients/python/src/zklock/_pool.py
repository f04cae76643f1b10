"""The connections to one replica. Threads and event loops share them, and no method here waits."""

import _socket
import _thread
import os
import socket
import ssl
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from . import _descriptors
from ._addresses import ip_of
from ._errors import SilenceError, UnavailableError, UnsentError, UntrustedError
from ._http import WireError
from ._plans import Request
from ._settings import Settings
from ._unpatched import unpatched
from ._wire import Wire

# This is an entry of what getaddrinfo returns.
Endpoint = tuple[int, int, int, str, tuple[str, int] | tuple[str, int, int, int] | tuple[int, bytes]]

_MAX_IDLE_SECONDS = 45


class Connection(_socket.socket):
    """A socket that never blocks. It is of the bare type, since gevent ties its own to one thread."""

    def __init__(self, family: int, wire: Wire) -> None:
        self.wire = wire
        self.idle_since = 0.0
        self._pid = os.getpid()
        super().__init__(family, socket.SOCK_STREAM)
        self.setblocking(False)
        self.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    __del__ = _socket.socket.close

    def is_usable(self) -> bool:
        """Tell whether an idle connection is this process's own, and still open."""
        if self._pid != os.getpid() or time.monotonic() - self.idle_since > _MAX_IDLE_SECONDS:
            return False
        try:
            self.recv(1)
        except OSError as error:
            raise_unless_from_system(error)
            return isinstance(error, BlockingIOError)
        return False

    def hang_up(self) -> None:
        """Close the connection so that the replica notices, even if a forked child has a copy."""
        try:
            if self._pid == os.getpid():
                self.shutdown(socket.SHUT_RDWR)
        except OSError as error:
            raise_unless_from_system(error)
        finally:
            self.close()


class Pool:
    """It takes no lock, so that a finaliser or a signal handler may use it at any moment."""

    def __init__(self, settings: Settings, index: int) -> None:
        self._replica = settings.addresses[index]
        self._settings = settings
        self._proxy = settings.proxies[index]
        self._idle: list[Connection] = []

        peer = self._proxy.address if self._proxy else self._replica
        # A name in bytes needs no codec, whose import could fail for want of a descriptor.
        self.host = peer.host.encode()
        self.port = peer.port
        self._is_name = ip_of(peer.host) is None
        self._refreshing_in: int | None = None  # This process has a lookup under way.
        # These are the last that were found. They also serve when a lookup fails.
        self.endpoints: Sequence[Endpoint] = ()
        if not self._is_name:
            family = socket.AF_INET6 if ":" in peer.host else socket.AF_INET
            self.endpoints = [(family, socket.SOCK_STREAM, 0, "", (peer.host, peer.port))]

    def take(self, *, leave_one: bool) -> Connection | None:
        """Return an idle connection, if there is one to spare."""
        while connection := self._pop():
            if leave_one and not self._idle:
                self._idle.append(connection)
                return None
            if connection.is_usable():
                return connection
            connection.hang_up()
        return None

    def new(self, family: int) -> Connection:
        return Connection(family, Wire(self._replica, self._proxy, self._settings))

    def put(self, connection: Connection) -> None:
        if connection.wire.is_reusable and len(self._idle) < _descriptors.for_short_requests():
            connection.idle_since = time.monotonic()
            self._idle.append(connection)
        else:
            connection.hang_up()

    def close_idle(self) -> None:
        while connection := self._pop():
            connection.hang_up()

    def silence(self) -> SilenceError:
        return SilenceError(f"{self._replica.url}: no answer in time")

    def silence_ahead(self) -> UnsentError:
        return UnsentError(f"{self._replica.url}: no answer in time to an earlier request")

    @contextmanager
    def finding_endpoints(self, request: Request) -> Iterator[bool]:
        """Yield whether to look the host up before dialling.

        A lookup can hang, so a renewal or a release dials the known endpoints, and has them brought
        up to date afterwards, on another thread.
        """
        uses_known = request.is_for_a_lease and bool(self.endpoints)
        try:
            yield self._is_name and not uses_known
        finally:
            if self._is_name and uses_known:
                start_thread = unpatched(_thread, "start_new_thread", _thread.start_new_thread)
                with suppress(RuntimeError):  # No thread can start now.
                    start_thread(self._refresh_endpoints, ())

    @contextmanager
    def explaining(self, *, connecting: bool) -> Iterator[None]:
        """Turn a failure of the network into the client's error for it."""
        try:
            yield
        except (OSError, WireError) as error:
            raise_unless_from_system(error)
            url = self._replica.url
            if isinstance(error, ssl.SSLCertVerificationError):
                advice = "a private CA goes in ca_file or ZKLOCK_CA_FILE"
                raise UntrustedError(f"{url}: {error} ({advice})") from error
            if connecting:
                raise UnsentError(f"{url}: cannot connect: {error}") from error
            raise UnavailableError(f"{url}: {error}") from error

    def _refresh_endpoints(self) -> None:
        if self._refreshing_in == os.getpid():
            return
        self._refreshing_in = os.getpid()
        getaddrinfo = unpatched(socket, "getaddrinfo", socket.getaddrinfo)
        try:
            with suppress(OSError):
                self.endpoints = getaddrinfo(self.host, self.port, type=socket.SOCK_STREAM)
        finally:
            self._refreshing_in = None

    def _pop(self) -> Connection | None:
        try:
            return self._idle.pop()
        except IndexError:
            return None


def raise_unless_from_system(error: Exception) -> None:
    """Pass on what a signal handler has raised. That is often TimeoutError, which is an OSError too."""
    if isinstance(error, OSError) and error.errno is None:
        raise error
