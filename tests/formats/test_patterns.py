"""Python 3.11.2, which Debian 12 ships, can match a possessive group wrongly. Atomic groups work everywhere."""

import ast
import importlib
import pkgutil
import re
import time
from contextlib import suppress
from pathlib import Path
from re import _parser

import pytest

import wiki_kb
from wiki_kb.formats.link_syntax import links_in

ONE_CHARACTER = (_parser.LITERAL, _parser.NOT_LITERAL, _parser.IN, _parser.ANY)


def has_possessive_group(node):
    if isinstance(node, tuple) and node and node[0] is _parser.POSSESSIVE_REPEAT:
        _, _, repeated = node[1]
        if len(repeated) != 1 or repeated[0][0] not in ONE_CHARACTER:
            return True
    return isinstance(node, tuple | list | _parser.SubPattern) and any(map(has_possessive_group, node))


def faults_in(module):
    """Compiled patterns are seen whole, however they were put together. Strings cover those used inside functions."""
    compiled = [value for value in vars(module).values() if isinstance(value, re.Pattern)]
    faults = [each.pattern for each in compiled if has_possessive_group(_parser.parse(each.pattern, each.flags))]
    return faults + faults_in_source(Path(module.__file__).read_text(encoding="utf-8"))


def faults_in_source(source):
    faults = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.JoinedStr):
            text = "".join(part.value if isinstance(part, ast.Constant) else "1" for part in node.values)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str | bytes):
            text = node.value
        else:
            continue
        with suppress(re.error):
            if has_possessive_group(_parser.parse(text)):
                faults.append(text)
    return faults


@pytest.mark.filterwarnings("ignore:Possible:FutureWarning")
def test_no_pattern_has_a_possessive_group():
    names = [each.name for each in pkgutil.walk_packages(wiki_kb.__path__, "wiki_kb.")]
    modules = [importlib.import_module(name) for name in names if not name.endswith(".__main__")]
    assert [fault for module in modules for fault in faults_in(module)] == [], "write (?>(?:...)*) for (?:...)*+"


@pytest.mark.parametrize(
    ("source", "found"),
    [
        ('"(?:a|bc)*+"', True),
        ('"x(?=(ab){1,9}+)"', True),
        ('b"(ab)?+"', True),
        ('f"(?:{word} )++"', True),
        ('"(?>(?:a|bc)*)"', False),
        (r'r"[ab]*+\)++"', False),
    ],
)
def test_the_check_tells_a_group_from_a_character(source, found):
    assert bool(faults_in_source(source)) == found


@pytest.mark.parametrize("text", ["[[Page|label]]", "[[Page|a [b] c]]", "[a [b] c](Page)", "[a\nb](Page 'title')"])
def test_a_link_with_a_label_is_found(text):
    assert [link.target for link in links_in(text)] == ["Page"]


@pytest.mark.parametrize("piece", ["[", "[[a|", "[[a|]", "[a](", "[a](()", "[[]", "[\n"])
def test_a_page_of_unclosed_links_is_read_quickly(piece):
    started = time.process_time()
    list(links_in(piece * 50_000))
    assert time.process_time() - started < 5
