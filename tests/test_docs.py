import os
import re
import runpy
import shlex
import shutil
import sys
import sysconfig

import pytest
from support import PROJECT, Server, cli, put

from wiki_kb import limits

DOCS = [PROJECT / "README.md", PROJECT / "SCHEMA.md", *sorted((PROJECT / "docs").glob("*.md"))]
LIMITS = {name: value for name, value in vars(limits).items() if name.isupper() and name != "MIB"}
# Each limit's row in docs/guarantees.md, and its unit there.
LIMIT_ROWS = {
    "REQUEST_BYTES": ("A request", "MiB"),
    "UPLOAD_BYTES": ("An upload to the web page", "MiB"),
    "PAGE_BYTES": ("A page", "MiB"),
    "REGISTRY_BYTES": ("`registry.json`", "MiB"),
    "NAME_CHARS": ("A name, title, tag or alias", "characters"),
    "FILE_NAME_BYTES": ("A file name", "bytes"),
    "PATH_CHARS": ("A path", "characters"),
    "QUERY_CHARS": ("A query", "characters"),
    "EVENT_CHARS": ("An event or a fact", "characters"),
    "SOURCE_CHARS": ("A source", "characters"),
    "DESCRIPTION_CHARS": ("A description", "characters"),
    "CONTENT_CHARS": ("Content", "characters"),
    "LIST_ITEMS": ("A list", "items"),
    "UNDO_COUNT": ("`n` in an undo", ""),
    "NESTING": ("Nesting of YAML, Markdown and the tree", "levels"),
    "YAML_ALIAS_CHARS": ("What YAML aliases expand to", "characters"),
    "LINK_DEPTH": ("The depth of `wiki_links`", ""),
    "GIT_WAIT_SECONDS": ("A write's wait for your git command", "seconds"),
    "REPLY_CHARS": ("A reply", "characters"),
    "LEAN_REPLY_BYTES": ("A lean reply", "bytes"),
}


def test_the_reference_pages_are_current():
    for path, text in runpy.run_path(str(PROJECT / "scripts" / "reference.py"))["pages"]().items():
        assert path.read_text(encoding="utf-8") == text, "run scripts/reference.py"


@pytest.mark.parametrize("page", DOCS, ids=lambda page: page.name)
def test_links_between_the_docs_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"))
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page_of_the_manual():
    readme = DOCS[0].read_text(encoding="utf-8")
    assert [page.name for page in DOCS[1:] if f"{page.name})" not in readme] == []


def test_every_limit_is_stated():
    page = (PROJECT / "docs" / "guarantees.md").read_text(encoding="utf-8")
    assert limit_faults(page, LIMITS) == []


@pytest.mark.parametrize("name", [*LIMITS, "NEW_CHARS"])
def test_a_wrong_or_missing_limit_is_noticed(name):
    page = (PROJECT / "docs" / "guarantees.md").read_text(encoding="utf-8")
    # A number that another row states, so that finding it somewhere on the page is not enough.
    wrong = limits.QUERY_CHARS if name != "QUERY_CHARS" else limits.PATH_CHARS
    assert limit_faults(page, {**LIMITS, name: wrong}) != []


def limit_faults(page, values):
    table = page.partition("\n## Limits\n")[2]
    rows = re.findall(r"(?m)^\| (.+?) \| (.+?) \|$", table)[1:]
    stated = [(what, re.search(r"\d[\d,.]*(?: \w+)?|$", limit)[0]) for what, limit in rows]
    expected = []
    for name, value in values.items():
        what, unit = LIMIT_ROWS.get(name, (f"{name}, which is not in LIMIT_ROWS", ""))
        number = value / limits.MIB if unit == "MiB" else value
        expected.append((what, f"{number:,.15g} {unit}".strip()))
    missing = [f"no row says: {row}" for row in expected if row not in stated]
    return missing + [f"no limit matches: {row}" for row in stated if row not in expected]


def shell_blocks(name):
    return re.findall(r"(?s)```sh\n(.*?)```", (PROJECT / name).read_text(encoding="utf-8"))


def test_the_readmes_commands_run(root, tmp_path):
    """Through run.py itself, in a clone whose .venv is the environment that runs the tests."""
    run_and_test, *blocks = shell_blocks("README.md")
    clone = installed_clone(tmp_path / "clone")
    serve, test = (shlex.split(line, comments=True) for line in run_and_test.splitlines())
    assert serve == ["python3", "run.py", "serve"]
    with Server(root, command=[sys.executable, str(clone / "run.py")]) as server:
        blocks += [*shell_blocks("docs/tree.md"), shell_blocks("docs/entries.md")[0]]
        commands = 'wiki-kb() { python3 run.py "$@"; }; knowledge() { python3 run.py knowledge "$@"; }'
        script = "\n".join(["set -e", commands, *blocks, shlex.join([*test, "-n0"])])
        script = script.replace("http://localhost:8764", server.base).replace("python3", shlex.quote(sys.executable))
        done = cli("-c", script, command=["bash"], env={"WIKI_ROOT": str(root)}, cwd=clone)
    assert done.returncode == 0, done.stdout + done.stderr
    for printed in ("claude mcp add", '"page_path":"entities/gas-kiln.md"', "Gas Kiln  (entities", "Undid 1", "/Clay/"):
        assert printed in done.stdout
    assert done.stdout.count("Prune images weekly") == 2
    assert "1 passed" in done.stdout


def installed_clone(folder):
    """With one test of its own in place of these, which would never end."""
    put(folder, "test_one.py", "def test_one():\n    import wiki_kb\n    assert wiki_kb.Wiki\n")
    for name in ("run.py", "requirements.txt", "requirements-dev.txt"):
        shutil.copy(PROJECT / name, folder)
    put(folder, "pyproject.toml", "")
    for name in ("python", "wiki-kb", "knowledge"):
        program = sys.executable if name == "python" else os.path.join(sysconfig.get_path("scripts"), name)
        put(folder, f".venv/bin/{name}", f'#!/bin/sh\nexec {shlex.quote(program)} "$@"\n').chmod(0o755)
    put(folder, ".venv/installed", runpy.run_path(str(folder / "run.py"))["fingerprint"]() + " dev")
    return folder
