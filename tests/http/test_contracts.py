"""What particular clients and protocol versions require of the HTTP door."""

import json
import logging
import socket
from concurrent.futures import ThreadPoolExecutor

import anyio
import pytest
from mcp import Client, MCPError
from mcp.client.oauth import BearerAuth
from oauth_support import KEY, serving
from support import eventually, put, request, subjects
from web_support import text_of

from wiki_kb import limits
from wiki_kb.server.worker import Worker
from wiki_kb.toolkit.profiles import PROFILES

LIST = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
ODD_PATH = "notes/青瓷 C&C+ 100%.md"
LONG = "# 长文\n\n" + "青瓷釉需要还原焰。\n" * 5_000


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    root = tmp_path_factory.mktemp("contracts") / "wiki"
    put(root, ODD_PATH, "# Celadon\n\nA pale green glaze.\n")
    put(root, "long.md", LONG)
    with serving(root) as own:
        yield own


def names_at(site, path):
    return [tool["name"] for tool in site.http.post(path, json=LIST, headers=site.owner).json()["result"]["tools"]]


def test_search_and_fetch_stand_beside_the_core_tools_and_nowhere_else(site, root):
    assert names_at(site, "/mcp/chatgpt") == ["search", "fetch", *names_at(site, "/mcp/core")]
    for path in ("/mcp", *(f"/mcp/{name}" for name in PROFILES)):
        assert not {"search", "fetch"} & set(names_at(site, path))
        assert site.call({"access_token": KEY}, "search", path, query="glaze").json()["result"]["isError"]
    with serving(root, profile="knowledge") as narrowed:
        assert names_at(narrowed, "/mcp/chatgpt") == []


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_they_have_chatgpts_shapes_and_cite_the_web_page(site, mode):
    url = f"{site.url}/chatgpt"

    async def research():
        async with Client(
            url, mode=mode, auth=BearerAuth(site.sign_in("read", resource=url)["access_token"])
        ) as client:
            declared = (await client.list_tools()).tools[:2]
            assert all(tool.annotations.read_only_hint and tool.output_schema for tool in declared)
            assert [tool.input_schema["required"] for tool in declared] == [["query"], ["id"]]
            assert (await client.call_tool("search", {"query": "zzzzqqq"})).structured_content == {"results": []}
            assert (await client.call_tool("fetch", {"id": "../outside.md"})).is_error
            return await client.call_tool("search", {"query": "glaze"}), await client.call_tool(
                "fetch", {"id": ODD_PATH}
            )

    found, fetched = results = anyio.run(research)
    assert all(json.loads(result.content[0].text) == result.structured_content for result in results)
    (hit,) = found.structured_content["results"]
    assert hit == {"id": ODD_PATH, "title": "Celadon", "url": hit["url"]}
    assert fetched.structured_content == hit | {"text": "# Celadon\n\nA pale green glaze.\n", "metadata": {}}
    assert hit["url"].startswith(f"{site.base}/ui/")
    assert "A pale green glaze." in text_of(site.http.get(hit["url"], headers=site.owner))


def test_fetch_gives_a_long_page_in_parts_and_warns_of_a_stale_summary(site):
    tokens, parts, next_id = site.sign_in(resource=None), [], "long.md"

    def fetch(page_id):
        text = site.call(tokens, "fetch", "/mcp/chatgpt", id=page_id).json()["result"]["content"][0]["text"]
        assert len(text.encode()) <= limits.LEAN_REPLY_BYTES
        return json.loads(text)

    while next_id:
        parts.append(fetch(next_id))
        next_id = parts[-1]["metadata"].get("next_id")
    assert "".join(part["text"] for part in parts) == LONG
    site.call(tokens, "wiki_create", name="Kiln", type="entity", description="A kiln", content="It burns gas.")
    site.call(tokens, "wiki_append_timeline", page_id="Kiln", event="It burns wood")
    assert "timeline wins" in fetch("Kiln")["metadata"]["warnings"]


@pytest.mark.parametrize(("mode", "code"), [("legacy", -32002), ("auto", -32602)])
def test_a_missing_resource_has_its_protocols_code(site, mode, code):
    async def read():
        async with Client(site.url, mode=mode, auth=BearerAuth(KEY)) as client:
            with pytest.raises(MCPError) as raised:
                await client.read_resource("wiki://page/absent.md")
        return raised.value.code, raised.value.data

    assert anyio.run(read) == (code, {"uri": "wiki://page/absent.md"})


def test_a_queued_write_is_dropped_once_its_client_hangs_up_under_the_newer_protocol(site, caplog, monkeypatch):
    caplog.set_level(logging.INFO)
    queued, run = [], Worker.run

    async def counted(self, work, *, writes=False):
        queued.append(writes)
        return await run(self, work, writes=writes)

    def send(name, modern):
        body, count = request("wiki_create", name=name, type="entity", description="x"), len(queued)
        headers = f"Host: localhost\r\nX-API-Key: {KEY}\r\nX-Agent-Name: {name}\r\n"
        if modern:
            headers += "MCP-Protocol-Version: 2026-07-28\r\nMcp-Method: tools/call\r\nMcp-Name: wiki_create\r\n"
            meta = {"protocolVersion": "2026-07-28", "clientCapabilities": {}}
            body["params"]["_meta"] = {f"io.modelcontextprotocol/{key}": value for key, value in meta.items()}
        with socket.create_connection(("127.0.0.1", site.http.base_url.port)) as connection:
            text = json.dumps(body)
            connection.sendall(f"POST /mcp HTTP/1.1\r\n{headers}Content-Length: {len(text)}\r\n\r\n{text}".encode())
            eventually(lambda: len(queued) > count)

    monkeypatch.setattr(Worker, "run", counted)
    # A person's git command holds the first write up, and the others queue behind it.
    lock = put(site.root, ".git/index.lock", "")
    with ThreadPoolExecutor(1) as thread:
        thread.submit(site.call, {"access_token": KEY}, "wiki_create", name="First", type="entity", description="x")
        eventually(lambda: queued)
        send("Dropped", modern=True)
        send("Kept", modern=False)
        eventually(lambda: 'agent="Dropped"' in caplog.text)
        lock.unlink()
    eventually(lambda: 'agent="Kept"' in caplog.text)
    log = " ".join(subjects(site.root))
    assert ("first" in log, "kept" in log, "dropped" in log) == (True, True, False)
    assert "outcome=cancelled" in caplog.text
