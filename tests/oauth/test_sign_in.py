"""The SDK's own OAuth client signs in, with a real Chromium giving consent."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from types import SimpleNamespace

import anyio
import pytest
from document_host import HOST, document_host
from mcp import Client
from mcp.client.oauth import BrowserAuth, OAuthError
from oauth_support import KEY, serving
from support import git
from web_support import chromium

from wiki_kb.oauth import grants


@pytest.fixture(scope="module")
def in_browser():
    """Runs a function on one tab. Playwright needs a thread to itself, beside the client's event loop."""
    with ThreadPoolExecutor(1) as thread:
        stack = ExitStack()
        try:
            tab = thread.submit(lambda: stack.enter_context(chromium()).new_page()).result()
            yield lambda work: thread.submit(work, tab)
        finally:
            thread.submit(stack.close).result()


@pytest.fixture(scope="module")
def site(in_browser, tmp_path_factory):
    with serving(tmp_path_factory.mktemp("sign-in") / "wiki") as own:
        yield own


@pytest.mark.parametrize("registration", ["dynamic", "document"])
def test_a_client_signs_in_writes_refreshes_and_is_revoked(site, in_browser, registration, tmp_path, monkeypatch):
    agent, visits = f"{registration} agent", []

    def consent(tab, url):
        tab.context.clear_cookies()
        assert tab.goto(url).status == 401, tab.content()
        tab.get_by_label("Key").fill(KEY)
        tab.get_by_role("button", name="Log in").click()
        tab.get_by_role("heading", name="Let Notebook use this wiki?").wait_for()
        shown = tab.locator("main").inner_text()
        tab.get_by_label("Agent name").fill(agent)
        tab.get_by_label("Read and write").check()
        tab.get_by_role("button", name="Allow").click()
        return shown

    def revoke(tab):
        tab.goto(f"{site.base}/ui/grants")
        assert "last used" in tab.get_by_role("listitem").filter(has_text=agent).inner_text()
        tab.get_by_role("button", name=f"Revoke {agent}").click()
        assert "is revoked" in tab.get_by_role("status").inner_text()

    async def open_url(url):
        if visits:
            raise OAuthError("The owner does not consent again.", reason="access_denied")
        visits.append(in_browser(lambda tab: consent(tab, url)))

    async def drive(document_url):
        auth = BrowserAuth("Notebook", client_metadata_url=document_url, open_url=open_url)
        stored = auth.for_server(f"{site.url}/core")
        with anyio.fail_after(90):
            async with Client(f"{site.url}/core", auth=auth) as client:
                page = {"name": f"By {agent}", "type": "entity", "description": "Written through OAuth"}
                assert not (await client.call_tool("wiki_create", page)).is_error
                first = await stored.get_tokens()

                expired = SimpleNamespace(time=lambda: time.time() + grants.ACCESS_SECONDS + 1)
                monkeypatch.setattr(grants, "time", expired)
                event = {"page_id": page["name"], "event": "Renewed"}
                assert not (await client.call_tool("wiki_append_timeline", event)).is_error
                assert (await stored.get_tokens()).refresh_token != first.refresh_token

                await anyio.to_thread.run_sync(in_browser(revoke).result)
                with pytest.raises(OAuthError, match="does not consent again"):
                    await client.call_tool("wiki_append_timeline", event | {"event": "Too late"})

    with document_host(tmp_path) as host:
        callback = "http://127.0.0.1/cimd/callback"
        url = host.publish("/notebook.json", client_name="Notebook", redirect_uris=[callback])
        anyio.run(drive, url if registration == "document" else None)
    assert bool(host.requests) == (registration == "document")
    assert (f"Published by {HOST}" if host.requests else "not verified") in visits[0].result()
    assert git(site.root, "log", "--format=%an", f"--author={agent}").splitlines() == [agent] * 2
