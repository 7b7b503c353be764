"""The routes under /ui: logging in, showing a screen, and posting a change."""

import re
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, RedirectResponse, Response
from starlette.routing import Route, Router
from starlette.types import ASGIApp

from wiki_kb.catalog import offered
from wiki_kb.core.call import Call
from wiki_kb.core.running import run_read
from wiki_kb.errors import InvalidInputError, NotFoundError, ReadOnlyError, WikiError
from wiki_kb.oauth.authority import Authority
from wiki_kb.server.keys import Access, Keyring
from wiki_kb.server.worker import Worker, logged
from wiki_kb.toolkit.declare import Effect
from wiki_kb.web import forms, grants
from wiki_kb.web.screens import activity, browse, connect, page, upkeep
from wiki_kb.web.sessions import Sessions, TokenStore
from wiki_kb.web.templating import render
from wiki_kb.web.view import WEB, Parameters, Screen, View, url

Handler = Callable[[Request], Awaitable[Response]]

SCREENS: dict[str, Screen] = {
    "": activity.activity,
    "change": activity.change,
    "page": page.page,
    "source": page.source,
    "history": activity.history,
    "search": browse.search,
    "pages": browse.pages,
    "tree": browse.tree,
    "categories": browse.categories,
    "category": browse.category,
    "entities": browse.entities,
    "entity": browse.entity,
    "drafts": upkeep.drafts,
    "diagnostics": upkeep.diagnostics,
    "health": upkeep.health,
    "connect": connect.connect,
}
_FORMS = {"undo": forms.undo, "review": forms.review, "fix": forms.fix}
_STATIC = {"style.css": "text/css", "app.js": "text/javascript", "icon.svg": "image/svg+xml"}
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "Content-Security-Policy": f"{_POLICY}; form-action 'self'",
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
    # Under `no-referrer`, browsers send our own forms with `Origin: null`, which the guard refuses.
    "Referrer-Policy": "same-origin",
}
_STATUSES = {
    "invalid_input": 400,
    "read_only": 403,
    "not_found": 404,
    **dict.fromkeys(("ambiguous", "conflict", "damaged_file"), 409),
    **dict.fromkeys(("git_busy", "unavailable"), 503),
}
_OWN_ADDRESS = re.compile(r"/ui(?:[/?][^\x00-\x20]*)?")
_FORM_BYTES = 128 * 1024
_NOTICE_SECONDS = 300


class _UnknownVisitorError(Exception):
    """Answered with the login form."""


class Site:
    def __init__(self, worker: Worker, keyring: Keyring, profile: str, authority: Authority | None) -> None:
        self._worker = worker
        self._store = worker.store
        self._keyring = keyring
        self._authority = authority
        self._server_writes = any(tool.effect is not Effect.READ for tool in offered(profile).tools.values())
        self._sessions = Sessions()
        self._notices: TokenStore[forms.Notice] = TokenStore(_NOTICE_SECONDS)

    def router(self) -> ASGIApp:
        def route(path: str, handler: Handler, method: str = "GET") -> Route:
            return Route(path, partial(self._answer, handler), methods=[method])

        routes = [
            *(route(path, _to_first_screen) for path in ("/", "/ui/", "/ui/login")),
            *(route(url(f"static/{name}"), partial(_static, name)) for name in _STATIC),
            *(route(url(name), partial(self._show, screen)) for name, screen in SCREENS.items()),
            *(route(url(name), partial(self._act, action), "POST") for name, action in _FORMS.items()),
            route(url("undo"), self._preview_undo),
            route(url("consent"), self._ask_consent),
            route(url("consent"), self._give_consent, "POST"),
            route(url("grants"), self._show_grants),
            route(url("revoke"), self._revoke, "POST"),
            route(url("login"), self._log_in, "POST"),
            route(url("logout"), self._log_out, "POST"),
            Route("/ui/{rest:path}", partial(self._answer, _nowhere), methods=["GET", "POST"]),
        ]
        return Router(routes, redirect_slashes=False)

    async def _answer(self, handler: Handler, request: Request) -> Response:
        try:
            response = await handler(request)
        except _UnknownVisitorError:
            posted = request.method == "POST"
            problem = "Nothing was changed. Log in, and try again." if posted else ""
            response = self._login_form(request, url() if posted else _here(request), problem)
        except WikiError as error:
            view = View("error", {"code": error.code, "message": error.worded(WEB.wording)})
            response = HTMLResponse(render(view, self._frame(request)), _STATUSES.get(error.code, 500))
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    def _access(self, request: Request) -> Access | None:
        """The guard has found any key in a header, as a proxy may add one."""
        return self._sessions.access(request) or request.scope["auth"]

    def _admit(self, request: Request, *, to_write: bool = False) -> None:
        if (access := self._access(request)) is None:
            raise _UnknownVisitorError
        if to_write and not access.may_write:
            raise ReadOnlyError("This key may only read. Log in with a write key to change the wiki.")
        if to_write and not self._server_writes:
            raise ReadOnlyError("This server was started with a profile that only reads.")

    def _frame(self, request: Request) -> dict[str, Any]:
        """What every template knows."""
        access = self._access(request)
        return {
            "admitted": access is not None,
            "may_write": access is not None and access.may_write and self._server_writes,
            "logged_in": self._sessions.access(request) is not None,
            "oauth": self._authority is not None,
            "token": self._sessions.form_token(request),
            "screen": request.scope["path"].removeprefix("/ui").removeprefix("/"),
            "asked": _asked(request),
            "here": _here(request),
            "notice": self._notices.take(request.query_params.get("notice", "")),
            "warnings": [],
        }

    async def _show(self, screen: Screen, request: Request) -> Response:
        self._admit(request)
        frame = self._frame(request)
        asked = Parameters(frame["asked"], server=self._address(request))

        def work(call: Call) -> str:
            return render(screen(call, asked), frame | {"warnings": call.warnings})

        with logged(f"ui.{screen.__name__}", WEB.name):
            return HTMLResponse(await self._worker.run(lambda: run_read(self._store, WEB, work).value))

    def _address(self, request: Request) -> str:
        """Behind a proxy that ends TLS, the request itself looks like plain HTTP."""
        if self._authority and self._authority.issuer.partition("://")[2] == request.url.netloc:
            return f"{self._authority.issuer}/"
        return str(request.base_url)

    async def _preview_undo(self, request: Request) -> Response:
        self._admit(request, to_write=True)
        frame = self._frame(request)
        with logged("ui.preview_undo", WEB.name):
            view = await self._worker.run(lambda: forms.preview_undo(self._store, frame["asked"]), writes=True)
            return HTMLResponse(await self._worker.run(lambda: render(view, frame)), view.status)

    async def _act(self, action: forms.FormHandler, request: Request) -> Response:
        self._admit(request, to_write=True)
        form = await self._own_form(request)
        with logged(f"ui.{action.__name__}", WEB.name):
            notice = await self._worker.run(lambda: action(self._store, form), writes=True)
        back = _own_address(form["back"])
        return RedirectResponse(f"{back}{'&' if '?' in back else '?'}notice={self._notices.issue(notice)}", 303)

    def _admit_owner(self, request: Request) -> Authority:
        """Grants are no part of the wiki, so a server that only reads still lets its owner manage them."""
        if (access := self._access(request)) is None:
            raise _UnknownVisitorError
        if self._authority is None:
            raise NotFoundError("OAuth is off. Set MCP_PUBLIC_URL to let hosted clients sign in.")
        if not access.may_write:
            raise ReadOnlyError("This key may only read. Log in with a write key to manage which clients may connect.")
        return self._authority

    async def _ask_consent(self, request: Request) -> Response:
        view = grants.consent(self._admit_owner(request), _asked(request), self._server_writes)
        return self._consent_form(request, view)

    async def _give_consent(self, request: Request) -> Response:
        authority, form = self._admit_owner(request), await self._own_form(request)
        with logged("ui.consent", WEB.name):
            outcome = await self._worker.run(
                lambda: grants.decide(authority, self._store.settings, form, self._server_writes)
            )
        return self._consent_form(request, outcome) if isinstance(outcome, View) else RedirectResponse(outcome, 303)

    def _consent_form(self, request: Request, view: View) -> Response:
        # Browsers hold every redirect after a form to `form-action`, and this form's lead to the client and beyond.
        return HTMLResponse(render(view, self._frame(request)), view.status, {"Content-Security-Policy": _POLICY})

    async def _show_grants(self, request: Request) -> Response:
        authority = self._admit_owner(request)
        return HTMLResponse(render(await self._worker.run(lambda: grants.listing(authority)), self._frame(request)))

    async def _revoke(self, request: Request) -> Response:
        authority, form = self._admit_owner(request), await self._own_form(request)
        with logged("ui.revoke", WEB.name):
            notice = await self._worker.run(lambda: grants.revoke(authority, form))
        return RedirectResponse(url("grants", notice=self._notices.issue(notice)), 303)

    async def _own_form(self, request: Request) -> Parameters:
        form = await _form(request)
        if not self._sessions.is_own_form(request, form["token"]):
            raise ReadOnlyError("Nothing was changed: the form is out of date, or from another site. Reload the page.")
        return form

    def _login_form(self, request: Request, back: str, problem: str) -> Response:
        view = View("login", {"back": back, "problem": problem})
        return HTMLResponse(render(view, self._frame(request)), 401, {"WWW-Authenticate": "Bearer"})

    async def _log_in(self, request: Request) -> Response:
        form = await _form(request)
        back = _own_address(form["back"])
        if not self._sessions.is_own_form(request, form["token"]):
            return self._login_form(request, back, "The form was out of date. Enter the key again.")
        await self._keyring.throttle.pause(request.scope)
        if (access := self._keyring.access(form["key"].encode())) is None:
            refusal = self._login_form(request, back, "That is not a key of this wiki.")
            if seconds := self._keyring.throttle.record_failure(request.scope):
                refusal.status_code, refusal.headers["Retry-After"] = 429, str(seconds)
            return refusal
        response = RedirectResponse(back, 303)
        if self._keyring.required:
            self._sessions.log_in(request, response, access)
        return response

    async def _log_out(self, request: Request) -> Response:
        response = RedirectResponse(url(), 303)
        if self._sessions.access(request):
            await self._own_form(request)
            self._sessions.log_out(request, response)
        return response


async def _to_first_screen(_: Request) -> Response:
    return RedirectResponse(url(), 302)


async def _nowhere(_: Request) -> Response:
    raise NotFoundError("There is nothing at this address.")


async def _static(name: str, _: Request) -> Response:
    """Templates add the files' digest to the address, so a cached copy is never stale."""
    headers = {"Cache-Control": "max-age=604800"}
    return FileResponse(Path(__file__).parent / "static" / name, headers=headers, media_type=_STATIC[name])


def _asked(request: Request) -> Parameters:
    return Parameters({name: value.strip() for name, value in request.query_params.items() if name != "notice"})


def _here(request: Request) -> str:
    return url(request.scope["path"].removeprefix("/ui").removeprefix("/"), **_asked(request))


def _own_address(address: str) -> str:
    return address if _OWN_ADDRESS.fullmatch(address) else url()


async def _form(request: Request) -> Parameters:
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > _FORM_BYTES:
            raise InvalidInputError(f"A form may be at most {_FORM_BYTES // 1024} KiB.")
    return Parameters({name: value.strip() for name, value in parse_qsl(body.decode(errors="replace"))})
