"""Writing, reading and searching entries."""

import pytest
from entry_support import entry
from support import assert_cache_is_fresh, put, subjects, unchanged

from wiki_kb import InvalidInputError


def test_an_entry_files_itself_and_is_part_of_the_wiki(wiki, root):
    page = wiki.create("Kiln")
    content = entry(type="Bug", tool="FastAPI", severity="high", source="Worker stalls near the [[Kiln]] at night")
    path = wiki.knowledge_write(category="Pitfalls", content=content)
    assert path == "knowledge/pitfalls/fastapi/high/bug/worker-stalls-near-the-kiln.md"
    assert (root / path).read_text().endswith(f"---\n\n{content}\n")
    assert subjects(root)[0] == f"[wiki-brain] entry: {path}"
    for part in ("", "FastAPI", "fastapi/high/", path):
        assert wiki.knowledge_read(category="pitfalls", path=part) == content
    assert wiki.knowledge_read(category="pitfalls", path="fast") == "" and "under 'fast'" in wiki.warnings
    assert wiki.found("stalls") == [path]
    assert wiki.wiki_log()[0]["paths"] == [path]
    assert wiki.wiki_stats()["total_entries"] == 1
    assert path in str(wiki.wiki_links(page_id=page))
    assert_cache_is_fresh(root)


def test_field_rules(wiki):
    content = "preamble\n## TOOL\nold\n##tool\nNew\n## empty\n\n## fix\nRun:\n```sh\n## comment\n```\n### more\nend"
    assert wiki.knowledge_write(category="c", content=content).startswith("knowledge/c/new/run")
    (stats,) = wiki.knowledge_stats()
    assert {each["field"]: each["top_values"][0]["value"] for each in stats["fields"]} == {
        "tool": "New",
        "fix": "Run: ```sh ## comment ``` ### more end",
    }
    assert wiki.knowledge_read(category="c") == content
    assert wiki.knowledge_search(query="preamble") == "" and "key words" in wiki.warnings


@pytest.mark.parametrize(
    ("fields", "path"),
    [
        ({"fix": "c", "source": "b", "title": "a"}, "a"),
        ({"fix": "c", "source": "b"}, "b"),
        ({"topic": "short", "detail": "Long enough to name it"}, "long-enough-to-name-it"),
        ({"tool": "../x", "severity": "..", "title": "/etc/.git"}, "x/etcgit"),
        ({"tool": "CON", "title": "???"}, "con-page/con-page"),
        ({"source": "\x1b[31mBuild failed\x1b[0m"}, "build-failed"),
        ({"note": "!!!"}, "entry"),
        ({"tool": "容器", "source": "内存泄漏" * 50}, "容器/" + "内存泄漏" * 10),
    ],
)
def test_names_are_safe_and_the_text_is_kept(wiki, fields, path):
    assert wiki.knowledge_write(category="c", content=entry(**fields)) == f"knowledge/c/{path}.md"
    assert wiki.knowledge_read(category="c") == entry(**fields)


def test_names_are_unique_in_the_category_and_capture_no_link(wiki):
    wiki.create("Glaze")
    written = [wiki.knowledge_write(category="c", content=entry(tool=tool, title="Slip")) for tool in "aba"]
    assert written == ["knowledge/c/a/slip.md", "knowledge/c/b/slip-2.md", "knowledge/c/a/slip-3.md"]
    assert wiki.knowledge_write(category="c", content=entry(title="Glaze")) == "knowledge/c/glaze-2.md"


@pytest.mark.parametrize("text", ["Dry the pots in C:\\new first", "```\n## a\nb\n```", "先晾干陶坯"])
def test_plain_text_is_an_entry_with_one_field(wiki, text):
    wiki.knowledge_write(category="c", content=text)
    assert wiki.knowledge_read(category="c") == entry(note=text)


def test_bad_input_is_refused(wiki, root):
    wiki.create()
    with unchanged(root):
        for content in ("", " \n", "## heading only"):
            with pytest.raises(InvalidInputError, match="no field"):
                wiki.knowledge_write(category="c", content=content)
        for category in ("../x", "..", "a\\b", "/"):
            with pytest.raises(InvalidInputError, match="Invalid category"):
                wiki.knowledge_write(category=category, content=entry(a="b"))
        with pytest.raises(InvalidInputError, match="Invalid path"):
            wiki.knowledge_read(category="c", path="../../entities")
        with pytest.raises(InvalidInputError, match="Invalid cursor"):
            wiki.knowledge_read(category="c", cursor="-1")


def test_content_cannot_become_frontmatter(wiki):
    content = "---\ncreated: 1999-01-01\n---\n## a\nb"
    wiki.knowledge_write(category="c", content=content)
    assert wiki.knowledge_prune()["count"] == 0
    assert wiki.knowledge_read(category="c") == content


def test_search(wiki):
    once = entry(tool="Fast API", source='A Timeout at 12:30, see "x" in C:\\temp', **{"root cause": "dns"})
    twice = entry(tool="nginx", source="timeout after read_timeout")
    chinese = entry(tool="nginx", 现象="连接超时导致失败")
    for category, content in (("a", once), ("a", twice), ("b", chinese)):
        wiki.knowledge_write(category=category, content=content)
    for query, expected in {
        "TIMEOUT": [twice, once],
        "timeout after": [twice],
        '"timeout at"': [once],
        "timeout absent": [],
        'tool:"fast api"': [once],
        "tool:fast": [],
        "Tool:NGINX": [twice, chinese],
        "tool:nginx timeout": [twice],
        'tool:nginx "root cause":dns': [],
        '"root cause":dns 12:30 c:\\temp': [once],
        "超时": [chinese],
        "败 现象：连接超时导致失败": [chinese],
        'AND ( "* NEAR': [],
    }.items():
        assert wiki.knowledge_search(query=query) == "\n\n---\n\n".join(expected), query
    assert wiki.knowledge_search(category="b", query="tool:nginx") == chinese
    assert wiki.knowledge_search(category="typo", query="nginx") == ""
    assert "These have: a, b" in wiki.warnings


def test_long_categories_come_in_parts(wiki):
    contents = [entry(title="a", text="x"), entry(title="b", text="长\n" * 30_000 + "end"), entry(title="c", text="y")]
    for content in contents:
        wiki.knowledge_write(category="c", content=content)
    parts = [wiki.knowledge_read(category="c")]
    while cursor := wiki.reply.get("next_cursor"):
        parts.append(wiki.knowledge_read(category="c", cursor=cursor))
    assert max(map(len, parts)) < 40_000
    assert "".join(parts) == f"{contents[0]}{contents[1]}\n\n---\n\n{contents[2]}"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
def test_entries_saved_by_hand(open_wiki, root, encoding):
    text = "---\nKind: Entry\nCreated: 2020年1月2日\n---\n## Tool:\n容器\n## source\n内存泄漏\n"
    put(root, "knowledge/My Notes/x.md", text.replace("\n", "\r\n").encode(encoding))
    wiki = open_wiki()
    assert "内存泄漏" in wiki.knowledge_search(category="my notes", query="tool:容器")
    assert wiki.knowledge_prune()["pruned"] == [{"path": "knowledge/My Notes/x.md", "date": "2020-01-02"}]
