import json
import runpy
import shlex
import shutil
import sys

import pytest
import typer
from support import COMMAND, PROJECT, Server, cli, git, put

from wiki_kb.cli import knowledge, main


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
    assert cli("get", "gas klin", "--root", root).stderr.splitlines()[0].endswith("Find pages with `wiki-kb search`.")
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


def test_a_person_is_led_from_an_import_to_its_hits(root, tmp_path):
    notes = put(tmp_path, "glazes.txt", "Tenmoku breaks to rust on a rim.")
    assert "Name the kind before the path" in cli("import", notes).stderr
    done = cli("import", "files", notes, "--root", root)
    assert done.stderr.endswith(f"in {root}/raw. Search them with `wiki-kb search --sources WORDS --root {root}`.\n")
    advice = cli("search", "tenmoku", "--root", root).stderr
    assert "Sources in raw/ match" in advice and "`sources`" not in advice
    assert "(raw/" in cli("search", "--sources", "tenmoku", "--root", root).stdout


def test_a_search_in_a_mistyped_folder_says_so(root):
    put(root, "Notes/Plugins/Tasks.md", "Kiln")
    done = cli("search", "kiln", "--path", "Notes/Plugns", "--root", root)
    assert done.returncode == 0 and "no folder or page 'Notes/Plugns'. Did you mean: Notes/Plugins?" in done.stderr
    assert cli("search", "kiln", "--path", "Notes/Plugins/Tasks", "--root", root).stderr == ""


def test_undo_speaks_of_flags_and_short_commit_ids(wiki, root):
    def undo(*arguments):
        return cli("undo", *arguments, "--root", root).stderr

    wiki.create()
    wiki.wiki_set_property(page_id="kiln", name="author", value="Ann")
    first = wiki.commit
    wiki.wiki_set_property(page_id="kiln", name="author", value="Bo")
    refusal = undo("--commit", first)
    assert f"`author` in entities/kiln.md was changed again by commit {wiki.commit[:10]} (" in refusal
    assert "pass --partial." in refusal and first not in refusal
    assert "--commit names one write, so it cannot go with a number, --author" in undo("2", "--commit", first)
    assert "pass a number, or --since, such as 7d" in undo("--author", "python", "--dry-run")
    assert "pass `partial`" in cli("call", "wiki_undo", json.dumps({"commit": first}), "--root", root).stderr


def test_what_finds_nothing_names_the_folder(wiki, root):
    for arguments in (["log"], ["get", "kiln"], ["undo", "--author", "codex"], ["check", "kiln"]):
        assert str(root) in cli(*arguments, env={"WIKI_ROOT": str(root)}).stderr


@pytest.mark.parametrize("app", [main.app, knowledge.app])
def test_help_explains_every_parameter_and_cuts_no_summary(app):
    def check(group):
        shown = {name: command for name, command in group.commands.items() if not command.hidden}
        room = 72 - max(map(len, shown))  # On a terminal of 80 columns.
        for name, command in shown.items():
            assert not command.get_short_help_str(room).endswith("..."), name
            assert [each.name for each in command.params if not (each.help or each.hidden)] == [], name
            if hasattr(command, "commands"):
                check(command)

    check(typer.main.get_command(app))


@pytest.mark.parametrize(("missing", "advice"), [("openai", "need a language model"), ("textual", "WIKI_EXTRAS=tui")])
def test_ask_says_what_it_needs_and_that_search_needs_nothing(root, tmp_path, missing, advice):
    script = f"import sys; sys.modules[{missing!r}] = None; from wiki_kb.cli.main import main; main()"
    env = {"WIKI_PROVIDERS_FILE": str(tmp_path / "none.json")}
    done = cli("ask", "why", "--root", root, command=[sys.executable, "-c", script], env=env)
    assert done.returncode == 1 and advice in done.stderr and "`wiki-kb search` finds pages" in done.stderr


def test_advice_spells_the_command_as_it_was_typed(root, tmp_path):
    clone = tmp_path / "clone"
    put(clone, "pyproject.toml", "")
    shutil.copy(PROJECT / "run.py", clone)
    put(clone, ".venv/bin/wiki-kb", f'#!/bin/sh\nexec {shlex.join(COMMAND)} "$@"\n').chmod(0o755)
    put(clone, ".venv/installed", runpy.run_path(str(clone / "run.py"))["fingerprint"]() + " dev")
    command = [sys.executable, "run.py"]
    assert f"Run `{shlex.join(command)} log`" in cli("undo", "--root", root, command=command, cwd=clone).stderr
    assert "run.py undo" in cli("undo", "--help", command=command, cwd=clone).stdout


def test_check_says_how_many_places_its_causes_cover(root):
    for name in "abc":
        put(root, f"{name}.md", "[[Nowhere]]\n")
    done = cli("check", "--code", "page.broken_link", "--root", root)
    assert done.stdout.endswith("warning: 1\n") and "1 cause(s) cover 3 places" in done.stderr


def test_a_root_inside_a_wiki_or_at_a_file_is_explained(wiki, root):
    note = put(root, "Plugins/Tasks.md", "Kiln")
    nested = cli("log", "--root", note.parent).stderr
    assert f"inside the wiki at {root}." in nested and f"delete .git and .wiki-kb in {note.parent}." in nested
    done = cli("log", "--root", note)
    assert done.returncode == 1 and f"{note} is a file" in done.stderr


def test_undo_names_a_whole_page_by_its_path(wiki, root):
    wiki.create()
    created = wiki.commit
    wiki.append("Fired")
    assert "because entities/kiln.md was changed again" in cli("undo", "--commit", created, "--root", root).stderr
