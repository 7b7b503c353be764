"""Who gets in, what a key allows, and what the log gives away."""

import json
import re

import pytest
from support import Server, git, request, unchanged

from wiki_kb import InvalidInputError, limits
from wiki_kb.catalog import TOOLS
from wiki_kb.server.keys import Keyring
from wiki_kb.settings import load_settings
from wiki_kb.toolkit.declare import Effect
from wiki_kb.toolkit.profiles import PROFILES

SHARED, WRITER, READER = "shared-5ecret", "writer:5ecret", "reader-5ecret"
ROUTES = ["/mcp", "/mcp/core", "/health", "/nowhere"]
LIST = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}


@pytest.fixture(scope="module")
def keyless(tmp_path_factory):
    env = {"MCP_ALLOWED_HOSTS": "wiki.example.com, https://Notes.example.org:8443"}
    with Server(tmp_path_factory.mktemp("keyless") / "wiki", env=env) as server:
        yield server


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    env = {"MCP_API_KEY": SHARED, "MCP_API_KEYS": f"scribe:{WRITER}:write, 读者:{READER}:read"}
    with Server(tmp_path_factory.mktemp("keyed") / "wiki", env=env) as server:
        server.call("wiki_create", bearer(SHARED), name="Kiln", type="entity", description="A kiln")
        yield server


def bearer(key, **more):
    return {"Authorization": f"Bearer {key}", **more}


def status(server, headers, route="/mcp"):
    method = "GET" if route == "/health" else "POST"
    return server.http.request(method, server.base + route, json=LIST, headers=headers).status_code


def test_the_default_address_is_loopback(keyless):
    assert keyless.base.startswith("http://127.0.0.1:")


@pytest.mark.parametrize("route", ROUTES)
def test_a_foreign_origin_is_refused_on_every_route(keyless, keyed, route):
    for origin in ("https://evil.example", "null", "http://localhost:3000", "http://wiki.example.com.evil.example"):
        assert status(keyless, {"Origin": origin}, route) == 403
        assert status(keyed, bearer(SHARED, Origin=origin), route) == 403


def test_the_servers_own_origin_and_listed_ones_pass(keyless):
    for origin in (keyless.base, "https://wiki.example.com", "https://notes.example.org:8443"):
        assert status(keyless, {"Origin": origin}) == 200


@pytest.mark.parametrize("route", ROUTES)
def test_without_a_key_a_public_host_name_is_refused_on_every_route(keyless, route):
    for host in ("evil.example", "localhost.evil.example", "127.0.0.1.evil.example", "evil.example@nas", "a.notlan"):
        assert status(keyless, {"Host": host, "Origin": f"http://{host}"}, route) == 421


def test_lan_names_addresses_and_listed_hosts_pass(keyless):
    lan = ("localhost", "nas:8764", "NAS.local:8764", "nas.lan.", "nas.home.arpa", "192.168.1.9:8764", "[::1]:8764")
    for host in (*lan, "wiki.example.com", "notes.example.org"):
        assert status(keyless, {"Host": host}) == 200, host


def test_with_a_key_any_host_name_passes(keyed):
    assert status(keyed, bearer(SHARED, Host="wiki.example.net")) == 200


def test_a_key_goes_in_either_header(keyed):
    for headers in (bearer(SHARED), {"Authorization": f"bearer {WRITER}"}, bearer("proxy", **{"X-API-Key": READER})):
        assert status(keyed, headers) == 200


def test_anything_but_a_whole_key_is_refused(keyed):
    near = (SHARED[:-1], SHARED + "x", SHARED.upper(), "scribe", f"scribe:{WRITER}:write")
    for headers in ({}, {"Authorization": "Bearer"}, {"X-API-Key": ""}):
        reply = keyed.http.post(keyed.url, json=LIST, headers=headers)
        assert (reply.status_code, reply.headers["WWW-Authenticate"]) == (401, "Bearer")
        assert reply.json() == {"error": "Unauthorized", "message": "API key required"}
    for headers in ({"X-API-Key": b"\xff"}, *map(bearer, near)):
        reply = keyed.http.post(keyed.url, json=LIST, headers=headers)
        assert reply.status_code == 401
        assert reply.headers["WWW-Authenticate"].startswith('Bearer error="invalid_token"')
        assert reply.json() == {"error": "Unauthorized", "message": "The API key is wrong."}
    assert [status(keyed, {}, route) for route in ROUTES] == [401, 401, 200, 401]


def test_with_oauth_off_a_client_that_looks_for_it_is_told_so(keyed):
    documents = ("oauth-protected-resource", "oauth-protected-resource/mcp", "oauth-authorization-server")
    under_mcp = ("/mcp/.well-known/openid-configuration", "/mcp/core/.well-known/openid-configuration")
    for route in (*(f"/.well-known/{name}" for name in documents), *under_mcp, "/register", "/authorize", "/token"):
        for method in ("GET", "POST"):
            reply = keyed.http.request(method, keyed.base + route, headers=bearer("wrong"))
            assert (reply.status_code, "OAuth is off" in reply.text) == (404, True), route


def test_a_listed_origin_gets_cors_and_no_other_does(keyless, keyed):
    asked = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization,mcp-name"}
    for server, origin in ((keyless, "https://wiki.example.com"), (keyed, keyed.base)):
        preflight = server.http.options(server.url, headers={"Origin": origin, **asked})
        assert (preflight.status_code, preflight.headers["Access-Control-Allow-Origin"]) == (200, origin)
        assert preflight.headers["Access-Control-Allow-Headers"] == "authorization,mcp-name"
        # Of the two, one is a result and one a 401, whose challenge a page must be able to read.
        reply = server.http.post(server.url, json=LIST, headers={"Origin": origin})
        assert reply.headers["Access-Control-Allow-Origin"] == origin
        assert "WWW-Authenticate" in reply.headers["Access-Control-Expose-Headers"]
        assert "Access-Control-Allow-Credentials" not in reply.headers
    foreign = keyless.http.options(keyless.url, headers={"Origin": "https://evil.example", **asked})
    page = keyless.http.get(f"{keyless.base}/ui", headers={"Origin": "https://wiki.example.com"})
    assert (foreign.status_code, page.status_code) == (403, 200)
    assert not any("Access-Control-Allow-Origin" in reply.headers for reply in (foreign, page))


def test_a_named_key_is_the_author_whatever_the_header_says(keyed):
    for key, author in ((WRITER, "scribe"), (SHARED, "someone")):
        keyed.call("wiki_append_timeline", bearer(key, **{"X-Agent-Name": "someone"}), page_id="Kiln", event=author)
        assert git(keyed.root, "log", "-1", "--format=%an") == author


@pytest.mark.parametrize("profile", ["", *PROFILES])
def test_a_read_key_cannot_write_by_any_route(keyed, profile):
    url, writers = f"{keyed.url}/{profile}", {name for name, tool in TOOLS.items() if tool.effect is not Effect.READ}
    listed = keyed.http.post(url, json=LIST, headers=bearer(READER)).json()["result"]["tools"]
    assert not writers & {tool["name"] for tool in listed}
    with unchanged(keyed.root):
        for name in writers:
            result = keyed.http.post(url, json=request(name), headers=bearer(READER)).json()["result"]
            assert result["_meta"]["wiki-kb/error"] == "read_only"


def test_a_read_key_reads_but_cannot_write_in_the_newer_protocol_either(keyed):
    assert keyed.call("wiki_get", bearer(READER), page_id="Kiln")["result"]["title"] == "Kiln"
    body = request("wiki_delete", page_id="Kiln")
    body["params"]["_meta"] = {
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    }
    headers = {"MCP-Protocol-Version": "2026-07-28", "Mcp-Method": "tools/call", "Mcp-Name": "wiki_delete"}
    with unchanged(keyed.root):
        result = keyed.http.post(keyed.url, json=body, headers=bearer(READER, **headers)).json()["result"]
    assert "may only read" in result["content"][0]["text"]


def test_one_key_with_two_meanings_is_refused():
    with pytest.raises(InvalidInputError, match="appears twice") as raised:
        Keyring(load_settings(api_key=READER, api_keys=f"a:{READER}:read"))
    assert READER not in str(raised.value)


def test_a_request_may_reach_the_size_limit_but_not_pass_it(keyless):
    body = json.dumps(request("wiki_stats")).encode().ljust(limits.REQUEST_BYTES)
    assert keyless.http.post(keyless.url, content=body).status_code == 200
    refused = keyless.http.post(keyless.url, content=body + b" ")
    assert refused.status_code == 413
    assert "16 MiB" in refused.json()["message"]
    assert keyless.http.post(keyless.url, content=iter([body, b" "])).status_code == 413


def test_each_call_logs_one_line_with_no_content_and_no_key(keyed):
    before = len(keyed.log.read_bytes())
    keyed.call("wiki_append_timeline", bearer(WRITER), page_id="Kiln", event="confidential")
    keyed.raw("wiki_get", bearer(READER), page_id="confidential")
    keyed.raw("confidential\nforged", bearer(SHARED, **{"X-Agent-Name": 'x" outcome=ok%0Aforged'}))
    malformed = {**LIST, "method": "tools/call", "params": {"name": "wiki_get", "arguments": "confidential"}}
    assert "error" in keyed.http.post(keyed.url, json=malformed, headers=bearer(SHARED)).json()
    keyed.http.post(f"{keyed.url}?key={SHARED}", json=LIST, headers=bearer("wrong-5ecret"))

    log = keyed.log.read_bytes()[before:].decode()
    assert [re.sub(r"ms=\d+", "ms=N", line.partition(" INFO ")[2]) for line in log.splitlines()] == [
        'tool=wiki_append_timeline agent="scribe" ms=N outcome=ok',
        'tool=wiki_get agent="读者" ms=N outcome=not_found',
        'tool=unknown agent="x\\" outcome=ok forged" ms=N outcome=not_found',
    ]
    assert not re.search("5ecret|confidential", keyed.log.read_text(encoding="utf-8"))
