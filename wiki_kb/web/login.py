"""Logging in and out."""

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from wiki_kb.web.site import Site, form_in, own_address
from wiki_kb.web.view import url


async def log_in(site: Site, request: Request) -> Response:
    form = await form_in(request)
    back = own_address(form["back"])
    if not site.sessions.is_own_form(request, form["token"]):
        if site.sessions.access(request):
            return RedirectResponse(back, 303)  # Sent twice, and the first one worked.
        return site.login_form(request, back, "The form was out of date. Enter the key again.")
    await site.keyring.throttle.pause(request.scope)
    if (access := site.keyring.access(form["key"].encode())) is None:
        refusal = site.login_form(request, back, "That is not a key of this wiki.")
        if seconds := site.keyring.throttle.record_failure(request.scope):
            refusal.status_code, refusal.headers["Retry-After"] = 429, str(seconds)
        return refusal
    response = RedirectResponse(back, 303)
    if site.keyring.required:
        site.sessions.log_in(request, response, access)
    return response


async def log_out(site: Site, request: Request) -> Response:
    response = RedirectResponse(url(), 303)
    if site.sessions.access(request):
        await site.own_form(request)
        site.sessions.log_out(request, response)
    return response
