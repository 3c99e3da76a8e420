"""Every request goes to the test's own console, on loopback."""

import http.client
import logging
import socket
from urllib.parse import urlsplit

import pytest

from uav_planner.console.access import TOKEN_VARIABLE
from uav_planner.core.config import load_config
from uav_planner.core.errors import InputError

ROUTES = ("/", "/static/main.js", "/ws", "/absent")
TOKEN = "correct-horse-battery"
UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
}


def port_of(console):
    return urlsplit(console.access.url).port


def get(console, route, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", port_of(console), timeout=30)
    connection.request("GET", route, headers={**(UPGRADE if route == "/ws" else {}), **headers})
    response = connection.getresponse()
    connection.close()
    return response


def statuses(console, **headers):
    return [get(console, route, **headers).status for route in ROUTES]


def test_by_default_it_listens_on_loopback_and_needs_no_token(serve):
    console = serve()
    assert console.access.listener.getsockname()[0] == load_config().console.host == "127.0.0.1"
    assert statuses(console) == statuses(console, Origin=console.access.url[:-1]) == [200, 200, 101, 404]
    assert get(console, "/static/../server.py").status in (403, 404)


def test_other_origins_are_refused_on_every_route(serve):
    console = serve()
    for origin in ("http://other.invalid", "null", f"http://127.0.0.1:{port_of(console) + 1}", ""):
        assert statuses(console, Origin=origin) == [403] * len(ROUTES)


def test_other_host_names_are_refused_even_with_a_matching_origin(serve):
    console = serve(names=["Orin.local"])
    for name in ("other.invalid", "localhost.other.invalid", "localhost@other.invalid", "192.0.2.1", ""):
        host = f"{name}:{port_of(console)}"
        assert statuses(console, Host=host, Origin=f"http://{host}") == [403] * len(ROUTES)
    for host in ("localhost:9000", "ORIN.local", "[::1]:9000"):  # Through a tunnel, the port differs.
        assert statuses(console, Host=host, Origin=f"http://{host}") == [200, 200, 101, 404]


def test_every_answer_forbids_framing_referrers_and_other_hosts(serve):
    console = serve()
    for response in (get(console, "/"), get(console, "/absent"), get(console, "/", Host="other.invalid")):
        policy = response.headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy and response.headers["Referrer-Policy"] == "no-referrer"


def test_any_other_address_gets_a_token_of_its_own(serve):
    console, other = serve(host="0.0.0.0"), serve(host="0.0.0.0")
    query = urlsplit(console.access.link).query
    assert query in console.access.directions and query != urlsplit(other.access.link).query
    assert statuses(console) == [401] * len(ROUTES)
    assert get(other, f"/?{query}").status == 401
    assert get(console, f"/?{query}").status == 303


def test_the_token_is_swapped_for_a_cookie_and_shown_nowhere(serve, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setenv(TOKEN_VARIABLE, TOKEN)
    console = serve()
    for wrong in ("", TOKEN[:-1], TOKEN + "x", "%C3%A9", "%FF"):
        assert get(console, f"/?token={wrong}").status == 401
    answer = get(console, f"/?token={TOKEN}")
    cookie, *attributes = answer.headers["Set-Cookie"].split("; ")
    assert answer.headers["Location"] == "/" and "HttpOnly" in attributes
    assert statuses(console, Cookie=cookie) == [200, 200, 101, 404]
    assert statuses(console, Cookie=cookie[:-1]) == [401] * len(ROUTES)
    assert statuses(console, Cookie=cookie, Origin="http://other.invalid") == [403] * len(ROUTES)
    with socket.create_connection(("127.0.0.1", port_of(console))) as malformed:
        malformed.sendall(f"GET /?token={TOKEN} NOT-HTTP\r\n\r\n".encode())
        assert b" 400 " in malformed.recv(100)
    assert TOKEN not in caplog.text + console.access.directions + cookie


def test_a_weak_token_and_a_busy_port_are_refused(serve, monkeypatch):
    with pytest.raises(InputError, match=r"cannot listen on '127.0.0.1', port \d+: Address already in use$"):
        serve(port=port_of(serve()))
    monkeypatch.setenv(TOKEN_VARIABLE, "1234")
    with pytest.raises(InputError, match="16 to 200 letters"):
        serve()
