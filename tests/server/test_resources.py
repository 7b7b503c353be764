"""Pages and rules as MCP resources, and a tool that crashes."""

import logging
from contextlib import closing

import anyio
import pytest
from mcp import Client, MCPError, types
from support import put

from wiki_kb import limits
from wiki_kb.catalog import offered
from wiki_kb.core.store import Store
from wiki_kb.diagnostics.rule import RULES
from wiki_kb.server.protocol import create_server
from wiki_kb.server.worker import Worker
from wiki_kb.settings import load_settings


@pytest.fixture
def converse(root):
    def run(conversation):
        async def connected(store):
            async with Client(create_server(Worker(store), offered())) as client:
                await conversation(client)

        with closing(Store(load_settings(root=root))) as store:
            anyio.run(connected, store)

    return run


def test_every_page_is_listed_once_and_reads_as_its_file(root, converse):
    pages = {f"notes/{number}.md": f"Note {number}\n" for number in range(230)}
    pages["概念/50% of a #1?cursor=2.md"] = "---\ntitle: 青鸟\n---\n正文\n"
    for path, text in {**pages, "raw/source.md": "Unlisted"}.items():
        put(root, path, text)

    async def conversation(client):
        first = await client.list_resources()
        second = await client.list_resources(cursor=first.next_cursor)
        listed = [one for one in first.resources + second.resources if one.uri.startswith("wiki://")]
        assert ([one.name for one in listed], second.next_cursor) == (sorted(pages), None)
        assert listed[-1].title == "青鸟"
        for uri in (listed[-1].uri, "wiki://page/青鸟"):
            (content,) = (await client.read_resource(uri)).contents
            assert (content.text, content.mime_type) == (pages[listed[-1].name], "text/markdown")

    converse(conversation)


def test_a_diagnostics_link_leads_to_its_explanation(converse):
    async def conversation(client):
        page = {"name": "Kiln", "type": "entity", "description": "See [[Nowhere]]"}
        found = (await client.call_tool("wiki_create", page)).structured_content["diagnostics"]["new"][0]
        (content,) = (await client.read_resource(found["code_description"]["href"])).contents
        assert content.text == RULES[found["code"]].explanation
        listed = {one.name: one.uri for one in (await client.list_resources()).resources}
        assert listed.items() >= {code: rule.href for code, rule in RULES.items()}.items()

    converse(conversation)


def test_a_long_page_comes_in_parts_that_say_how_to_go_on(root, converse):
    text = "".join(f"Line {number}\n" for number in range(9_000))
    put(root, "long.md", text)

    async def conversation(client):
        uri, parts = "wiki://page/long.md", []
        while uri:
            part, *more = (await client.read_resource(uri)).contents
            parts.append(part.text)
            uri = more and more[0].text.split()[-1]
        assert "".join(parts) == text
        assert max(map(len, parts)) < limits.REPLY_CHARS

    converse(conversation)


def test_a_resource_reaches_nothing_but_pages(root, tmp_path, converse):
    secret = put(tmp_path, "secret.md", "s3cret")
    for hidden in (".env", ".obsidian/x.md", "notes.txt"):
        put(root, hidden, "s3cret")
    (root / "link.md").symlink_to(secret)
    names = ["../secret.md", "%2E%2E%2Fsecret.md", secret, ".env", ".obsidian/x.md", "notes.txt", "link.md"]

    async def conversation(client):
        for uri in (secret.as_uri(), *(f"wiki://page/{name}" for name in (*names, ".git/config", "", "a%00", "%FF"))):
            with pytest.raises(MCPError) as raised:
                await client.read_resource(uri)
            assert (raised.value.code, raised.value.data) == (types.INVALID_PARAMS, {"uri": uri})

    converse(conversation)


def test_a_crash_is_logged_without_its_message_and_the_server_goes_on(converse, monkeypatch, caplog):
    def crash(_store, _caller, _name, arguments):
        raise KeyError(arguments["query"])

    async def conversation(client):
        with monkeypatch.context() as patched:
            patched.setattr("wiki_kb.server.protocol.call_tool", crash)
            result = await client.call_tool("wiki_search", {"query": "confidential"})
        assert (result.is_error, "unexpected KeyError" in result.content[0].text) == (True, True)
        assert not (await client.call_tool("wiki_stats")).is_error

    caplog.set_level(logging.INFO, "wiki_kb")
    converse(conversation)
    assert all(part in caplog.text for part in ("outcome=crashed", "in crash"))
    assert "confidential" not in caplog.text
