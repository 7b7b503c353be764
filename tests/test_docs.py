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
    stated = (PROJECT / "docs" / "guarantees.md").read_text(encoding="utf-8")
    values = [value for name, value in vars(limits).items() if name.isupper() and name != "MIB"]
    spellings = [f"{value // limits.MIB} MiB" if value % limits.MIB == 0 else f"{value:,.0f}" for value in values]
    assert [text for text in spellings if text not in stated] == []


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
