"""The routes under /ui: showing a screen, and posting a change."""

from functools import partial
from pathlib import Path

from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, RedirectResponse, Response
from starlette.routing import Router
from starlette.types import ASGIApp

from wiki_kb.core.call import Call
from wiki_kb.core.running import run_read
from wiki_kb.errors import NotFoundError, ReadOnlyError
from wiki_kb.server.worker import logged
from wiki_kb.web import editing, forms, grant_routes, login, undoing
from wiki_kb.web.attachments import attachment
from wiki_kb.web.screens import activity, browse, connect, page, recall, sources, upkeep
from wiki_kb.web.site import Site, UnknownVisitorError, asked_in, form_in
from wiki_kb.web.templating import render
from wiki_kb.web.uploads import Uploads
from wiki_kb.web.view import TEXT, WEB, FormHandler, Parameters, Screen, View, url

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
    "sources": sources.sources,
    "timeline": recall.timeline,
    "brief": recall.brief,
    "drafts": upkeep.drafts,
    "diagnostics": upkeep.diagnostics,
    "health": upkeep.health,
    "connect": connect.connect,
}
_EDITORS: dict[str, Screen] = {"edit": editing.editor, "note": editing.new_note}
_FORMS: dict[str, FormHandler] = {"undo": undoing.undo, "review": forms.review, "fix": forms.fix}
_TEXT_FORMS: dict[str, FormHandler] = {"edit": editing.save_page, "note": editing.save_note}
_STATIC = {"style.css": "text/css", "app.js": "text/javascript", "icon.svg": "image/svg+xml"}


def create_router(site: Site) -> ASGIApp:
    route, uploads = site.route, Uploads()
    routes = [
        *(route(path, _to_first_screen) for path in ("/", "/ui/", "/ui/login")),
        *(route(url(f"static/{name}"), partial(_static, name)) for name in _STATIC),
        *(route(url(name), partial(_show, screen)) for name, screen in SCREENS.items()),
        *(route(url(name), partial(_show, screen, to_write=True)) for name, screen in _EDITORS.items()),
        *(route(url(name), partial(_act, action), "POST") for name, action in _FORMS.items()),
        *(route(url(name), partial(_save_text, action), "POST") for name, action in _TEXT_FORMS.items()),
        route(url("import"), uploads.progress),
        route(url("import"), uploads.receive, "POST"),
        route(url("file"), _send_file),
        route(url("undo"), _preview_undo),
        route(url("consent"), grant_routes.ask_consent),
        route(url("consent"), grant_routes.give_consent, "POST"),
        route(url("grants"), grant_routes.show_grants),
        route(url("revoke"), grant_routes.revoke, "POST"),
        route(url("login"), login.log_in, "POST"),
        route(url("logout"), login.log_out, "POST"),
        route("/ui/{rest:path}", _nowhere, "GET", "POST"),
    ]
    return Router(routes, redirect_slashes=False)


async def _show(screen: Screen, site: Site, request: Request, *, to_write: bool = False) -> Response:
    site.admit(request, to_write=to_write)
    frame = site.frame(request)
    asked = Parameters(frame["asked"], server=site.address(request))

    def work(call: Call) -> Response:
        view = screen(call, asked)
        return HTMLResponse(render(view, frame | {"warnings": call.warnings}), view.status)

    with logged(f"ui.{screen.__name__}", WEB.name):
        return await site.worker.run(lambda: run_read(site.store, WEB, work).value)


async def _send_file(site: Site, request: Request) -> Response:
    site.admit(request)
    return await site.worker.run(lambda: attachment(site.store.folder, request.query_params.get("path", "")))


async def _preview_undo(site: Site, request: Request) -> Response:
    site.admit(request, to_write=True)
    with logged("ui.preview_undo", WEB.name):
        view = await site.worker.run(lambda: undoing.preview(site.store, asked_in(request)), writes=True)
        return await site.worker.run(lambda: site.screen(request, view))


async def _act(action: FormHandler, site: Site, request: Request) -> Response:
    site.admit(request, to_write=True)
    return await _submit(action, site, request, await site.own_form(request))


async def _save_text(action: FormHandler, site: Site, request: Request) -> Response:
    """A restart ends logins and outdates forms. Whatever was typed meanwhile is shown again."""
    form = await form_in(request, has_text=True)
    if site.access(request) is None:
        raise UnknownVisitorError(form[TEXT])
    site.admit(request, to_write=True)
    if not site.sessions.is_own_form(request, form["token"]):
        stale = ReadOnlyError("Nothing was changed: the form was out of date. Check the text, and save it again.")
        return site.screen(request, editing.refused(form, stale))
    return await _submit(action, site, request, form)


async def _submit(action: FormHandler, site: Site, request: Request, form: Parameters) -> Response:
    with logged(f"ui.{action.__name__}", WEB.name):
        work = partial(action, site.store, form)
        outcome = await site.worker.run(lambda: site.once(request, form, work), writes=True)
    return site.screen(request, outcome) if isinstance(outcome, View) else site.redirect(outcome, form["back"])


async def _to_first_screen(_site: Site, _request: Request) -> Response:
    return RedirectResponse(url(), 302)


async def _nowhere(_site: Site, _request: Request) -> Response:
    raise NotFoundError("There is nothing at this address.")


async def _static(name: str, _site: Site, _request: Request) -> Response:
    """Templates add the files' digest to the address, so a cached copy is never stale."""
    headers = {"Cache-Control": "max-age=604800"}
    return FileResponse(Path(__file__).parent / "static" / name, headers=headers, media_type=_STATIC[name])
