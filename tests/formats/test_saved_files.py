"""Files as people save them: each gives the result of a clean file, or a message that names the cause."""

import os
import unicodedata
from datetime import date

import pytest
from support import git, put, subjects, unchanged

from wiki_kb import ConflictError, DamagedFileError, InvalidInputError, WikiError, limits
from wiki_kb.formats.frontmatter_edit import set_key
from wiki_kb.formats.link_syntax import escaped_address
from wiki_kb.formats.markdown import table_cells
from wiki_kb.formats.page import Page

PAGE = """---
title: 窑炉
status: draft
tags: [clay]
---
# 窑炉

## Executive Summary

我们下周迁移数据库集群

## Key Facts

- Hot

---

## Timeline

- **2026-01-01** | Built
"""
EVENT = "- **2026-04-02** | 点火\n  [Source: log]\n"
SAVED = {
    "plain": lambda text: text.encode(),
    "bom-crlf": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be-bare": lambda text: text.encode("utf-16-be"),
    "utf-32": lambda text: text.encode("utf-32"),
    "gbk": lambda text: text.encode("gbk"),
    "mixed-endings": lambda text: text.replace("\n", "\r\n", 3).encode(),
    "capitals": lambda text: (
        text.replace("title:", "Title:").replace("tags", "TAGS").replace("Key Facts", "KEY FACTS:").encode()
    ),
    "blank-first-line": lambda text: f"\n{text}".encode(),
}


@pytest.mark.parametrize("manner", SAVED)
def test_a_page_reads_the_same_and_keeps_its_manner(open_wiki, root, manner):
    page = put(root, "kiln.md", SAVED[manner](PAGE))
    wiki = open_wiki()
    read = wiki.wiki_get(page_id="窑炉")
    assert (read["executive_summary"], read["key_facts"]) == ("我们下周迁移数据库集群", "- Hot")
    assert wiki.found("迁移", tag="clay") == ["kiln.md"]
    wiki.wiki_append_timeline(page_id="kiln", event="点火", source="log", date="2026-04-02")
    wiki.wiki_update(page_id="kiln", section="tags", content="glaze", mode="append")
    assert page.read_bytes() == SAVED[manner](PAGE.replace("[clay]", "[clay, glaze]") + EVENT)
    wiki.wiki_undo(n=2)
    assert page.read_bytes() == SAVED[manner](PAGE)


TYPED = "# keep me\nzip: 01234\nok: no\nversion: 1.10\ntime: 12:30\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "tags: [new]\n"),
        ("tags:\n", "tags: [new]\n"),
        ("tags: # none yet\nnext: 1\n", "tags: [new] # none yet\nnext: 1\n"),
        ("tags: [] # why\n", "tags: [new] # why\n"),
        ("tags: [ 'a',007 ] # why\n", "tags: [ 'a',007, new ] # why\n"),
        (
            "tags:\n    - a # why\n    # and\n    - 窑\n# end\n",
            "tags:\n    - a # why\n    # and\n    - 窑\n    - new\n# end\n",
        ),
        ('"tags":\n- a\n', '"tags":\n- a\n- new\n'),
        ("tags: a, b\n", "tags: [a, b, new]\n"),
    ],
)
def test_adding_a_tag_changes_nothing_else(wiki, root, before, after):
    page = put(root, "a.md", f"---\n{TYPED}{before}---\nText\n")
    wiki.wiki_update(page_id="a", section="tags", content="new", mode="append")
    assert page.read_text() == f"---\n{TYPED}{after}---\nText\n"
    values = wiki.wiki_get(page_id="a")["frontmatter"]
    assert [values[key] for key in ("zip", "ok", "version", "time")] == ["01234", "no", "1.10", "12:30"]


def test_any_yaml_value_reads(wiki, root):
    yaml = "title: 2026\ntype: [a, b]\nstatus:\ntags: {a: 1}\naliases: 7\nn: 3\nyes: true\nnan: .nan\nday: 2026-02-30\n"
    yaml += "x: !!python/object/apply:os.getcwd []\n? [1, 2]\n: pair\n"
    yaml += "base: &b {k: 1.5}\ncopy: *b\ntext: |\n  two\n  lines\n"
    put(root, "a.md", f"---\n{yaml}---\n")
    page = wiki.wiki_get(page_id="7")
    assert page["title"] == "2026" and not wiki.warnings
    expected = {
        "n": 3,
        "yes": True,
        "nan": ".nan",
        "day": "2026-02-30",
        "x": [],
        "copy": {"k": 1.5},
        "text": "two\nlines\n",
    }
    assert expected.items() <= page["frontmatter"].items()


def test_a_title_with_yaml_signs_reads_back_whole(wiki):
    wiki.create("Spring: Sale #1")
    wiki.wiki_update(page_id="Spring: Sale #1", section="description", content="Spring: Sale #1")
    values = wiki.wiki_get(page_id="Spring: Sale #1")["frontmatter"]
    assert values["title"] == values["description"] == "Spring: Sale #1" and not wiki.warnings


def test_invalid_yaml_is_named_and_still_edited_in_place(wiki, root):
    page = put(root, "a.md", "---\ntitle: Plan\nsummary: plan: phase two\n---\nText\n")
    assert wiki.wiki_get(page_id="Plan")["frontmatter"]["summary"] == "plan: phase two"
    assert "line 3" in wiki.warnings and "a.md" in wiki.check("pages")["message"]
    wiki.wiki_update(page_id="a", section="tags", content="new")
    assert page.read_text() == "---\ntitle: Plan\nsummary: plan: phase two\ntags: [new]\n---\nText\n"


@pytest.mark.parametrize("section", ["summary", "facts", "relations", "body", "tags", "status", "description", "Odd"])
def test_writing_back_what_was_read_makes_no_commit(wiki, root, section):
    put(root, "a.md", PAGE.replace("- Hot", "- Hot  \n## Odd\n  # indented\n| a |") + "\n")
    content = wiki.wiki_get(page_id="a", section=section)["content"]
    with unchanged(root):
        wiki.wiki_update(page_id="a", section=section, content=content)
    assert not wiki.commit


BOMB = "a: &a [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"{name}: &{name} [{', '.join([f'*{last}'] * 9)}]\n"
    for last, name in zip("abcdefghijk", "bcdefghijkl", strict=True)
)
BAD = {
    "unclosed": ("---\ntitle: A\n\nText\n", "never closed"),
    "unclosed-to-divider": (PAGE.replace("---\n#", "\n#", 1), "never closed"),
    "latin-1": ("Caféine crème à côté".encode("latin-1"), "not valid UTF-8"),
    "binary": (bytes(range(256)), "NUL"),
    "alias-bomb": (f"---\n{BOMB}---\n", "aliases that expand"),
    "deep": ("---\na: " + "[" * 200 + "]" * 200 + "\n---\n", "nested more than 64"),
    "huge": (b"x" * (limits.PAGE_BYTES + 1), "16 MiB"),
}


@pytest.mark.parametrize("kind", BAD)
def test_one_bad_file_is_named_never_rewritten_and_stops_nothing(wiki, root, kind):
    content, cause = BAD[kind]
    put(root, "notes/bad.md", content)
    wiki.create()
    assert wiki.found("kiln") == ["entities/kiln.md"]
    check = wiki.check("pages")
    assert check["status"] == "warning" and "notes/bad.md" in check["message"] and cause in check["message"]
    with unchanged(root), pytest.raises(DamagedFileError, match=cause):
        wiki.wiki_append_timeline(page_id="bad", event="x")


def test_an_open_fence_hides_nothing(wiki, root):
    put(root, "a.md", PAGE.replace("- Hot", "```\ncode"))
    wiki.wiki_append_timeline(page_id="a", event="Seen")
    assert wiki.wiki_get(page_id="a")["timeline"].count("- **") == 2 and "line 14" in wiki.warnings
    with unchanged(root), pytest.raises(DamagedFileError, match="fence at line 14"):
        wiki.wiki_append_timeline(page_id="a", event="Code:\n```\nx\n```")


@pytest.mark.parametrize(
    "entry",
    [
        "- **2026-04-18** | Fired",
        "* 2026/4/18: Fired",
        "-\u00a0**2026-04-18**\u00a0|\u00a0Fired",
        "- 2026.04.18 — Fired",
        "- **2026年4月18日**｜Fired",
        "- ２０２６－０４－１８ Fired",
        "1. 18 April 2026 - Fired",
        "- [[Apr 18th, 2026]] Fired",
        "- 18/04/2026 | Fired",
        "- **2026-04-18T09:30:00Z** | Fired",
    ],
)
def test_date_spellings(entry):
    (read,) = Page(f"## timeline\n{entry} [Source: log]").entries
    assert (read.date, read.event, read.source) == (date(2026, 4, 18), "Fired", "log")


def test_a_date_that_could_be_either_is_reported(wiki, root):
    put(root, "a.md", "## Timeline\n- 04/05/2026 | Fired")
    assert "day first or month first" in wiki.check("pages")["message"]


def test_names_that_nearly_collide_each_keep_their_page(wiki, root):
    paths = [put(root, f"{stem}.md", stem).name for stem in ("tea pot", "tea-pot", "tea_pot")]
    paths += [wiki.create(name, "concept") for name in ("C++", "C", "C#")]
    names = ("tea pot", "tea-pot", "tea_pot", "C++", "C", "C#")
    assert [wiki.wiki_get(page_id=name)["page_path"] for name in names] == paths
    assert len(set(paths)) == 6


def test_a_hand_made_page_clashes_with_its_twin(wiki, root):
    put(root, "todo/Fix Roof.md", "")
    with pytest.raises(ConflictError, match=r"todo/Fix Roof\.md"):
        wiki.create("fix roof")


@pytest.mark.parametrize(
    "stem", [unicodedata.normalize("NFD", "Café"), "🔥 kiln", "-rf", ":(glob)*", 'a"b\\c', "שלום", "a\nb"]
)
def test_any_file_name_is_read_written_and_logged(open_wiki, root, stem):
    put(root, f"notes/{stem}.md", "Text\n")
    wiki = open_wiki()
    wiki.wiki_append_timeline(page_id=unicodedata.normalize("NFC", stem), event="Seen")
    assert wiki.wiki_log(page_id=stem)[0]["paths"] == [f"notes/{stem}.md"]
    assert len(subjects(root)) == 2 and git(root, "status", "--porcelain") == ""


def test_a_name_that_is_not_unicode_is_reported(open_wiki, root):
    put(root, os.fsdecode(b"caf\xe9.md"), "Text")
    wiki = open_wiki()
    assert wiki.wiki_list() == [] and "rename it" in wiki.check("pages")["message"]


def test_symlinks_never_lead_out(wiki, root):
    outside = put(root.parent, "outside/secret.md", "zirconium")
    put(root, "real.md", "Text\n")
    (root / "file.md").symlink_to(outside)
    (root / "folder").symlink_to(outside.parent)
    (root / "inner.md").symlink_to("real.md")
    (root / "concepts").rmdir()
    (root / "concepts").symlink_to(outside.parent)
    assert wiki.found("zirconium") == []
    assert wiki.check("pages")["message"].count("symlink that leaves") == 3
    for page_id in ("file", "folder/secret.md"):
        with pytest.raises(InvalidInputError, match="symlink"):
            wiki.wiki_get(page_id=page_id)
    with pytest.raises(WikiError, match="symlink"):
        wiki.create("New", "concept")
    assert os.listdir(outside.parent) == ["secret.md"]
    assert wiki.wiki_append_timeline(page_id="inner", event="Seen")["page_path"] == "real.md"
    assert (root / "inner.md").is_symlink()


def test_a_files_permissions_stay(wiki, root):
    page = root / wiki.create()
    page.chmod(0o640)
    wiki.wiki_append_timeline(page_id="kiln", event="Seen")
    assert page.stat().st_mode & 0o777 == 0o640


def test_a_long_chinese_value_with_a_yaml_sign_is_written(wiki):
    description = "窑" * 200 + "[注]"
    wiki.create(description=description)
    assert wiki.wiki_get(page_id="kiln")["frontmatter"]["description"] == description


@pytest.mark.parametrize("divider", ["", "---\n"])
def test_a_repeated_timeline_heading_hides_no_entry(divider):
    page = Page(f"Text\n\n{divider}## Timeline\n- **2026-01-01** | One\n## Timeline\n- **2026-01-02** | Two\n")
    assert [entry.date.day for entry in page.entries] == [1, 2]


@pytest.mark.parametrize("old", ["draft", "not: YAML", "*first"])
@pytest.mark.parametrize("below", ["📅: 2026-04-02\n", "Dana's role: potter\n", "# About x\nx: 1\n"])
def test_setting_a_property_keeps_the_lines_below_it(wiki, root, old, below):
    page = put(root, "a.md", f"---\nfirst: &first a\nstage: {old}\n{below}---\nText\n")
    wiki.wiki_set_property(page_id="a", name="stage", value="done")
    assert page.read_text() == f"---\nfirst: &first a\nstage: done\n{below}---\nText\n"


def test_mending_a_value_leaves_the_comment_below_it(wiki, root):
    page = put(root, "a.md", "---\nplan: phase: two\n# About x\nx: 1\n---\nText\n")
    wiki.wiki_mend(page_id="a")
    assert page.read_text() == '---\nplan: "phase: two"\n# About x\nx: 1\n---\nText\n'


@pytest.mark.parametrize("properties", ["", "tags:: fire\nowner:: Dana\n\n"])
def test_a_logseq_page_keeps_its_own_names_in_a_merge(wiki, root, properties):
    page = put(root, "pages/Kiln.md", "tags:: clay\nalias:: Oven\n\n- Hot\n")
    put(root, "pages/Furnace.md", f"{properties}- ## Size\n\t- Tall\n")
    wiki.wiki_merge(page_id="Furnace", into="Kiln")
    merged = Page(page.read_text())
    assert merged.aliases == ["Oven", "Furnace"] and "- ### Size\n\t- Tall" in merged.text
    assert merged.listed_tags == (["clay", "fire"] if properties else ["clay"])
    assert ("owner:: Dana" in merged.text) == bool(properties)


@pytest.mark.parametrize(
    ("kept", "expected"),
    [(["a", "c"], "[\n  a, # why\n  c\n]"), (["a"], "[\n  a, # why\n  ]"), (["c", "new"], "[\n  c, new\n]")],
)
def test_a_list_in_brackets_keeps_the_comments_of_the_items_that_stay(wiki, root, kept, expected):
    page = put(root, "a.md", "---\nkinds: [\n  a, # why\n  b,\n  c\n]\n---\nText\n")
    wiki.wiki_set_property(page_id="a", name="kinds", values=kept)
    assert page.read_text() == f"---\nkinds: {expected}\n---\nText\n"


@pytest.mark.parametrize(
    ("typed", "items", "expected"),
    [
        ('[\n  "a",\n]', ["a", "b"], '[\n  "a",\n  "b",\n]'),
        ("[\n  'a' # \"Why\"\n]", ["a", "b", "c"], '[\n  \'a\', # "Why"\n  "b",\n  "c"\n]'),
        ('[\n  "a",\n  "b # ]", # Why\n  "c",\n]', ["b # ]", "c"], '[\n  "b # ]", # Why\n  "c",\n]'),
        ("[ 1, 'a' ]", ["1", "b"], '[ 1, "b" ]'),
        ('["""a""", "b"]', ["b"], '["b"]'),
    ],
)
def test_a_toml_array_keeps_its_layout(typed, items, expected):
    assert set_key(f"+++\ntags = {typed}\n+++\n", "tags", items) == f"+++\ntags = {expected}\n+++\n"


def test_mending_a_value_leaves_an_alias_that_has_its_anchor(wiki, root):
    sound = "---\na: &x [1, 2]\nb: &y\n  - *x\nc: *y\n"
    put(root, "a.md", f"{sound}d: *z\ntitle: Kiln: gas\n---\nText\n")
    wiki.wiki_mend(page_id="a.md")
    assert (root / "a.md").read_text(encoding="utf-8") == f'{sound}d: "*z"\ntitle: "Kiln: gas"\n---\nText\n'


def test_an_image_inside_a_link_still_shows_after_its_page_moves(wiki, root):
    text = '[![a]({0}i.png)]({0}b.md) [<img src="{0}i.png">](https://example.com)\n'
    for path, content in {"a.md": text.format(""), "b.md": "Text\n", "i.png": "image"}.items():
        put(root, path, content)
    wiki.wiki_rename(page_id="a.md", path="old/")
    assert (root / "old/a.md").read_text(encoding="utf-8").endswith(text.format("../"))


@pytest.mark.parametrize("form", ["[a]({})", "[a](<{}>)"])
def test_an_address_opens_no_code_span_and_ends_no_cell(form):
    row = "| {0} | {0} |".format(form.format(escaped_address("a`|b.md", angled="<" in form)))
    assert [link.target for link in Page(row).links] == ["a`|b.md"] * 2 and len(table_cells(row)) == 2
