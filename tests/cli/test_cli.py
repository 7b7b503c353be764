import json
import sys

import pytest
from support import Server, cli, git, put


def test_a_person_writes_reads_and_undoes(root):
    def run(*arguments, **options):
        done = cli(*arguments, env={"WIKI_ROOT": str(root)}, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    person = {"name": "店主", "type": "person", "description": "Runs the \x1b[2Jpottery"}
    assert (
        json.loads(run("call", "wiki_create", "-", input=json.dumps(person)))["result"]["page_path"] == "people/店主.md"
    )
    assert git(root, "log", "-1", "--format=%an") == "cli"
    assert run("search", "runs", "the").startswith("店主  (people/店主.md)\n")
    assert run("get", "店主", "--section", "summary") == "Runs the \ufffd[2Jpottery\n"
    assert json.loads(run("get", "店主", "--json"))["result"]["title"] == "店主"
    assert run("log").endswith("  cli  create: people/店主.md\n")
    assert run("undo").startswith(f"Undid 1 in {root}:")
    assert [item["undone"] for item in json.loads(run("log", "--json"))["result"]] == [False, True]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["wiki_get", "{"], "not valid JSON"), (["wiki_get", "[]"], "JSON object"), (["wiki_gte"], "Did you mean")],
)
def test_a_mistyped_call_explains_and_creates_nothing(root, arguments, message):
    done = cli("call", *arguments, "--root", root)
    assert done.returncode == 1 and message in done.stderr and "Traceback" not in done.stderr
    assert not root.exists()


def test_a_new_repository_is_announced_once(tmp_path):
    git(tmp_path, "init")
    first, second = (cli("search", "kiln", "--root", tmp_path / "notes") for _ in "12")
    assert "Started a wiki" in first.stderr and f"inside the repository at {tmp_path}" in first.stderr
    assert (second.stderr, second.stdout) == ("", f"No matches in {tmp_path / 'notes'}.\n")


def test_help_and_errors_speak_of_commands(wiki, root):
    wiki.create("Gas Kiln")
    assert "--limit" in cli("help", "search").stdout
    assert "wiki_merge(page_id, into)" in cli("call").stdout
    assert "About Gas Kiln" in cli("get", "gas", "kiln", "--root", root).stdout
    assert cli("get", "gas klin", "--root", root).stderr.endswith("Find pages with `wiki-kb search`.\n")
    assert "Did you mean: python? Run `wiki-kb log`" in cli("undo", "--author", "pyton", "--root", root).stderr


@pytest.mark.parametrize(("level", "lines"), [("info", 1), ("WARNING", 0)])
def test_the_log_can_go_to_a_file(root, tmp_path, level, lines):
    log = tmp_path / "logs" / "wiki.log"
    with Server(root, env={"WIKI_LOG_FILE": str(log), "WIKI_LOG_LEVEL": level}) as server:
        server.call("wiki_stats")
    assert log.read_text().count("tool=wiki_stats") == lines
    assert "tool=" not in server.log.read_text()


def test_a_store_of_knowledge_db_is_pointed_to_its_importer(root):
    put(root, "pitfalls/git/Old_Thing.md", "## fix\nRebase")
    command = [sys.executable, "-c", "from wiki_kb.cli.knowledge import main; main()"]
    assert "wiki-kb import knowledge-db" in cli("read", "pitfalls", "--root", root, command=command).stderr
    assert "in quotes" in cli("search", "docker", "disk", "--root", root, command=command).stderr
