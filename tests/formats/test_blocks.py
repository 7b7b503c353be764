"""What the parser makes of notes: blocks, tags, and whether a page is ours."""

from random import Random

import pytest
from markdown_it import MarkdownIt

from wiki_kb.formats.blocks import Blocks
from wiki_kb.formats.page import Page

PREFIXES = ["", "", "", "", "", "  ", "    ", "\t", "* ", "> ", "1. "]
LINES = ["", "", "a", "b c", "# h", "## h", "```", "~~~", "---", "===", "***", "```a`"]


def test_headings_are_those_of_commonmark():
    parser, random = MarkdownIt("commonmark"), Random(1)
    for _ in range(2_000):
        text = "".join(f"{random.choice(PREFIXES)}{random.choice(LINES)}\n" for _ in range(8))
        if not (blocks := Blocks(text)).open_fence:
            found = [(text.count("\n", 0, h.start), f"h{h.level}") for h in blocks.headings() if not h.nested]
            tokens = parser.parse(text)
            assert found == [(t.map[0], t.tag) for t in tokens if t.type == "heading_open" and not t.level], text


def test_comments_and_plugins_blocks_have_spans():
    text = "a <!-- b --> `%%` %%c%%\n\n- d <% e %>\n  #+BEGIN_QUERY\n  f\n  #+END_QUERY\n```\n<!-- g -->\n```\n"
    blocks = Blocks(text)
    assert [text[start:end] for start, end in blocks.comments] == ["<!-- b -->", "%%c%%"]
    assert [text[start:end] for start, end in blocks.plugins] == ["<% e %>", "#+BEGIN_QUERY\n  f\n  #+END_QUERY"]


@pytest.mark.parametrize(
    ("text", "tags"),
    [
        ("Prune the pear #orchard.", ["orchard"]),
        ("#a/b, #果园，好 #y1984 #🌱 #बाग #A/B **#b**", ["a/b", "果园", "y1984", "🌱", "बाग", "b"]),
        ("## Beds #north\n- #[[two words]]\n%% #hidden %%", ["north", "two words", "hidden"]),
        ("`a #code` #1984 C#x \\#no [[A #b]] [a](#c) http://a.b/#d <a b=' #fff'> $a #e$ <!-- #f -->", []),
        ("```\n#code\n```\n\n    #indented\n\n#+BEGIN_NOTE\n- TODO [#A] a", []),
        ('---\ntags: "#a #b"\n# comment #c\n---\n', ["a", "b"]),
        ("tags:: a, [[b, c]], #d\n\n- text", ["a", "b, c", "d"]),
    ],
)
def test_tags_mean_what_they_do_in_obsidian_and_logseq(text, tags):
    assert Page(text).tags == tags


@pytest.mark.parametrize(
    ("rest", "is_ours"),
    [
        ("---\nText", False),
        ("---\n## Summary\n## Key Facts\n## Sources\n## Timeline\n", False),
        ("---\n## Executive Summary\n## State\n---\n## Timeline\n", False),
        ("---\n## Executive Summary\n## Key Facts\n## Other\n", True),
        ("---\n## 摘要\n## 关键事实\n## 时间线\n", True),
        ('summary_covers: "0:12345678"\n---\nText', True),
        ("content_hash: 0123456789abcdef\n---\nText", True),
        ("---\n## Timeline\n- **2026-01-01** | Page created\n  [Source: wiki_mcp_server]\n", True),
    ],
)
def test_a_type_alone_does_not_make_a_page_ours(rest, is_ours):
    assert Page(f"---\ntype: entity\n{rest}", "entities/a.md").follows_schema == is_ours
