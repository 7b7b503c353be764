"""The authorization server, step by step: what it publishes, what it issues, and all that it refuses."""

import shutil
import sqlite3
import stat
import tarfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import pytest
from document_host import document_host
from oauth_support import CALLBACK, KEY, READ_KEY, query_of, refusal, serving
from support import cli, files, git, request, unchanged
from web_support import form_in, text_of

from wiki_kb import InvalidInputError
from wiki_kb.oauth import authority, grants
from wiki_kb.server import throttle
from wiki_kb.server.public_url import public_url
from wiki_kb.settings import load_settings
from wiki_kb.toolkit.profiles import PROFILES

PAGE = {"name": "Kiln", "type": "entity", "description": "A kiln"}
INVALID_GRANT = (400, "invalid_grant")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch, serving(tmp_path_factory.mktemp("oauth") / "wiki") as own:
        patch.setattr(throttle, "FAILURES", 1_000)
        yield own


@pytest.fixture
def later(monkeypatch):
    def move(seconds):
        for module in (grants, authority):
            monkeypatch.setattr(module, "time", SimpleNamespace(time=lambda: time.time() + seconds))

    return move


def assert_signed_out(site, tokens):
    assert site.call(tokens).status_code == 401
    assert refusal(site.refresh(tokens)) == INVALID_GRANT


@pytest.mark.parametrize(
    ("typed", "origin"),
    [
        ("https://Wiki.Example.com/", "https://wiki.example.com"),
        ("https://wiki.example.com:443/mcp", "https://wiki.example.com"),
        ("https://wiki.example.com:8443/ui/", "https://wiki.example.com:8443"),
        ("https://知识.example", "https://" + "知识.example".encode("idna").decode()),
        ("http://[::1]:8764", "http://[::1]:8764"),
    ],
)
def test_the_public_url_is_read_as_people_type_it(typed, origin):
    assert public_url(load_settings(public_url=typed, api_key=KEY)) == origin


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"public_url": "wiki.example.com"}, "whole address"),
        ({"public_url": "http://nas.local:8764"}, "must start with https://"),
        ({"public_url": "http://localhost.example.com"}, "must start with https://"),
        ({"public_url": "https://example.com/wiki"}, "root of its host"),
        ({"public_url": "https://me:pass@example.com"}, "only a host name"),
        ({"api_key": ""}, "needs MCP_API_KEY"),
        ({"api_key": "", "api_keys": f"guest:{READ_KEY}:read"}, "needs MCP_API_KEY"),
        ({"api_key": "k" * 31}, "Too short: MCP_API_KEY"),
        ({"api_keys": "guest:5ecret:read"}, "Too short: the key of 'guest'"),
    ],
)
def test_an_unsafe_setup_is_refused(settings, message):
    with pytest.raises(InvalidInputError, match=message):
        public_url(load_settings(**{"public_url": "https://wiki.example.com", "api_key": KEY} | settings))


def test_the_server_does_not_start_with_one_and_makes_no_store(root):
    done = cli("serve", "--root", root, "--port", 0, env={"MCP_PUBLIC_URL": "https://wiki.example.com"}, timeout=60)
    assert (done.returncode, root.exists(), "needs MCP_API_KEY" in done.stderr) == (1, False, True)


@pytest.mark.parametrize("path", ["/mcp", "/mcp/", "/mcp/chatgpt", *(f"/mcp/{name}" for name in PROFILES)])
def test_each_address_leads_to_a_document_about_itself(site, path):
    reply, metadata = site.http.post(path), f"{site.base}/.well-known/oauth-protected-resource{path}"
    assert reply.status_code == 401
    assert reply.headers["WWW-Authenticate"] == f'Bearer resource_metadata="{metadata}", scope="read write"'
    document = site.http.get(metadata).json()
    assert (document["resource"], document["authorization_servers"]) == (site.base + path, [site.base])


def test_the_issuer_publishes_what_hosted_clients_require(site):
    reply = site.http.get("/.well-known/oauth-authorization-server", headers={"Origin": "https://assistant.example"})
    metadata = reply.json()
    assert (metadata["issuer"], reply.headers["Access-Control-Allow-Origin"]) == (site.base, "*")
    assert metadata["code_challenge_methods_supported"] == ["S256"]
    assert "none" in metadata["token_endpoint_auth_methods_supported"]
    assert metadata["client_id_metadata_document_supported"] is True
    assert metadata["authorization_response_iss_parameter_supported"] is True
    assert site.http.get("/.well-known/oauth-protected-resource").json()["resource"] == site.url
    for absent in ("/.well-known/openid-configuration", "/.well-known/oauth-protected-resource/mcp/none"):
        assert site.http.get(absent).status_code == 404


def test_a_grant_writes_under_the_name_that_the_owner_gave_and_gets_lean_replies(site):
    client_id = site.client_id()
    page = site.consent_page(client_id)
    assert all(shown in text_of(page) for shown in ("Let Assistant use", "goes to assistant.example", "not verified"))
    told = query_of(site.consent(page, agent="手机 <Claude>"))
    assert (told["state"], told["iss"]) == ("a b&c", site.base)
    tokens = site.redeem(client_id, told["code"]).json()
    assert (tokens["scope"], tokens["expires_in"]) == ("read write", 3600)
    assert "never used" in text_of(site.grants()).partition("手机 Claude")[2].partition("Revoke")[0]
    assert not site.call(tokens, "wiki_create", headers={"X-Agent-Name": "other"}, **PAGE).json()["result"]["isError"]
    assert git(site.root, "log", "-1", "--format=%an") == "手机 Claude"
    assert "last used" in text_of(site.grants()).partition("手机 Claude")[2].partition("Revoke")[0]

    def page_with(token, **headers):
        return site.call({"access_token": token}, "wiki_get", headers=headers, page_id="Kiln").json()

    lean, full = page_with(KEY, **{"X-Wiki-Replies": "lean"}), page_with(KEY)
    assert page_with(tokens["access_token"]) == lean != full
    assert page_with(tokens["access_token"], **{"X-Wiki-Replies": "full"}) == full


def test_a_read_grant_cannot_write_or_grow(site):
    tokens = site.sign_in("read")
    renewed = site.refresh(tokens, scope="read write offline_access").json()
    with unchanged(site.root):
        for each in (tokens, renewed):
            assert each["scope"] == "read"
            assert not site.call(each).json()["result"]["isError"]
            refused = site.call(each, "wiki_create", **PAGE | {"name": "Glaze"}).json()["result"]
            assert refused["_meta"]["wiki-kb/error"] == "read_only"


def test_a_client_gets_no_more_than_it_asks_for(site):
    assert "Read and write" not in text_of(site.consent_page(site.client_id(), scope="read"))
    assert site.sign_in("write", scope="read openid")["scope"] == "read"
    narrowed = site.refresh(site.sign_in(), scope="read").json()
    assert site.call(narrowed, "wiki_create", **PAGE).json()["result"]["_meta"]["wiki-kb/error"] == "read_only"


def test_a_code_needs_its_own_verifier_redirect_resource_and_client(site):
    client_id = site.client_id(redirect_uris=[CALLBACK, f"{CALLBACK}2"])
    code = site.code(client_id)
    assert refusal(site.redeem(client_id, code, code_verifier="w" * 43)) == INVALID_GRANT
    assert refusal(site.redeem(client_id, code, code_verifier=None)) == (400, "invalid_request")
    assert refusal(site.redeem(client_id, code, redirect_uri=f"{CALLBACK}2")) == (400, "invalid_request")
    for other in ("https://other.example/mcp", f"{site.url}/core", site.base):
        assert refusal(site.redeem(client_id, code, resource=other)) == (400, "invalid_target")
    assert refusal(site.redeem(site.client_id(), code)) == INVALID_GRANT
    assert refusal(site.redeem(client_id + "x", code)) == (401, "invalid_client")
    assert site.redeem(client_id, code).status_code == 200


def test_a_reused_code_is_refused_and_ends_the_grant(site):
    client_id = site.client_id()
    code = site.code(client_id)
    tokens = site.redeem(client_id, code).json() | {"client_id": client_id}
    assert refusal(site.redeem(client_id, code)) == INVALID_GRANT
    assert_signed_out(site, tokens)


def test_refresh_tokens_rotate_and_a_reused_one_ends_the_grant(site):
    first = latest = site.sign_in()
    bystander = site.sign_in()
    for _ in range(3):
        latest = latest | site.refresh(latest).json()
    assert latest["refresh_token"] != first["refresh_token"]
    assert refusal(site.refresh(latest, resource=f"{site.url}/core")) == (400, "invalid_target")
    assert refusal(site.refresh(latest, client_id=bystander["client_id"])) == INVALID_GRANT
    assert site.call(latest).status_code == 200
    assert refusal(site.refresh(first)) == INVALID_GRANT
    assert_signed_out(site, latest)
    assert site.call(bystander).status_code == 200


def test_of_refreshes_at_one_moment_only_one_wins(site):
    tokens = site.sign_in()
    with ThreadPoolExecutor(4) as pool:
        statuses = sorted(pool.map(lambda _: site.refresh(tokens).status_code, range(4)))
    assert statuses == [200, 400, 400, 400]


def test_everything_expires(site, later):
    client_id, tokens = site.client_id(), site.sign_in()
    code, page = site.code(client_id), site.consent_page(client_id)
    later(grants.ACCESS_SECONDS + 1)
    assert refusal(site.redeem(client_id, code)) == INVALID_GRANT
    assert "has expired" in text_of(site.consent(page))
    expired = site.call(tokens)
    assert expired.status_code == 401
    assert all(part in expired.headers["WWW-Authenticate"] for part in ('error="invalid_token"', "resource_metadata"))
    tokens |= site.refresh(tokens).json()
    assert site.call(tokens).status_code == 200
    later(grants.ACCESS_SECONDS + grants.IDLE_SECONDS + 2)
    assert_signed_out(site, tokens)


def test_a_token_opens_only_the_address_that_it_was_granted_for(site):
    core, anywhere = site.sign_in(resource=f"{site.url}/core/"), site.sign_in(resource=None)
    paths = ("/mcp/core", "/mcp/core/", "/mcp", "/mcp/wiki")
    assert [site.call(core, path=path).status_code for path in paths] == [200, 200, 401, 401]
    assert [site.call(anywhere, path=path).status_code for path in paths] == [200] * 4
    for path in ("/ui", "/ui/grants", "/brief"):
        assert site.http.get(path, headers={"Authorization": f"Bearer {anywhere['access_token']}"}).status_code == 401
    assert site.call({"access_token": anywhere["refresh_token"]}).status_code == 401


def test_the_browser_is_never_sent_to_a_redirect_that_is_not_registered(site):
    client_id = site.client_id(redirect_uris=[CALLBACK, "http://localhost/callback"])
    near = (f"{CALLBACK}/more", f"{CALLBACK}?a=b", "https://assistant.example:8443/callback", "https://evil.example/")
    local = ("http://localhost:5000/other", "http://localhost.evil.example/callback", "http://a@localhost/callback")
    for uri in (*near, *local):
        reply = site.authorize(client_id, redirect_uri=uri)
        assert (reply.status_code, "location" in reply.headers) == (400, False), uri
    assert site.authorize("unknown").status_code == 400
    assert "program on this device" in text_of(
        site.consent_page(client_id, redirect_uri="http://localhost:5000/callback")
    )


@pytest.mark.parametrize(
    ("change", "error"),
    [
        ({"resource": "https://other.example/mcp"}, "invalid_target"),
        ({"resource": "nonsense"}, "invalid_target"),
        ({"code_challenge": None}, "invalid_request"),
        ({"code_challenge": ""}, "invalid_request"),
        ({"code_challenge_method": "plain"}, "invalid_request"),
        ({"response_type": "token"}, "unsupported_response_type"),
    ],
)
def test_an_error_goes_back_to_the_client_with_the_issuer(site, change, error):
    reply = site.authorize(site.client_id(), **change)
    assert reply.headers["location"].startswith(CALLBACK)
    assert query_of(reply).items() >= {"error": error, "iss": site.base, "state": "a b&c"}.items()


def test_a_document_decides_the_redirects_and_is_not_needed_after_consent(site, tmp_path):
    with document_host(tmp_path) as host:
        client_id = host.publish("/client.json", {"Cache-Control": "no-store"})
        assert refusal(site.authorize(client_id, redirect_uri=f"{CALLBACK}2")) == (400, "invalid_request")
        host.names["inside.example"] = ["192.168.1.9"]
        assert refusal(site.authorize("https://inside.example/client.json")) == (400, "invalid_client")
        code, fetches = site.code(client_id), len(host.requests)
        assert refusal(site.redeem(f"{client_id}?other", code)) == INVALID_GRANT
        assert site.refresh(site.redeem(client_id, code).json() | {"client_id": client_id}).status_code == 200
        assert len(host.requests) == fetches


def test_a_client_with_a_secret_must_show_it(site):
    for method in ("client_secret_post", "client_secret_basic"):
        client = site.register(token_endpoint_auth_method=method).json()
        client_id, code = client["client_id"], site.code(client["client_id"])
        for secret, status in (("wrong", 401), (client["client_secret"], 200)):
            shown = {"client_secret": secret} if method.endswith("post") else {"auth": (client_id, secret)}
            assert site.redeem(client_id, code, **shown).status_code == status


def test_registrations_are_checked_and_take_no_room(site):
    for uri in ("javascript:alert(1)", "data:text/html,x", "http://assistant.example/", f"{CALLBACK}#part"):
        assert refusal(site.register(redirect_uris=[uri])) == (400, "invalid_redirect_uri")
    assert refusal(site.register(redirect_uris=[CALLBACK] * 100)) == (400, "invalid_client_metadata")
    assert site.register(client_name="x" * 40_000).status_code == 413
    client_id, stored = site.client_id(), (site.root / ".wiki-kb" / "oauth.sqlite").read_bytes()
    for _ in range(50):
        assert site.authorize(site.client_id()).status_code == 302
    assert (site.root / ".wiki-kb" / "oauth.sqlite").read_bytes() == stored
    assert site.redeem(client_id, site.code(client_id)).status_code == 200
    assert site.register(redirect_uris=["cursor://anysphere.cursor-mcp/oauth/callback"]).status_code == 201


@pytest.mark.parametrize("path", ["/token", "/revoke", "/register"])
def test_a_malformed_request_is_refused_and_nothing_crashes(site, path):
    known = f"client_id={site.client_id()}".encode()
    bodies = [b"", b"\xff\xfe", b"[" * 20_000, b'{"redirect_uris":["\\ud800"]}', b"client_id=%FF.%00", known]
    bodies += [known + b"&grant_type=refresh_token&refresh_token=%FF&resource=%00", b"a=b&" * 5_000]
    for kind in ("application/x-www-form-urlencoded", "application/json", "multipart/form-data; boundary=x"):
        for body in bodies:
            assert site.http.post(path, content=body, headers={"Content-Type": kind}).status_code in (400, 401), body[
                :40
            ]
    assert site.http.post(path, content=iter([b" " * 20_000] * 2)).status_code == 413


def test_only_the_owner_gives_consent_and_only_by_our_own_form(site):
    page = site.consent_page(site.client_id())
    form, before = (
        form_in(page, "consent") | {"agent": "a", "access": "write", "decision": "allow"},
        text_of(site.grants()),
    )
    for headers, changes, status in (
        ({}, {}, 401),
        ({"X-API-Key": READ_KEY}, {}, 403),
        (site.owner, {"token": "stale"}, 403),
        (site.owner | {"Origin": "https://evil.example"}, {}, 403),
        (site.owner, {"request": "e30." + form["request"].partition(".")[2]}, 400),
        (site.owner, {"request": site.client_id()}, 400),
    ):
        assert site.http.post("/ui/consent", data=form | changes, headers=headers).status_code == status
    assert site.http.get("/ui/grants", headers={"X-API-Key": READ_KEY}).status_code == 403
    assert query_of(site.consent(page, decision="deny")) == {
        "error": "access_denied",
        "state": "a b&c",
        "iss": site.base,
    }
    assert text_of(site.grants()) == before
    assert "frame-ancestors 'none'" in page.headers["Content-Security-Policy"]


def test_an_agent_needs_a_name_of_its_own_and_a_clients_name_stays_text(site):
    site.sign_in()
    page = site.consent_page(site.client_id(client_name='"><b class=leak>'))
    assert "<b class=leak>" not in page.text
    for name in ("web", "Guest", "assistant"):
        assert "already names another author" in text_of(site.consent(page, agent=name))
    assert "Give the agent a name" in text_of(site.consent(page, agent=" "))
    assert "Choose what it may do" in text_of(site.consent(page, agent="new", access=""))
    assert site.consent(page, agent="new").status_code == 303
    assert "<b class=leak>" not in site.grants().text


def test_the_owner_or_the_client_revokes_at_once(site):
    kept, tokens = site.sign_in(), site.sign_in()
    newest = form_in(site.grants(), "revoke")
    assert site.http.post("/ui/revoke", data=newest, headers={"X-API-Key": READ_KEY}).status_code == 403
    assert site.http.post("/ui/revoke", data=newest, headers=site.owner).status_code == 303
    assert_signed_out(site, tokens)
    assert site.call(kept).status_code == 200
    for kind in ("access_token", "refresh_token"):
        tokens = site.sign_in()
        assert site.http.post("/revoke", data={"client_id": tokens["client_id"], "token": tokens[kind]}).is_success
        assert_signed_out(site, tokens)


def test_tokens_outlive_a_restart_and_are_in_no_file_commit_or_backup(root, tmp_path):
    with serving(root) as site:
        tokens = site.sign_in()
        site.call(tokens, "wiki_create", **PAGE)
    database = root / ".wiki-kb" / "oauth.sqlite"
    assert stat.S_IMODE(database.stat().st_mode) == 0o600
    everything = b"".join(path.read_bytes() for path in root.rglob("*") if path.is_file())
    assert not any(
        part.encode() in everything for part in (tokens["access_token"], *tokens["refresh_token"].split("."))
    )
    assert "oauth" not in git(root, "status", "--porcelain", "-uall") + git(root, "ls-files")
    assert cli("backup", "--root", root, "--dest", tmp_path / "backups").returncode == 0
    with tarfile.open(next((tmp_path / "backups").glob("*.tar.gz"))) as archive:
        assert not [name for name in archive.getnames() if "oauth" in name]

    port, knowledge = int(site.base.rpartition(":")[2]), files(root)
    with serving(root, port) as site:
        assert site.call(tokens).status_code == 200
        tokens |= site.refresh(tokens).json()
        database.write_bytes(b"damaged" * 1000)
        assert "delete it" in site.call(tokens).json()["message"]
        assert refusal(site.refresh(tokens)) == (503, "temporarily_unavailable")
        database.unlink()
        assert site.call(tokens).status_code == 401
        tokens = site.sign_in()
    with serving(root, port) as site:
        assert site.refresh(tokens).status_code == 200
    shutil.rmtree(root / ".wiki-kb")
    with serving(root, port, profile="readonly") as site:
        assert site.call(tokens).status_code == 401
        again = site.sign_in("write")
        assert again["scope"] == "read"
        assert "kiln" in site.call(again).text
    assert files(root) == knowledge


def test_removing_a_key_stops_what_it_granted_and_nothing_else(root):
    laptop = "laptop-" + "l" * 32
    with serving(root, api_keys=f"laptop:{laptop}:write") as site:
        from_before_keys_were_recorded = site.sign_in()
        with closing(sqlite3.connect(root / ".wiki-kb" / "oauth.sqlite")) as db, db:
            db.execute("UPDATE grants SET request = json_remove(request, '$.approved_by')")
        by_shared_key = site.sign_in()
        site.owner = {"X-API-Key": laptop}
        by_laptop = site.sign_in()
    port = int(site.base.rpartition(":")[2])
    for keys in (f"laptop:new-{laptop}:write", f"laptop:{laptop}:read"):
        with serving(root, port, api_keys=keys) as site:
            assert_signed_out(site, by_laptop)
            assert site.call(by_shared_key).status_code == 200
            assert site.grants().text.count('name="grant"') == 2
    with serving(root, port, api_key="", api_keys=f"renamed:{laptop}:write") as site:
        assert_signed_out(site, by_shared_key)
        assert site.call(by_laptop).status_code == 200
        assert site.call(from_before_keys_were_recorded).status_code == 200


def test_failures_are_limited_but_never_lock_the_owner_out(root, monkeypatch):
    monkeypatch.setattr(throttle, "FAILURES", 3)
    pauses = []

    async def pause(seconds):
        pauses.append(seconds)

    monkeypatch.setattr(throttle, "anyio", SimpleNamespace(sleep=pause))
    with serving(root) as site:
        tokens, login = site.sign_in(), form_in(site.http.get("/ui"), "login")
        attempts = {
            "key": lambda sent: site.http.post("/mcp", json=request("wiki_list"), headers=sent | {"X-API-Key": "x"}),
            "login": lambda sent: site.http.post("/ui/login", data=login | {"key": "x"}, headers=sent),
            "token": lambda sent: site.http.post("/token", data={"client_id": "x"}, headers=sent),
        }
        for number, attempt in enumerate(attempts.values()):
            # As a proxy on this machine reports a visitor. One IPv6 network counts as one address.
            replies = [attempt({"X-Forwarded-For": f"2001:db8:{number}::{host}"}) for host in range(5)]
            assert [reply.status_code for reply in replies] == [401, 401, 401, 429, 429]
            assert 0 < int(replies[-1].headers["Retry-After"]) <= throttle.WINDOW_SECONDS
        assert pauses == [throttle.PAUSE_SECONDS] * 6

        # The owner shares this address with the stranger.
        assert [[attempt({}).status_code for _ in range(4)][-1] for attempt in attempts.values()] == [429] * 3
        pauses.clear()
        assert site.call(tokens).status_code == 200
        assert site.call({"access_token": tokens["access_token"] + "x"}).status_code == 401
        assert not pauses
        assert site.call({"access_token": KEY}).status_code == 200
        assert site.http.post("/ui/login", data=login | {"key": KEY}).status_code == 303
        assert len(pauses) == 2
        assert site.refresh(tokens).status_code == 200
        assert site.sign_in()

        monkeypatch.setattr(throttle, "time", SimpleNamespace(monotonic=lambda: time.monotonic() + 61))
        assert attempts["key"]({}).status_code == 401
