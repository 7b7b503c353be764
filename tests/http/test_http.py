"""The HTTP door, driven by the SDK's own client and by curl."""

import json
import socket
import subprocess

import anyio
import pytest
from filelock import FileLock, Timeout
from mcp import Client, types
from support import Server, cli, eventually, git, request, subjects
from tour import curl, curl_call, take_tour

GENERATIONS = {"auto": "2026-07-28", "legacy": "2025-11-25"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("http") / "wiki") as running:
        running.call("wiki_create", name="Ledger", type="entity", description="Where the tests leave notes")
        yield running


def last_author(server):
    return git(server.root, "log", "-1", "--format=%an")


@pytest.mark.parametrize("mode", GENERATIONS)
def test_the_sdk_client_drives_the_fifteen_tools(server, mode):
    async def drive():
        async with Client(server.url, mode=mode) as client:
            assert client.protocol_version == GENERATIONS[mode]

            def call(tool, **arguments):
                result = anyio.from_thread.run(client.call_tool, tool, arguments)
                assert not result.is_error, result.content
                assert json.loads(result.content[0].text) == result.structured_content
                return result.structured_content["result"]

            await anyio.to_thread.run_sync(take_tour, call, mode)

    anyio.run(drive)


def test_curl_drives_the_fifteen_tools(server):
    take_tour(curl_call(server.url), "curl")


@pytest.mark.parametrize("accept", [None, "", "*/*", "application/json", "text/event-stream", "text/html"])
def test_bare_curl_gets_plain_json_whatever_it_accepts(server, accept):
    options = [] if accept is None else ["-H", f"Accept:{accept}"]
    status, content_type, body = curl(server.url, request("wiki_get", page_id="Ledger"), *options)
    assert (status, content_type) == (200, "application/json")
    assert json.loads(body)["result"]["structuredContent"]["result"]["title"] == "Ledger"


def test_a_script_for_the_original_may_send_a_stale_session_and_a_trailing_slash(server):
    status, _, body = curl(server.url + "/", request("wiki_stats"), "-H", "Mcp-Session-Id: long-gone")
    assert status == 200
    assert json.loads(body)["result"]["structuredContent"]["result"]["total_pages"] >= 1


@pytest.mark.parametrize("body", [b"", b"{", b"[]", b"\xff\xfe", b"[" * 100_000, b'{"method":"tools/call"}'], ids=len)
def test_a_body_that_is_no_request_gets_a_json_error(server, body):
    reply = server.http.post(server.url, content=body)
    assert reply.status_code == 400
    assert reply.json()["error"]["message"]


def test_a_failure_has_a_code_and_a_next_step(server):
    result = server.raw("wiki_get", page_id="Ledgr")
    assert (result["isError"], result["_meta"]["wiki-kb/error"]) == (True, "not_found")
    assert "entities/ledger.md" in result["content"][0]["text"]
    assert "wiki_search" in server.raw("wiki_serch")["content"][0]["text"]


@pytest.mark.parametrize(
    ("headers", "author"),
    [
        ({"X-Agent-Name": "scout", "User-Agent": "script/2"}, "scout"),
        ({"X-Agent-Name": "小助手".encode()}, "小助手"),
        ({"X-Agent-Name": "%E9%9D%92%E9%B8%9F"}, "青鸟"),
        ({"X-Agent-Name": "Eve <eve@example.invalid>%0Acommitter x"}, "Eve eve@example.invalid committer x"),
        ({"User-Agent": "script/2"}, "script/2"),
        ({"User-Agent": ""}, "agent"),
    ],
)
def test_the_author_comes_from_the_headers(server, headers, author):
    server.call("wiki_append_timeline", headers, page_id="Ledger", event=f"Signed {author}")
    assert last_author(server) == author


def test_the_author_is_the_clients_name_where_a_call_carries_it(server):
    async def write():
        async with Client(server.url, client_info=types.Implementation(name="notebook", version="1")) as client:
            await client.call_tool("wiki_append_timeline", {"page_id": "Ledger", "event": "By name"})

    anyio.run(write)
    assert last_author(server) == "notebook"


def test_health_follows_the_folder_and_sigterm_lets_a_write_finish(root):
    with Server(root) as server:
        assert server.http.get(f"{server.base}/health").json() == {"status": "ok"}
        root.rename(root.with_name("away"))
        assert server.http.get(f"{server.base}/health").status_code == 503
        root.with_name("away").rename(root)

        # Another process's write holds this one up until the signal has arrived.
        (other_write := FileLock(root / ".git" / "wiki-kb-writer")).acquire()
        body = json.dumps(request("wiki_create", name="Late", type="entity", description="Just in time"))
        with subprocess.Popen(
            ["curl", "-sS", "--max-time", "60", "--noproxy", "*", "-d", body, server.url], stdout=subprocess.PIPE
        ) as late:
            eventually(lambda: has_a_write_waiting(root))
            server.process.terminate()
            other_write.release()
            assert b"entities/late.md" in late.stdout.read()
        assert server.process.wait(30) == 0
    assert "late" in subjects(root)[0]
    assert "Traceback" not in server.log.read_text()


def has_a_write_waiting(root):
    try:
        with FileLock(root / ".wiki-kb" / "queue", blocking=False):
            return False
    except Timeout:
        return True


def test_a_port_in_use_is_named_and_no_store_is_made(root):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = cli("serve", "--root", root, "--port", port)
    assert (done.returncode, root.exists()) == (1, False)
    assert f"Port {port} is already in use" in done.stderr


def test_a_machine_without_git_is_told_so_and_no_store_is_made(root, tmp_path):
    done = cli("serve", "--root", root, "--port", 0, env={"PATH": str(tmp_path)})
    assert (done.returncode, root.exists()) == (1, False)
    assert "git is not installed" in done.stderr
    assert "Traceback" not in done.stderr
