"""Who is at the browser. A cookie holds a random ticket, never the key, and only this process knows the tickets."""

import hashlib
import hmac
import secrets
import time
from typing import Generic, TypeVar

from starlette.requests import Request
from starlette.responses import Response

from wiki_kb.server.keys import Access

T = TypeVar("T")
_LOGIN_SECONDS = 30 * 24 * 3600
_MOST_TICKETS = 1_000


class TokenStore(Generic[T]):
    """Values kept for a while under names that nobody can guess. The oldest make room for new ones."""

    def __init__(self, seconds: int) -> None:
        self._seconds = seconds
        self._kept: dict[str, tuple[float, T]] = {}

    def issue(self, value: T) -> str:
        self.put(ticket := secrets.token_urlsafe(24), value)
        return ticket

    def put(self, ticket: str, value: T) -> None:
        if len(self._kept) >= _MOST_TICKETS:
            del self._kept[next(iter(self._kept))]
        self._kept[ticket] = time.time() + self._seconds, value

    def get(self, ticket: str) -> T | None:
        expiry, value = self._kept.get(ticket, (0.0, None))
        return value if time.time() < expiry else None

    def take(self, ticket: str) -> T | None:
        value = self.get(ticket)
        self._kept.pop(ticket, None)
        return value


class Sessions:
    def __init__(self) -> None:
        self._logins: TokenStore[Access] = TokenStore(_LOGIN_SECONDS)
        self._secret = secrets.token_bytes(32)

    def access(self, request: Request) -> Access | None:
        return self._logins.get(_ticket(request))

    def log_in(self, request: Request, response: Response, access: Access) -> None:
        self._logins.take(_ticket(request))
        # Behind a proxy that ends TLS, only the browser's own Origin says that the connection is secure.
        secure = request.headers.get("origin", str(request.url)).startswith("https:")
        ticket = self._logins.issue(access)
        response.set_cookie(
            _cookie_name(request), ticket, _LOGIN_SECONDS, path="/ui", secure=secure, httponly=True, samesite="lax"
        )

    def log_out(self, request: Request, response: Response) -> None:
        self._logins.take(_ticket(request))
        response.delete_cookie(_cookie_name(request), path="/ui")

    def form_token(self, request: Request) -> str:
        """What our own forms carry. Another site can make a browser post, but cannot read this.

        Its random end tells a form that is sent twice from two forms that say the same.
        """
        return f"{self._signature(request)}.{secrets.token_hex(8)}"

    def _signature(self, request: Request) -> str:
        return hmac.new(self._secret, _ticket(request).encode(), hashlib.sha256).hexdigest()

    def is_own_form(self, request: Request, token: str) -> bool:
        return hmac.compare_digest(token.partition(".")[0].encode(), self._signature(request).encode())


def _cookie_name(request: Request) -> str:
    """Browsers share cookies between ports, and one NAS may serve two wikis."""
    port = request.headers.get("host", "").rpartition(":")[2]
    return f"wiki_kb_{port}" if port.isascii() and port.isdigit() else "wiki_kb"


def _ticket(request: Request) -> str:
    return request.cookies.get(_cookie_name(request), "")
