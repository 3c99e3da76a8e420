"""Who may reach the console: the address that it listens on, the token, and the checks on every request."""

import hmac
import ipaddress
import os
import re
import secrets
import socket
from pathlib import Path

from aiohttp import hdrs, web
from aiohttp.typedefs import Handler

from uav_planner.core.config import ConsoleConfig
from uav_planner.core.errors import InputError

TOKEN_VARIABLE = "UAV_PLANNER_CONSOLE_TOKEN"

_TOKEN = re.compile(r"[A-Za-z0-9._~-]{16,200}")
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9._-]+))(?::\d{1,5})?")
_LOCKED_PAGE = Path(__file__).with_name("locked_page.html")
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Frame-Options": "DENY",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


class Access:
    """Opens the port. Without a token from the environment, one is made if the address is not loopback."""

    def __init__(self, config: ConsoleConfig) -> None:
        token = os.environ.get(TOKEN_VARIABLE, "").strip()
        if token and not _TOKEN.fullmatch(token):
            raise InputError(f"{TOKEN_VARIABLE}: should be 16 to 200 letters, digits or any of . _ ~ -")
        self.listener = _listen(config.host, config.port)
        address, self._port = self.listener.getsockname()[:2]
        self._address = ipaddress.ip_address(address)
        self._made_token = "" if token or self._address.is_loopback else secrets.token_hex(10)
        self._token = token or self._made_token
        self._names = {"localhost", "127.0.0.1", "::1", *config.names}
        if not self._address.is_unspecified:
            self._names.add(config.host.lower())
        # Browsers share cookies among a host's ports, so each console names its own.
        self._cookie = f"uav_planner_console_{self._port}"
        self._pass = hmac.new(self._token.encode(), b"console cookie", "sha256").hexdigest()

    @property
    def url(self) -> str:
        address = "127.0.0.1" if self._address.is_unspecified else str(self._address)
        if self._address.version == 6:
            address = "[::1]" if self._address.is_unspecified else f"[{address}]"
        return f"http://{address}:{self._port}/"

    @property
    def link(self) -> str:
        """The URL that also lets its holder in."""
        return f"{self.url}?token={self._token}" if self._token else self.url

    @property
    def directions(self) -> str:
        """For the terminal. A token that the user chose is not repeated."""
        lines = [f"Console: {self.link if self._made_token else self.url}"]
        if self._address.is_unspecified:
            lines.append("From another device, put this computer's address in that link.")
        if self._token and not self._made_token:
            lines.append(f"The page asks for the token in {TOKEN_VARIABLE}.")
        return "\n".join(lines)

    def guard(self, app: web.Application) -> None:
        app.middlewares.append(self._check)
        app.on_response_prepare.append(_add_headers)

    @web.middleware
    async def _check(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        host = request.headers.get(hdrs.HOST, "").lower()
        if not self._is_ours(host, request):
            raise web.HTTPForbidden(text="Not a name of this console. Use its address, or set console.names.")
        origin = request.headers.get(hdrs.ORIGIN)
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            raise web.HTTPForbidden(text="Pages from other origins may not use this console.")
        if not self._token:
            return await handler(request)
        if _same(request.query.get("token", "").strip(), self._token):
            # Swapped for a cookie, so that it leaves the address bar and no script can read it.
            onward = web.Response(status=303, headers={hdrs.LOCATION: "/"})
            onward.set_cookie(self._cookie, self._pass, httponly=True, samesite="Lax")
            return onward
        if not _same(request.cookies.get(self._cookie, ""), self._pass):
            return web.Response(status=401, body=_LOCKED_PAGE.read_bytes(), content_type="text/html")
        return await handler(request)

    def _is_ours(self, host: str, request: web.Request) -> bool:
        """Any other name may be a stranger's, pointed at us so that their page shares our origin."""
        parts, local = _HOST.fullmatch(host), request.get_extra_info("sockname")
        return bool(parts and local and (parts[1] or parts[2]) in (*self._names, local[0]))


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError) as error:  # The latter for a name that cannot be encoded.
        cause = str(getattr(error, "strerror", error)).split(" (while")[0]
        raise InputError(f"console: cannot listen on {host!r:.60}, port {port}: {cause}") from None


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)
