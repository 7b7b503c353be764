import threading
from concurrent.futures import ThreadPoolExecutor

import anyio
import pytest
from mcp import Client
from support import Server, assert_cache_is_fresh, cli, git, subjects

from wiki_kb import ConflictError
from wiki_kb.catalog import offered
from wiki_kb.server.protocol import create_server
from wiki_kb.server.worker import Worker
from wiki_kb.storage.commit import Committer

CLIENTS = 16


def test_two_servers_and_the_command_line_lose_nothing(root):
    with Server(root) as one, Server(root) as two:
        one.call("wiki_create", name="Kiln", type="entity", description="Shared")

        def client(number):
            server, name = (one, two)[number % 2], {"X-Agent-Name": f"agent-{number}"}
            replies = [
                server.call("wiki_append_timeline", name, page_id="kiln", event=f"event {number}."),
                server.call("wiki_create", name, name=f"Page {number}", type="concept", description="x"),
                server.call(
                    "wiki_update", name, page_id="kiln", section="facts", content=f"fact {number}.", mode="append"
                ),
            ]
            assert (two, one)[number % 2].call("wiki_get", page_id=f"Page {number}")
            return [reply["commit"] for reply in replies]

        def person():
            for number in range(3):
                done = cli(
                    "call", "wiki_append_timeline", f'{{"page_id": "kiln", "event": "typed {number}."}}', "--root", root
                )
                assert done.returncode == 0, done.stderr

        with ThreadPoolExecutor(2 * CLIENTS + 1) as pool:
            typing = pool.submit(person)
            commits = [commit for made in pool.map(client, range(2 * CLIENTS)) for commit in made]
            typing.result()
        assert two.call("wiki_stats")["result"]["total_entities"] == 2 * CLIENTS + 1
    text = (root / "entities" / "kiln.md").read_text()
    expected = [f"{kind} {number}." for kind in ("event", "fact") for number in range(2 * CLIENTS)]
    assert [text.count(line) for line in [*expected, "typed"]] == [1] * len(expected) + [3]
    assert len(set(commits)) == len(commits) and set(commits) < set(git(root, "rev-list", "HEAD").split())
    assert len(subjects(root)) == len(commits) + 3 + 2
    assert git(root, "status", "--porcelain") == git(root, "fsck", "--strict") == ""
    assert_cache_is_fresh(root)


def test_of_many_who_read_one_version_one_wins_and_the_rest_see_its_text(wiki):
    wiki.create()
    read = wiki.wiki_get(page_id="kiln")["content_hash"]

    def save(number):
        try:
            wiki.wiki.call(
                "wiki_update", page_id="kiln", section="summary", content=f"By {number}.", expected_hash=read
            )
        except ConflictError as conflict:
            return str(conflict)
        return None

    with ThreadPoolExecutor(CLIENTS) as pool:
        outcomes = list(pool.map(save, range(CLIENTS)))
    now = wiki.wiki_get(page_id="kiln")
    conflicts = [text for text in outcomes if text]
    assert len(conflicts) == CLIENTS - 1 and now["executive_summary"] == f"By {outcomes.index(None)}."
    assert all(now["executive_summary"] in text and now["content_hash"] in text for text in conflicts)


@pytest.mark.parametrize("slow", ["write", "search"])
def test_reads_do_not_wait_for_a_slow_call(wiki, monkeypatch, slow):
    from wiki_kb.tools.pages import searching

    wiki.create()
    entered, release = threading.Event(), threading.Event()
    owner, name = (Committer, "_move_branch") if slow == "write" else (searching, "page_filter")
    real = getattr(owner, name)

    def stalled(*arguments):
        entered.set()
        assert release.wait(60)
        return real(*arguments)

    monkeypatch.setattr(owner, name, stalled)
    # More writes than there are threads, so that those waiting in line are covered too.
    calls = [("wiki_append_timeline", {"page_id": "kiln", "event": "Slow"})] * 45
    calls = calls if slow == "write" else [("wiki_search", {"query": "kiln"})]

    async def scenario():
        async with (
            Client(create_server(Worker(wiki.wiki._store), offered())) as client,
            anyio.create_task_group() as group,
        ):
            for call in calls:
                group.start_soon(client.call_tool, *call)
            await anyio.to_thread.run_sync(entered.wait)
            try:
                with anyio.fail_after(30):
                    for tool, arguments in (("wiki_get", {"page_id": "kiln"}), ("wiki_list", {}), ("wiki_log", {})):
                        result = await client.call_tool(tool, arguments)
                        assert not result.is_error and "Slow" not in result.content[0].text
            finally:
                release.set()

    anyio.run(scenario)
