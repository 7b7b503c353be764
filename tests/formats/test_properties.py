import re
import tempfile
from contextlib import closing, suppress
from pathlib import Path
from random import Random

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from random_calls import NAMES, random_call
from strategies import hostile
from support import Agent, assert_cache_is_fresh, files, git, put

from wiki_kb import DamagedFileError, NotFoundError
from wiki_kb.formats.diff import unified
from wiki_kb.formats.encoding import decode
from wiki_kb.formats.frontmatter_edit import set_key
from wiki_kb.formats.merge.conflicts import MergeConflictError
from wiki_kb.formats.merge.sequences import merge_items, merge_prose
from wiki_kb.formats.page import SKELETON, Page, role_of


@settings(max_examples=300)
@given(hostile, st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]))
def test_parse_then_write_gives_the_same_bytes(text, encoding):
    data = text.encode(encoding)
    file = decode(data)
    assert file.encode(Page(file.text).text) == data


@settings(max_examples=300)
@given(hostile | st.lists(hostile, max_size=3))
def test_any_value_reads_back_from_frontmatter_in_any_yaml_reader(value):
    text = set_key("---\n# note\nkey: old # why\nlast: 01\n---\nBody", "key", value)
    assert text.startswith("---\n# note\nkey: ") and text.endswith(" # why\nlast: 01\n---\nBody")
    assert Page(text).frontmatter.values == {"key": value, "last": "01"}
    assert yaml.safe_load(text.split("\n")[2]) == {"key": value}


@settings(max_examples=300)
@given(hostile, hostile)
def test_setting_a_key_in_any_frontmatter_keeps_the_body_or_refuses(block, value):
    page = Page(decode(f"---\ntags: {block}\n---\nBody".encode()).text)
    with suppress(DamagedFileError):
        edited = Page(set_key(page.text, "tags", [value]))
        assert (edited.body, edited.frontmatter.get("tags")) == (page.body, [value])


@settings(max_examples=300)
@given(*[st.lists(st.sampled_from("abcdefgh"), unique=True)] * 3, st.sampled_from([merge_items, merge_prose]))
def test_a_merge_keeps_what_either_side_added_and_nothing_that_it_removed(base, target, current, merge):
    assert merge(base, base, current) == current
    assert merge(base, target, base) == target
    with suppress(MergeConflictError):
        merged = set(merge(base, target, current))
        assert (set(target) | set(current)) - set(base) <= merged <= set(target) | set(current)


def letters(text):
    return re.sub(r"[\W_]", "", text)


@pytest.fixture(scope="module")
def shared_wiki():
    with tempfile.TemporaryDirectory() as folder, closing(Agent(Path(folder))) as agent:
        yield agent


@settings(max_examples=60)
@given(hostile, hostile, hostile, st.sampled_from(["summary", "facts", "relations", "description", "tags", "aliases"]))
def test_any_text_through_any_tool_stays_text(shared_wiki, name, text, more, section):
    wiki = shared_wiki
    name, text, more = f"n{name}", f"a\n{text}\nz" if len(text) % 2 else f"{text}z", f"{more}m"
    path = wiki.wiki_create(name=name, type="concept", description=more, content=text, key_facts=[more], tags=[name])[
        "page_path"
    ]

    def check():
        page = Page((wiki.root / path).read_bytes().decode(), path)
        tokens = MarkdownIt("commonmark", {"html": False}).parse(page.text[page.body_start :])
        top = [
            n
            for n, token in enumerate(tokens)
            if token.type == "heading_open" and not token.level and token.markup == "##"
        ]
        assert [tokens[n + 1].content for n in top] == list(SKELETON)
        assert page.divider is not None and page.status == "draft" and not page.problems
        return page

    page = check()
    assert (page.title, page.description) == (" ".join(name.split()), decode(f" {more}".encode()).text.strip())
    assert letters(text) == letters(page.part("Executive Summary")) and len(page.facts) <= 1
    mode = "replace" if section == "summary" else "append"
    wiki.wiki_update(
        page_id=path, section=section, content=f"x{text}" if section in ("tags", "aliases") else text, mode=mode
    )
    repeats_heading = role_of(section) and role_of(text.strip().partition("\n")[0].strip("# ")) == role_of(section)
    if section not in ("tags", "aliases") and not repeats_heading:
        assert letters(wiki.wiki_get(page_id=path, section=section)["content"]).endswith(letters(text))
    wiki.wiki_append_timeline(page_id=path, event=text, source=more if len(more) % 2 else "")
    _, entry = check().entries
    assert (letters(entry.event), letters(entry.source)) == (letters(text), letters(more) if len(more) % 2 else "")
    wiki.wiki_search(query=more)
    wiki.entity_resolve(name=name)
    path = wiki.wiki_rename(page_id=path, new_name=f"r{name}")["page_path"]
    timeline = check().part("Timeline")
    wiki.wiki_update(page_id=path, section="body", content=text)
    assert wiki.wiki_get(page_id=path)["timeline"] == timeline
    wiki.wiki_undo(n=50)
    assert files(wiki.root) == {}


@pytest.mark.parametrize("seed", range(4))
def test_after_random_calls_and_hand_edits_the_cache_equals_a_fresh_one(wiki, root, seed):
    random = Random(seed)
    for _ in range(50):
        random_call(wiki, random)
        pages = sorted(path for path in files(root) if path.endswith(".md"))
        match random.randrange(10):
            case 0:
                put(root, f"notes/{random.choice(NAMES)}.md", f"[[{random.choice(NAMES)}]] {random.random()}")
            case 1 if pages:
                (root / random.choice(pages)).unlink()
            case 2 if pages:
                (root / random.choice(pages)).rename(root / f"{random.choice(NAMES)}.md")
    wiki.wiki_stats()
    assert_cache_is_fresh(root)


@pytest.mark.parametrize("seed", range(4))
def test_undoing_everything_restores_the_first_tree(open_wiki, root, seed):
    put(root, "Note.md", "\ufeff# Note\r\n\r\n[[Kiln]]\r\n")
    wiki, random = open_wiki(), Random(seed)
    first = git(root, "rev-parse", "HEAD^{tree}"), files(root)
    for _ in range(50):
        random_call(wiki, random)
    assert files(root) != first[1]
    with suppress(NotFoundError):
        while True:
            wiki.wiki_undo(n=random.randint(1, 8))
    assert (git(root, "rev-parse", "HEAD^{tree}"), files(root)) == first


@given(*[st.lists(st.sampled_from("aabbcdefgh"), max_size=30)] * 2)
def test_a_diff_turns_the_old_lines_into_the_new(old, new):
    patched, position = [], 0
    for line in unified(old, new):
        if header := re.match(r"@@ -(\d+)(,0)?", line):
            start = int(header[1]) - (not header[2])
            patched, position = patched + old[position:start], start
            continue
        if line[0] != "+":
            assert old[position] == line[1:]
            position += 1
        if line[0] != "-":
            patched.append(line[1:])
    assert patched + old[position:] == new
