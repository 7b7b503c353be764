"""What docs/architecture.md says of the layers, beyond the direction of imports."""

import ast
import re

import pytest
from support import PROJECT

from wiki_kb.catalog import TOOLS

PACKAGE = PROJECT / "wiki_kb"
ABOVE_OPERATIONS = ("cli", "tui", "http", "web", "server", "exchange", "agents", "tools", "toolkit")
TOOL_NAME = re.compile(rf"\b(?:{'|'.join(TOOLS)})\b")


def modules(*packages):
    return [path for package in packages for path in sorted((PACKAGE / package).rglob("*.py"))]


def test_nothing_above_the_operations_touches_the_cache():
    uses = re.compile(r"\.db\b|\.reader\b|\.execute\(")
    found = [path.name for path in modules(*ABOVE_OPERATIONS) if uses.search(path.read_text(encoding="utf-8"))]
    assert found == ["dendrite_database.py"]  # That database is another program's.


@pytest.mark.parametrize("path", modules("tools"), ids=lambda path: str(path.relative_to(PACKAGE)))
def test_each_module_of_the_tools_declares_one(path):
    assert ("@tool(" in path.read_text(encoding="utf-8")) == (path.name != "__init__.py")


def test_errors_and_warnings_name_tools_only_in_their_next_steps():
    def texts(node):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value
        is_step = isinstance(node, ast.Call) and ast.unparse(node.func) == "NextStep"
        for child in [*node.args[1:], *node.keywords] if is_step else ast.iter_child_nodes(node):
            yield from texts(child)

    named = [
        (path.name, text)
        for path in modules(".")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Call) and re.search(r"Error$|warn$", ast.unparse(node.func))
        for text in texts(node)
        if TOOL_NAME.search(text)
    ]
    assert named == []
