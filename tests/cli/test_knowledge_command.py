"""The `knowledge` command and the importer, run as their users run them."""

import json
import os
import shutil
import subprocess
import sys
from datetime import datetime

import pytest
from entry_support import LONG, entry, fill, folder_sizes, stored
from support import Server, assert_cache_is_fresh, cache_rows, cli, eventually, files, put, subjects

KNOWLEDGE = [shutil.which("knowledge", path=os.path.dirname(sys.executable))]
PITFALL = entry(tool="fastapi", severity="high", source="UVicorn timeout drops calls on busy hosts", fix="Wait=300")


@pytest.fixture
def knowledge(root):
    def run(*arguments, fails=False, **options):
        done = cli(*arguments, command=KNOWLEDGE, env={"WIKI_ROOT": str(root)}, **options)
        assert done.returncode == int(fails) and "Traceback" not in done.stderr, done.stderr
        return done.stderr if fails else done.stdout.removesuffix("\n")

    return run


def test_append_read_search_and_stats(knowledge):
    path = "knowledge/pitfalls/fastapi/high/uvicorn-timeout-drops-calls-on.md"
    assert knowledge("append", "pitfalls", PITFALL) == path
    knowledge("append", "pitfalls", input="## tool\\ndocker\\n\\n## source\\nDisk fills\n")
    packed = "## tool\ndocker\n## severity\nmedium\n## source\nA memory leak in C:\\new\\n\n## fix\nPass --memory"
    knowledge("append", "pitfalls", input=packed + "\n")
    docker = [entry(tool="docker", source="Disk fills"), packed]
    assert knowledge("read", "pitfalls") == "\n\n---\n\n".join([*docker, PITFALL])
    assert knowledge("read", "pitfalls", "fastapi") == PITFALL
    for query in ("fastapi timeout", "tool:fastapi", "tool:fastapi timeout", "severity:high"):
        assert knowledge("search", "pitfalls", query) == PITFALL
    assert knowledge("search", "pitfalls", "docker memory leak") == knowledge("search", "--memory") == packed
    assert "pitfalls: 3 entries\n  source (3)" in (stats := knowledge("stats"))
    assert "tool (3): docker (2), fastapi (1)" in stats


def test_a_category_from_first_write_to_removal_by_hand(knowledge, root):
    knowledge("append", "test", "## topic\\nwiring\\n\\n## detail\\nIntegration holds")
    expected = entry(topic="wiring", detail="Integration holds")
    assert knowledge("read", "test") == knowledge("search", "test", "integration") == expected
    assert knowledge("stats", "test").startswith("test: 1 entry")
    shutil.rmtree(root / "knowledge" / "test")
    assert knowledge("read", "test") == ""
    assert "no field" in knowledge("append", "test", "## prose", fails=True)


def test_dedup_and_prune(knowledge, root):
    for name, ending in (("a", ""), ("b", "again"), ("c", "on one of our hosts")):
        stored(root, f"c/{name}", source=f"{LONG} {ending}")
    for days in (100, 40):
        stored(root, f"c/age-{days}", days, title=str(days))
    assert knowledge("dedup", "--dry-run").startswith("Would merge 1.\n  knowledge/c/b.md into knowledge/c/a.md")
    assert knowledge("dedup").startswith("Merged 1.")
    assert knowledge("dedup", "--threshold", "0.75").startswith("Merged 1.")
    assert knowledge("prune", "--dry-run").startswith("Would prune 1.")
    assert knowledge("prune", "--days", "90").startswith("Pruned 1.")
    assert knowledge("prune", "--days", "30").startswith("Pruned 1.")
    assert list(files(root)) == ["knowledge/c/a.md"]


def test_mount_touches_only_its_own_files(knowledge, open_wiki, root, tmp_path):
    fill(root)
    mount = tmp_path / "mount"
    put(tmp_path, "busy/mine.txt", "mine")
    assert "not an empty folder" in knowledge("mount", tmp_path / "busy", fails=True)
    assert "not a mount" in knowledge("unmount", tmp_path / "busy", fails=True)
    assert "inside the wiki" in knowledge("mount", root / "view", fails=True)
    knowledge("mount", mount)
    before = files(mount)
    wiki = open_wiki()
    assert before["c.md"].decode() == wiki.knowledge_read(category="c") + "\n"

    assert "=" in wiki.knowledge_write(category="c", content=entry(tool="git", area="Area 1", title="z"))
    put(mount, "c/git/n1.md", "edited")
    put(mount, "c/mine.md", "mine")
    knowledge("mount", mount)
    changed = {path for path, data in files(mount).items() if before.get(path) != data}
    assert changed == {"c.md", "c/git/z.md", "c/git/n1.md", "c/mine.md", ".knowledge-mount.json"}
    knowledge("unmount", mount)
    assert files(mount) == {"c/git/n1.md": b"edited", "c/mine.md": b"mine"}


def test_the_daemon_and_the_command_work_beside_a_server(knowledge, root, tmp_path):
    mount = tmp_path / "mount"
    with Server(root) as server:
        daemon = subprocess.Popen([*KNOWLEDGE, "daemon", "--mount", mount, "--root", root], stderr=subprocess.PIPE)
        try:
            assert b"fresh" in daemon.stderr.readline()
            knowledge("append", "pitfalls", PITFALL)
            assert server.call("knowledge_search", query="severity:high")["result"] == PITFALL
            eventually((mount / "pitfalls.md").exists)
            stored(root, "facts/by-hand", title="By hand")
            eventually((mount / "facts" / "by-hand.md").exists)
            knowledge("unmount", mount)
            assert daemon.wait(20) == 0 and not mount.exists()
        finally:
            daemon.kill()
            daemon.communicate()


@pytest.mark.skipif(os.name == "nt", reason="Windows ends a process without a signal")
def test_the_daemon_alone_keeps_the_cache_fresh_until_it_is_stopped(wiki, root):
    daemon = subprocess.Popen([*KNOWLEDGE, "daemon", "--root", root], stderr=subprocess.PIPE)
    try:
        assert b"fresh" in daemon.stderr.readline()
        stored(root, "facts/by-hand", title="By hand")
        eventually(lambda: "by-hand.md" in str(cache_rows(root)["files"]))
        daemon.terminate()
        assert daemon.wait(20) == 0
    finally:
        daemon.kill()
        daemon.communicate()


def test_search_loads_no_tool(root):
    done = cli("search", "x", "--root", root, command=KNOWLEDGE, env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert "wiki_kb.index.entry_search" in done.stderr and "wiki_kb.tools" not in done.stderr


def test_import(open_wiki, root, tmp_path):
    source = tmp_path / "old"
    noon = datetime(2020, 3, 4, 12).timestamp()
    os.utime(put(source, "pitfalls/fastapi/high/slow.md", PITFALL), (noon, noon))
    put(source, "logs/dated.md", "---\ncreated: 2019-01-01 # kept\n---\n## a\nb\n")
    put(source, "logs/prose.md", "No field here")
    put(source, ".index", "ignored")
    for number in range(120):
        put(source, f"facts/{number}.md", entry(title=f"Fact {number}", area="big" if number > 8 else str(number)))
    before = files(source)

    done = cli("import", "knowledge-db", source, "--root", root)
    assert done.stdout == "Imported 122; already present 0; skipped 1.\n" and "logs/prose.md" in done.stderr
    assert subjects(root)[0] == "[wiki-brain] import: 122 from knowledge-db"
    assert max(folder_sizes(root).values()) <= 50 and files(source) == before
    assert "# kept" in (root / "knowledge/logs/dated.md").read_text()
    again = json.loads(cli("import", "knowledge-db", source, "--root", root, "--json").stdout)
    assert again["result"] == {"imported": 0, "already_present": 122, "skipped": 1} and "commit" not in again
    wiki = open_wiki()
    assert wiki.knowledge_read(category="pitfalls", path="fastapi") == PITFALL
    assert [each["date"] for each in wiki.knowledge_prune()["pruned"]] == ["2019-01-01", "2020-03-04"]
    assert_cache_is_fresh(root)
    assert "overlaps" in cli("import", "knowledge-db", root / "knowledge", "--root", root).stderr
