"""A three-way merge keeps what neither side touched, or else reports a conflict."""

import pytest

from wiki_kb.formats.merge import Conflicts, MergeConflictError, Strategy, merge_file
from wiki_kb.formats.merge.links import relinked_alike
from wiki_kb.formats.merge.page import under_names_of


def merged(base, target, current, strategy=Strategy.REFUSE):
    return merge_file("a.md", base.encode(), target.encode(), current.encode(), Conflicts(strategy)).decode()


@pytest.mark.parametrize(
    ("current", "expected"),
    [
        ("status: b\n\n# About x\nx: 1\n", "status: a\n\n# About x\nx: 1\n"),
        ("status: b # Why\nx: 1\n", "status: a\nx: 1\n# Why\n"),
        ("status: b\n📅: 1\nDana's role: 2\n", "status: a\n📅: 1\nDana's role: 2\n"),
        ('status: b\nx: ["a #b", c]\n', 'status: a\nx: ["a #b", c]\n'),
    ],
)
def test_taking_back_a_value_keeps_what_was_typed_around_it_since(current, expected):
    versions = ("status: b\n", "status: a\n", current)
    assert merged(*(f"---\n{block}---\nText\n" for block in versions)) == f"---\n{expected}---\nText\n"


@pytest.mark.parametrize(("added", "block"), [("", ""), ("x: 1\n", "---\nx: 1\n---\n")])
def test_taking_back_a_first_key_leaves_no_empty_frontmatter(added, block):
    assert merged("---\na: 1\n---\nOne.\n", "One.\n", f"---\na: 1\n{added}---\nTwo.\n") == f"{block}Two.\n"


def test_a_comment_that_was_deleted_since_stays_deleted():
    versions = ("status: b\n# Old\n", "status: a\n# Old\n", "status: b\n")
    assert merged(*(f"---\n{block}---\n" for block in versions)) == "---\nstatus: a\n---\n"


@pytest.mark.parametrize("base", ['+++\nid = "a"\nsizes = [1]\n+++\n', ""])
def test_toml_values_keep_their_types(base):
    block = '+++\nid = "12"\nsizes = [1, 2]\n+++\n'
    assert merged(f"{base}One.\n", f"{block}One.\n", f"{base}Two.\n") == f"{block}Two.\n"


@pytest.mark.parametrize(
    "target", ['+++\nid = "a"\n+++\nThree.\n', '+++\nid = "a"\n[extra]\nx = 1\n+++\nOne.\n'], ids=["text", "table"]
)
def test_what_toml_frontmatter_cannot_take_is_a_conflict_of_the_whole_file(target):
    with pytest.raises(MergeConflictError, match="TOML"):
        merged('+++\nid = "a"\n+++\nOne.\n', target, '+++\nid = "a"\n+++\nTwo.\n', Strategy.KEEP_BOTH)


def test_a_paragraph_keeps_its_ideographic_indent():
    versions = (f"前言\n\u3000\u3000{text}\n" for text in ("一。二。三。", "甲。二。三。", "一。二。丙。"))
    assert merged(*versions) == "前言\n\u3000\u3000甲。二。丙。\n"


def test_an_empty_bullet_stays_and_keeps_its_children():
    items = "- a\n-\n\t- child\n- b\n"
    assert merged(f"{items}- new\n", items, f"- first\n{items}- new\n-\n") == f"- first\n{items}-\n"


def test_a_logseq_page_that_takes_another_name_keeps_its_aliases():
    renamed = under_names_of(b"alias:: Oven\n\n- Hot\n", "pages/Kiln.md", b"- Hot\n", "pages/Furnace.md")
    assert renamed == b"alias:: Oven, Kiln\nformer_paths:: pages/Kiln.md\n\n- Hot\n"


def test_a_merge_above_the_first_heading_adds_no_blank_line():
    assert merged("Old.\n## A\nOne.\n", "New.\n## A\nOne.\n", "Old.\n## A\nTwo.\n") == "New.\n## A\nTwo.\n"


def test_a_toml_array_comes_back_as_it_was_typed():
    typed = "+++\ntags = [\n  'a', # Why\n  'b'\n]\n+++\n"
    flat = '+++\ntags = ["c"]\n+++\n'
    assert merged(f"{flat}One.\n", f"{typed}One.\n", f"{flat}Two.\n") == f"{typed}Two.\n"


@pytest.mark.parametrize("new", ["[![a](j.png)](b.md)", "[![a](i.png)](c.md)", "[![a](j.png)](c.md)"])
def test_an_image_and_the_link_around_it_are_each_relinked_alike(new):
    old = "[![a](i.png)](b.md)"
    assert (
        relinked_alike(f"See {old}.\n".encode(), f"{old}\n".encode(), f"{new}\n".encode()) == f"See {new}.\n".encode()
    )


@pytest.mark.parametrize("indent", ["", "  "])
def test_many_siblings_come_and_go_in_their_order(indent):
    def tree(numbers, more=""):
        return ("- Group\n" + "".join(f"{indent}- {number}\n" for number in numbers) + more).encode()

    old, new = [*range(0, 100, 2), 200], [*range(1, 50), 200]
    assert merge_file("tree.md", tree(old), tree(new), tree(old, "- Later\n")) == tree(new, "- Later\n")
