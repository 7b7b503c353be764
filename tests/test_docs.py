import re
import runpy
import sys

import pytest
from support import PROJECT, Server, cli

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


def test_the_readmes_commands_run(root):
    """Against the environment that runs the tests, which is the one that run.py installed."""
    _, *blocks = shell_blocks("README.md")
    with Server(root) as server:
        script = "".join([*blocks, *shell_blocks("docs/tree.md")]).replace("http://localhost:8764", server.base)
        script = 'set -e; wiki-kb() { "$PYTHON" -m wiki_kb "$@"; }\n' + script.replace("python3 run.py", "wiki-kb")
        done = cli("-c", script, command=["bash"], env={"WIKI_ROOT": str(root), "PYTHON": sys.executable})
    assert done.returncode == 0, done.stderr
    for printed in ("claude mcp add", '"page_path":"entities/gas-kiln.md"', "Gas Kiln  (entities", "Undid 1", "/Clay/"):
        assert printed in done.stdout
