"""The routes of OAuth's consent and grants."""

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from wiki_kb.errors import NotFoundError, ReadOnlyError
from wiki_kb.oauth.authority import Authority
from wiki_kb.server.keys import Access
from wiki_kb.server.worker import logged
from wiki_kb.web import grants
from wiki_kb.web.site import POLICY, Site, UnknownVisitorError, asked_in
from wiki_kb.web.view import WEB, View, url


def _admit_owner(site: Site, request: Request) -> tuple[Authority, Access]:
    """Grants are no part of the wiki, so a server that only reads still lets its owner manage them."""
    if (access := site.access(request)) is None:
        raise UnknownVisitorError
    if site.authority is None:
        raise NotFoundError("OAuth is off. Set MCP_PUBLIC_URL to let hosted clients sign in.")
    if not access.may_write:
        raise ReadOnlyError("This key may only read. Log in with a write key to manage which clients may connect.")
    return site.authority, access


async def ask_consent(site: Site, request: Request) -> Response:
    authority, _ = _admit_owner(site, request)
    return _consent_form(site, request, grants.consent(authority, asked_in(request), site.server_writes))


async def give_consent(site: Site, request: Request) -> Response:
    authority, owner = _admit_owner(site, request)
    form = await site.own_form(request)

    def decide() -> str | View:
        return grants.decide(authority, site.store.settings, owner, form, site.server_writes)

    with logged("ui.consent", WEB.name):
        outcome = await site.worker.run(lambda: site.once(request, form, decide))
    return _consent_form(site, request, outcome) if isinstance(outcome, View) else RedirectResponse(outcome, 303)


def _consent_form(site: Site, request: Request, view: View) -> Response:
    # Browsers hold every redirect after a form to `form-action`, and this form's lead to the client and beyond.
    return site.screen(request, view, {"Content-Security-Policy": POLICY})


async def show_grants(site: Site, request: Request) -> Response:
    authority, _ = _admit_owner(site, request)
    return site.screen(request, await site.worker.run(lambda: grants.listing(authority)))


async def revoke(site: Site, request: Request) -> Response:
    authority, _ = _admit_owner(site, request)
    form = await site.own_form(request)
    with logged("ui.revoke", WEB.name):
        notice = await site.worker.run(lambda: site.once(request, form, lambda: grants.revoke(authority, form)))
    return site.redirect(notice, url("grants"))
