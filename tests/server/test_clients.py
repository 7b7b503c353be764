"""`wiki-kb stdio`, and the configurations that `wiki-kb connect` prints."""

import json
import shlex
import tomllib

import anyio
import pytest
from mcp import Client, StdioServerParameters, types
from support import COMMAND, Server, git, request
from typer.testing import CliRunner

from wiki_kb import WikiError
from wiki_kb.cli.main import app

AGENT = '青鸟\'s "$(helper)"'


def connect(*arguments):
    return CliRunner().invoke(app, ["connect", *map(str, arguments)], catch_exceptions=False).stdout


def address_and_headers(client, text):
    if client == "claude-code":
        words = shlex.split(text)
        assert words[:8] == ["claude", "mcp", "add", "--transport", "http", "--scope", "user", "wiki-kb"]
        return words[8], dict(header.split(": ") for header in words[10::2])
    if client == "codex":
        entry = tomllib.loads(text)["mcp_servers"]["wiki-kb"]
        return entry["url"], entry["http_headers"]
    entry = json.loads(text)["servers" if client == "vscode" else "mcpServers"]["wiki-kb"]
    if client == "claude-desktop":
        headers = (header.split(":") for header in entry["args"][5::2])
        return entry["args"][2], {name: entry["env"][variable[2:-1]] for name, variable in headers}
    return entry["url"], entry["headers"]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("clients") / "wiki", env={"MCP_API_KEY": "s3c'\"ret"}) as running:
        yield running


@pytest.mark.parametrize("client", ["claude-code", "claude-desktop", "codex", "cursor", "vscode"])
def test_a_printed_configuration_gets_in_and_names_its_agent(server, monkeypatch, client):
    monkeypatch.setenv("MCP_API_KEY", "s3c'\"ret")
    printed = connect(client, "--url", server.url + "/", "--agent", AGENT, "--profile", "core")
    url, headers = address_and_headers(client, printed)
    assert url == f"{server.base}/mcp/core"
    server.http.post(url, json=request("wiki_create", name=client, type="entity", description="x"), headers=headers)
    assert git(server.root, "log", "-1", "--format=%an", "--", f"entities/{client}.md") == AGENT


def test_the_defaults_are_this_machine_and_the_clients_own_key(monkeypatch):
    monkeypatch.setenv("MCP_HOST", "0.0.0.0")
    monkeypatch.setenv("MCP_PORT", "9000")
    assert address_and_headers("cursor", connect("cursor")) == (
        "http://127.0.0.1:9000/mcp",
        {"X-Agent-Name": "cursor", "X-Wiki-Replies": "lean"},
    )
    monkeypatch.setenv("MCP_API_KEYS", "codex:one:write,cursor:two:read")
    assert address_and_headers("cursor", connect("cursor"))[1]["Authorization"] == "Bearer two"
    with pytest.raises(WikiError, match="one of: codex, cursor"):
        connect("vscode")


@pytest.mark.parametrize(("published", "base"), [("0.0.0.0:9000", "127.0.0.1:9000"), ("[fd00::9]:80", "[fd00::9]:80")])
def test_in_a_container_it_prints_the_hosts_port_and_none_of_its_own_paths(monkeypatch, published, base):
    monkeypatch.setenv("MCP_PUBLISHED_AT", published)
    for client in ("cursor", "claude-desktop"):
        assert address_and_headers(client, connect(client, "--root", "/data"))[0] == f"http://{base}/mcp"


def test_a_hosted_client_gets_steps_with_the_public_address_and_no_key(monkeypatch):
    assert connect("chatgpt").startswith("1. ChatGPT connects from the internet")
    monkeypatch.setenv("MCP_API_KEY", "5ecret" * 6)
    monkeypatch.setenv("MCP_PUBLIC_URL", "https://notes.example.org/")
    for arguments, path in (
        (["chatgpt"], "chatgpt"),
        (["claude-ai"], "core"),
        (["claude-ai", "--profile=wiki"], "wiki"),
    ):
        printed = connect(*arguments)
        assert f" https://notes.example.org/mcp/{path}\n" in printed
        assert "5ecret" not in printed and "MCP_PUBLIC_URL" not in printed


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["connect", "emacs"], "claude-code"),
        (["connect", "codex", "--url", "nas:8764"], "http://nas.local"),
        (["connect", "codex", "--profile", "all"], "readonly"),
        (["stdio", "--profile", "all"], "readonly"),
        (["serve", "--port", "0", "--profile", "all"], "readonly"),
    ],
)
def test_a_mistake_is_named_and_makes_no_store(root, arguments, cause):
    with pytest.raises(WikiError, match=cause):
        CliRunner().invoke(app, [*arguments, "--root", str(root)], catch_exceptions=False)
    assert not root.exists()


def test_two_stdio_servers_share_a_store_with_an_http_one(server):
    key = {"X-API-Key": "s3c'\"ret", "X-Agent-Name": "http"}
    server.call("wiki_create", key, name="Ledger", type="entity", description="Shared")
    desktop = json.loads(connect("claude-desktop", "--root", server.root, "--profile", "core"))["mcpServers"]["wiki-kb"]
    unnamed = {"command": COMMAND[0], "args": [*COMMAND[1:], "stdio", "--root", str(server.root)]}

    async def append(entry, mode, tools):
        about = types.Implementation(name="notebook", version="1")
        async with Client(StdioServerParameters(**entry), mode=mode, client_info=about) as client:
            tools.update(tool.name for tool in (await client.list_tools()).tools)
            for number in range(20):
                event = {"page_id": "Ledger", "event": f"事件 {mode} {number}"}
                assert not (await client.call_tool("wiki_append_timeline", event)).is_error

    async def together(few, every):
        async with anyio.create_task_group() as group:
            group.start_soon(append, desktop, "auto", few)
            group.start_soon(append, unnamed, "legacy", every)

    anyio.run(together, few := set(), every := set())
    assert ("wiki_delete" in few, "wiki_delete" in every) == (False, True)
    assert server.call("wiki_get", key, page_id="Ledger")["result"]["timeline"].count("事件") == 40
    authors = git(server.root, "log", "--format=%an", "--", "entities/ledger.md").splitlines()
    assert sorted(authors) == ["claude-desktop"] * 20 + ["http"] + ["notebook"] * 20
