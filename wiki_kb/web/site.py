"""What every route under /ui shares: who is asking, the frame of a screen, errors, and reading a form."""

import hashlib
import re
import threading
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, TypeVar, cast
from urllib.parse import parse_qsl

from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from wiki_kb import limits
from wiki_kb.catalog import offered
from wiki_kb.errors import InvalidInputError, ReadOnlyError, WikiError
from wiki_kb.oauth.authority import Authority
from wiki_kb.server.keys import Access, Keyring
from wiki_kb.server.worker import Worker
from wiki_kb.toolkit.declare import Effect
from wiki_kb.web.sessions import Sessions, TokenStore
from wiki_kb.web.templating import render
from wiki_kb.web.view import TEXT, WEB, Notice, Parameters, View, status_of, url

T = TypeVar("T")
Handler = Callable[["Site", Request], Awaitable[Response]]

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; media-src 'self'; "
    "frame-src 'self'; connect-src 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "Content-Security-Policy": f"{POLICY}; form-action 'self'",
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
    # Under `no-referrer`, browsers send our own forms with `Origin: null`, which the guard refuses.
    "Referrer-Policy": "same-origin",
}
_OWN_ADDRESS = re.compile(r"/ui(?:[/?][^\x00-\x20]*)?")
_FORM_BYTES = 128 * 1024
_NOTICE_SECONDS = 300
_REPEAT_SECONDS = 600


class UnknownVisitorError(Exception):
    """Answered with the login form, which shows any text that would otherwise be lost."""

    def __init__(self, unsaved: str = "") -> None:
        self.unsaved = unsaved


class Site:
    def __init__(self, worker: Worker, keyring: Keyring, profile: str, authority: Authority | None) -> None:
        self.worker = worker
        self.store = worker.store
        self.keyring = keyring
        self.authority = authority
        self.server_writes = any(tool.effect is not Effect.READ for tool in offered(profile).tools.values())
        self.sessions = Sessions()
        self._notices: TokenStore[Notice] = TokenStore(_NOTICE_SECONDS)
        self._sent: TokenStore[Any] = TokenStore(_REPEAT_SECONDS)
        self._sending = threading.Lock()

    def route(self, path: str, handler: Handler, *methods: str) -> Route:
        return Route(path, partial(self._answer, handler), methods=list(methods or ["GET"]))

    async def _answer(self, handler: Handler, request: Request) -> Response:
        try:
            response = await handler(self, request)
        except UnknownVisitorError as error:
            posted = request.method == "POST"
            problem = "Nothing was changed. Log in, and try again." if posted else ""
            response = self.login_form(request, url() if posted else here(request), problem, error.unsaved)
        except WikiError as error:
            view = View("error", {"code": error.code, "message": error.worded(WEB.wording)}, status_of(error))
            response = self.screen(request, view)
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    def screen(self, request: Request, view: View, headers: dict[str, str] | None = None) -> Response:
        return HTMLResponse(render(view, self.frame(request)), view.status, headers)

    def login_form(self, request: Request, back: str, problem: str, unsaved: str = "") -> Response:
        view = View("login", {"back": back, "problem": problem, "unsaved": unsaved}, 401)
        return self.screen(request, view, {"WWW-Authenticate": "Bearer"})

    def access(self, request: Request) -> Access | None:
        """By the login cookie, or else by a key in a header, which a proxy may add."""
        return self.sessions.access(request) or request.scope["auth"]

    def admit(self, request: Request, *, to_write: bool = False) -> None:
        if (access := self.access(request)) is None:
            raise UnknownVisitorError
        if to_write and not access.may_write:
            raise ReadOnlyError("This key may only read. Log in with a write key to change the wiki.")
        if to_write and not self.server_writes:
            raise ReadOnlyError("This server was started with a profile that only reads.")

    def frame(self, request: Request) -> dict[str, Any]:
        """What every template knows."""
        access = self.access(request)
        return {
            "admitted": access is not None,
            "may_write": access is not None and access.may_write and self.server_writes,
            "logged_in": self.sessions.access(request) is not None,
            "root": self.store.settings.root,
            "oauth": self.authority is not None,
            "token": self.sessions.form_token(request),
            "screen": _screen_name(request),
            "asked": asked_in(request),
            "here": here(request),
            "back": own_address(request.query_params.get("back", "")),
            "notice": self._notices.take(request.query_params.get("notice", "")),
            "warnings": [],
        }

    def address(self, request: Request) -> str:
        """Behind a proxy that ends TLS, the request itself looks like plain HTTP."""
        if self.authority and self.authority.issuer.partition("://")[2] == request.url.netloc:
            return f"{self.authority.issuer}/"
        return str(request.base_url)

    def require_own(self, request: Request, token: str) -> None:
        if not self.sessions.is_own_form(request, token):
            raise ReadOnlyError("Nothing was changed: the form is out of date, or from another site. Reload the page.")

    async def own_form(self, request: Request) -> Parameters:
        form = await form_in(request)
        self.require_own(request, form["token"])
        return form

    def once(self, request: Request, form: Parameters, work: Callable[[], T]) -> T:
        """A form that comes twice, as after a double click, gets its first answer again and does nothing more.

        Its token differs each time that a screen is shown, so doing the same thing again on purpose still works.
        """
        key = hashlib.sha256(ascii((request.scope["path"], form)).encode()).hexdigest()
        with self._sending:
            if (earlier := self._sent.get(key)) is not None:
                return cast(T, earlier)
            if not isinstance(outcome := work(), View):
                self._sent.put(key, outcome)
            return outcome

    def redirect(self, notice: Notice, back: str) -> Response:
        address, sign, place = (notice.address or own_address(back)).partition("#")
        ticket = self._notices.issue(notice)
        return RedirectResponse(f"{address}{'&' if '?' in address else '?'}notice={ticket}{sign}{place}", 303)


def asked_in(request: Request) -> Parameters:
    return Parameters({name: value.strip() for name, value in request.query_params.items() if name != "notice"})


def _screen_name(request: Request) -> str:
    return str(request.scope["path"]).removeprefix("/ui").removeprefix("/")


def here(request: Request) -> str:
    return url(_screen_name(request), **asked_in(request))


def own_address(address: str) -> str:
    return address if _OWN_ADDRESS.fullmatch(address) else url()


async def form_in(request: Request, *, has_text: bool = False) -> Parameters:
    """A page's text may be long, and keeps the spaces at its ends."""
    body, most = bytearray(), limits.REQUEST_BYTES if has_text else _FORM_BYTES
    async for chunk in request.stream():
        body += chunk
        if len(body) > most:
            raise InvalidInputError(f"This form may be at most {most // 1024:,} KiB.")
    fields = parse_qsl(body.decode(errors="replace"))
    return Parameters({name: value if name == TEXT else value.strip() for name, value in fields})
