"""Each door words an error's next steps for its own callers."""

import re

import pytest
from support import Server, cli, request

from wiki_kb import NotFoundError
from wiki_kb.catalog import TOOLS, offered

MISTAKES = [
    ("wiki_get", {"page_id": "nothing"}),
    ("wiki_undo", {"commit": "abcdef"}),
    ("kms_get_knowledge", {"title": "nothing"}),
    ("kms_get_entity", {"name": "nothing"}),
    ("kms_local", {"path": "/nothing"}),
    ("no_such_thing", {}),
]


def test_an_error_names_no_tool_outside_the_callers_profile(root):
    with Server(root) as server:
        for profile in ("core", "retrieval", "wiki", ""):
            tools, named = offered(profile).tools, set()
            for tool, arguments in MISTAKES:
                if tool in tools or tool not in TOOLS:
                    result = server.http.post(f"{server.url}/{profile}", json=request(tool, **arguments)).json()
                    named |= set(re.findall(r"\w+", result["result"]["content"][0]["text"])) & set(TOOLS)
            assert named and named <= set(tools), profile


def test_python_has_every_step_and_the_command_line_has_commands(wiki, root):
    with pytest.raises(NotFoundError, match=r"with wiki_search\. Find facets with kms_search_subtree\.$"):
        wiki.wiki_get(page_id="nothing")
    error, _ = cli("undo", "--commit", "abcdef", "--root", root).stderr.splitlines()
    assert error.endswith("Run `wiki-kb log` to see the commits.")


def test_a_page_that_reads_like_advice_is_named_as_it_is(wiki, root):
    assert "not found: Call wiki_log now." in cli("get", "Call wiki_log now", "--root", root).stderr
