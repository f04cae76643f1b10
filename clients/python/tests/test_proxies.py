"""Proxies, and what else lies between the client and a replica. Only loopback is contacted."""

import asyncio
import socket
import threading
import urllib.request

import pytest
from fake import PATIENCE, problem

import zklock
from zklock._settings import Settings


@pytest.mark.parametrize(
    ("no_proxy", "host", "direct"),
    [
        ("10.0.0.0/8", "10.1.2.3:8080", True),
        ("10.0.0.0/8", "11.1.2.3", False),
        ("10.0.0.0/8", "[::ffff:10.1.2.3]", True),
        ("fd00::/8", "[fd00::1]:8080", True),
        ("fd00::1", "[fd00:0::1]", True),
        ("[fd00::1]:8080", "[fd00::1]:8081", False),
        ("10.1.2.3:8080", "10.1.2.3:8080", True),
        ("2.3", "10.1.2.3", False),
        ("other, Example.Test ,", "locks.example.test", True),
        ("example.test", "example.test", True),
        ("example.test", "badexample.test", False),
        (".example.test", "example.test", False),
        ("*.example.test", "locks.example.test", True),
        ("example.test:80", "example.test", True),
        ("example.test:81", "example.test", False),
        ("bücher.test", "BÜCHER.test", True),
        ("other,*", "example.test", True),
        ("no/sense,:80", "example.test", False),
        ("", "localhost", True),
        ("", "127.9.9.9", True),
        ("", "[::1]", True),
        ("", "127.example.test", False),
    ],
)
def test_no_proxy_is_read_as_go_reads_it(monkeypatch, no_proxy, host, direct):
    monkeypatch.setenv("http_proxy", "127.0.0.1:3128")
    monkeypatch.setenv("no_proxy", no_proxy)
    assert (Settings(f"http://{host}", {}).proxies == (None,)) == direct


def test_capitals_win_and_each_scheme_has_its_variable(monkeypatch):
    monkeypatch.setenv("http_proxy", "127.0.0.1:1")
    monkeypatch.setenv("HTTP_PROXY", "127.0.0.1:2")
    monkeypatch.setenv("ALL_PROXY", "127.0.0.1:3")
    plain, secure = Settings("http://a.test,https://a.test", {}).proxies
    assert (plain.address.port, secure) == (2, None)


@pytest.mark.parametrize(
    ("variables", "complaint"),
    [
        ({"HTTP_PROXY": "socks5://ann:s3cret@127.0.0.1"}, "HTTP_PROXY is not an HTTP proxy; write"),
        ({"HTTP_PROXY": "127.0.0.1", "REQUEST_METHOD": "GET"}, "CGI"),
    ],
)
def test_an_unusable_proxy_is_named(monkeypatch, variables, complaint):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(zklock.InvalidError, match=complaint):
        zklock.Client("http://a.test")


def test_a_proxy_is_used_except_for_loopback_and_the_system_is_not_asked(replica, second, monkeypatch):
    for unsafe_after_a_fork in ("getproxies", "proxy_bypass"):
        monkeypatch.delattr(urllib.request, unsafe_after_a_fork)
    monkeypatch.setenv("HTTP_PROXY", second.url.replace("//", "//ann:a%40b@"))
    for url in (replica.url, "http://locks.invalid/v"):
        with zklock.Client(url, attempt_timeout=PATIENCE) as locks:
            locks.inspect("x")
    [request] = second.seen("GET")
    assert request.target == "http://locks.invalid/v/locks/x"
    assert request.headers["Proxy-Authorization"] == "Basic YW5uOmFAYg=="


def test_a_tunnel_that_is_refused_gets_no_key(replica, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", replica.url)
    replica.usually["CONNECT"] = problem(407, "who")
    locks = zklock.Client("https://locks.invalid", api_key="k", retry_for=0, attempt_timeout=PATIENCE)
    with pytest.raises(zklock.UnavailableError, match="the proxy answered HTTP 407"):
        locks.inspect("x")
    [request] = replica.seen("CONNECT")
    assert (request.target, request.headers["Authorization"]) == ("locks.invalid:443", None)


def inspect_blocking(url):
    return zklock.Client(url, retry_for=0, attempt_timeout=PATIENCE).inspect("x")


def inspect_on_a_loop(url):
    return asyncio.run(zklock.AsyncClient(url, retry_for=0, attempt_timeout=PATIENCE).inspect("x"))


both_clients = pytest.mark.parametrize("inspect", [inspect_blocking, inspect_on_a_loop])


@both_clients
def test_each_address_of_a_name_is_tried(replica, monkeypatch, inspect):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        addresses = [closed.getsockname(), replica.server_address]
        found = [(socket.AF_INET, socket.SOCK_STREAM, 0, "", address) for address in addresses]
        monkeypatch.setattr(socket, "getaddrinfo", lambda *arguments, **options: found)
        assert inspect("http://localhost").state == "free"


@both_clients
@pytest.mark.parametrize(
    ("answer", "complaint"),
    [
        (b"", "closed without an answer"),
        (b"SSH-2.0\r\n\r\n", "not HTTP"),
        (b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n{", "cut short"),
    ],
)
def test_what_is_no_answer_is_named(inspect, answer, complaint):
    def serve():
        with server.accept()[0] as connection:
            connection.recv(4096)
            connection.sendall(answer)

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, daemon=True).start()
        with pytest.raises(zklock.UnavailableError, match=complaint):
            inspect(f"http://127.0.0.1:{server.getsockname()[1]}")
