"""The owner's side of OAuth: giving a client consent, listing the grants, and revoking one."""

from datetime import UTC, datetime
from urllib.parse import urlsplit

from wiki_kb.oauth.authority import Authority
from wiki_kb.oauth.clients import READ, SCOPES, WRITE, destination
from wiki_kb.oauth.documents import is_document_url
from wiki_kb.oauth.grants import AuthorizationRequest
from wiki_kb.server.keys import Access
from wiki_kb.server.public_url import LOOPBACK_HOSTS
from wiki_kb.settings import Settings
from wiki_kb.storage.objects import author_name
from wiki_kb.web.view import WEB, Notice, Parameters, View

_UNNAMED = "A client with no name"
# The authors of what a person does on this page and on the command line.
_PEOPLE = (WEB.name, "cli")


def consent(authority: Authority, asked: Parameters, server_writes: bool, problem: str = "") -> View:
    request = authority.pending(asked["request"])
    goes_to = destination(request.redirect_uri)
    values = {
        "admitted": False,  # One decision, with no navigation around it.
        "signed": asked["request"],
        "client": request.client_name or _UNNAMED,
        "publisher": urlsplit(request.client_id).netloc if is_document_url(request.client_id) else "",
        "destination": goes_to,
        "is_local": goes_to in LOOPBACK_HOSTS or goes_to.endswith(":"),
        "request": request,
        "offers_write": request.wants_write and server_writes,
        "agent": asked["agent"] if problem else request.client_name,
        "access": asked["access"] if problem else "",
        "problem": problem,
    }
    return View("consent", values, 400 if problem else 200)


def decide(
    authority: Authority, settings: Settings, owner: Access, form: Parameters, server_writes: bool
) -> str | View:
    """Where to send the browser, or the form again with what is wrong in it."""
    request = authority.pending(form["request"])
    if form["decision"] != "allow":
        return authority.deny(request)
    agent = author_name(form["agent"])
    if not form["agent"]:
        problem = "Give the agent a name."
    elif agent.casefold() in _names_of_others(authority, settings, request):
        problem = f"{agent!r} already names another author. Choose another name, so that each can be undone alone."
    elif form["access"] not in SCOPES:
        problem = "Choose what it may do."
    else:
        return authority.approve(request, agent, form["access"] == WRITE and server_writes, owner)
    return consent(authority, form, server_writes, problem)


def _names_of_others(authority: Authority, settings: Settings, request: AuthorizationRequest) -> set[str]:
    """A client that connects again may keep its name, though it often has a new ID."""

    def identity(asked: AuthorizationRequest) -> tuple[str, str]:
        return asked.client_name, destination(asked.redirect_uri)

    agents = (grant.agent for grant in authority.grants.all() if identity(grant.request) != identity(request))
    return {name.casefold() for name in (*_PEOPLE, *(key.name for key in settings.api_keys), *agents)}


def listing(authority: Authority) -> View:
    rows = [
        {
            "id": grant.id,
            "agent": grant.agent,
            "access": f"{READ} and {WRITE}" if grant.may_write else f"{READ} only",
            "client": grant.request.client_name or _UNNAMED,
            "destination": destination(grant.request.redirect_uri),
            "address": grant.request.resource,
            "created": datetime.fromtimestamp(grant.created, UTC),
            "last_used": grant.last_used and datetime.fromtimestamp(grant.last_used, UTC),
        }
        for grant in authority.grants.all()
    ]
    return View("grants", {"grants": rows, "endpoint": f"{authority.issuer}/mcp"})


def revoke(authority: Authority, form: Parameters) -> Notice:
    for grant in authority.grants.all():
        if str(grant.id) == form["grant"]:
            authority.grants.revoke(grant.id)
            return Notice(f"The grant of {grant.agent} is revoked. What it wrote stays until you undo it.", None, [])
    return Notice("That grant had already ended.", None, [])
