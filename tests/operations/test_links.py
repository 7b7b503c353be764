import pytest
from support import git, put, subjects, unchanged

from wiki_kb import ConflictError
from wiki_kb.formats.page import Page


@pytest.mark.parametrize(
    ("text", "targets"),
    [
        ("[[a]] [[b|label]] [[c#Heat]] [[d#^block]] ![[e]] | [[f\\|label]] | [[C#]]", [*"abcdef", "C#"]),
        (
            '[x](a.md) [x](b%20c.md#top "title") [x](<d e.md>) [x](f(1).md)\n\n[ref]: g.md',
            ["a.md", "b c.md", "d e.md", "f(1).md", "g.md"],
        ),
        ("[[C# basics]] [[Why F# works#Types]] [[Kiln# Heat]]", ["C# basics", "Why F# works", "Kiln"]),
        ("[[a|x [y] z]] [[b|x [y]]] [[c|x [[d]]", ["a", "b", "d"]),
        (
            '  [r]: a.png\n[note]: words\n<img alt="x" src="b%20c.png"> <img src="//x.invalid/d.png">',
            ["a.png", "b c.png"],
        ),
        ("[x](https://example.invalid/a.md) [x](mailto:a) [x](#top) [[#top]] [[]] \\[[a]]", []),
        ("`[[a]]` ``x ` [[b]]`` [[c]] ` [[d]]\n\n[[e]] `", ["c", "d", "e"]),
        ("`C:\\` [[a]] `b` \\` [[c]] \\\\`[[d]]` \\``[[e]]`", ["a", "c"]),
        (
            "```\n[[a]]\n```\n[[b]]\n\n    [[c]]\n\n"
            "- item\n    - [[d]]\n    ~~~\n    [[e]]\n    ~~~\n> ```\n> [[f]]\n> ```",
            ["b", "d"],
        ),
        ('---\nup: "[[a]]"\n---\n## TreeSummary\n\t- [[b]]', ["a", "b"]),
    ],
)
def test_what_is_a_link(text, targets):
    assert [link.target for link in Page(text).links] == targets


def test_typed_relations_and_backlinks_to_a_depth(wiki, root):
    wiki.create("Kiln")
    wiki.wiki_update(page_id="kiln", section="relations", content="| uses | [[Gas|fuel]] | see [[Nowhere]] |")
    put(root, "Gas.md", "## 关系\n- part-of: [[Grid]]")
    put(root, "Grid.md", "")
    put(root, "notes/Diary.md", "[fired](../entities/kiln.md)")

    def edges(**arguments):
        return [(e["from"], e["relation"], e["to"], e["depth"]) for e in wiki.wiki_links(page_id="kiln", **arguments)]

    uses = ("entities/kiln.md", "uses", "Gas.md", 1)
    assert edges() == [uses, ("entities/kiln.md", "", None, 1), ("notes/Diary.md", "", "entities/kiln.md", 1)]
    assert edges(depth=2)[3:] == [("Gas.md", "part-of", "Grid.md", 2)]
    assert edges(depth=3, relation="Uses") == [uses]


def test_a_bare_link_finds_a_page_in_another_folder(wiki, root):
    put(root, "recipes/Soup.md", "[[Stock Pot]]")
    put(root, "gear/Stock Pot.md", "")
    assert [(e["from"], e["direction"]) for e in wiki.wiki_links(page_id="Stock Pot")] == [("recipes/Soup.md", "in")]


def test_rename_rewrites_every_form_of_link_in_one_commit(open_wiki, root):
    links = (
        "[[in/{0}]] [[{0}|oven]] [[{0}#Heat]] ![[{0}]] | [[{0}\\|o]] | [k](in/{1}.md) [k](<./in/{0}.md#a>) `[[Kiln]]`"
    )
    timeline = "\r\n\r\n---\r\n\r\n## Timeline\r\n\r\n- **2026-01-01** | [[Kiln]] and [[in/Kiln]]\r\n"
    put(root, "in/Kiln.md", "# Kiln\n\nSee [[Kiln#Heat]].\n")
    page = put(root, "Page.md", links.format("Kiln", "Kiln") + timeline)
    person = put(root, "people/Owner.md", "[k](../in/Kiln.md)")
    wiki = open_wiki()
    assert wiki.wiki_rename(page_id="Kiln", new_name="Gas Oven")["rewritten"] == ["Page.md"]
    assert page.read_bytes().decode() == links.format("Gas Oven", "Gas%20Oven") + timeline
    assert person.read_text() == "[k](../in/Kiln.md)"
    assert len(subjects(root)) == 2 and git(root, "status", "--porcelain") == ""
    for old in ("Kiln", "in/Kiln.md"):
        assert wiki.wiki_get(page_id=old)["raw_body"] == "# Gas Oven\n\nSee [[Gas Oven#Heat]]."
    assert {edge["from"] for edge in wiki.wiki_links(page_id="Gas Oven")} == {"Page.md", "people/Owner.md"}
    assert all(edge["to"] == "in/Gas Oven.md" for edge in wiki.wiki_links(page_id="Page"))


def test_rename_keeps_each_links_manner_and_the_entity(wiki):
    wiki.create("Gas Kiln", aliases=["Big One"])
    wiki.create("Studio", content="[[gas-kiln]] [[Gas Kiln]] [[Big One]] [k](gas-kiln.md)")
    entity = wiki.entity_resolve(name="Gas Kiln")["id"]
    wiki.wiki_rename(page_id=entity, new_name="Wood Kiln", type="concept")
    summary = wiki.wiki_get(page_id="studio")["executive_summary"]
    assert summary == "[[wood-kiln]] [[Wood Kiln]] [[Big One]] [k](../concepts/wood-kiln.md)"
    renamed = wiki.entity_resolve(name="gas kiln")
    assert [renamed[key] for key in ("id", "canonical_name", "type", "primary_page")] == [
        entity,
        "Wood Kiln",
        "concept",
        "concepts/wood-kiln.md",
    ]
    wiki.wiki_rename(page_id=entity, new_name="Gas Kiln", type="entity")
    values = wiki.wiki_get(page_id="entities/gas-kiln.md")["frontmatter"]
    assert (values["aliases"], values["former_paths"]) == (["Big One", "Wood Kiln"], ["concepts/wood-kiln.md"])


def test_a_moved_pages_own_links_still_lead_where_they_did(wiki, root):
    put(root, "a/b/Note.md", "[s](Sibling.md) ![p](pic.png) [[Sibling]] [[Far]]")
    for path in ("a/b/Sibling.md", "a/b/pic.png", "c/Sibling.md", "c/Far.md"):
        put(root, path, "")
    wiki.wiki_rename(page_id="Note", type="concept")
    body = wiki.wiki_get(page_id="concepts/note.md")["raw_body"]
    assert body == "[s](../a/b/Sibling.md) ![p](../a/b/pic.png) [[a/b/Sibling]] [[Far]]"


def test_rename_refuses_a_name_that_is_taken(wiki, root):
    wiki.create("Kiln")
    wiki.create("Oven", "concept")
    wiki.entity_register(name="Stove", type="entity")
    for name in ("oven", "Stove"):
        with unchanged(root), pytest.raises(ConflictError):
            wiki.wiki_rename(page_id="kiln", new_name=name)


def test_delete_names_the_links_that_dangle(wiki):
    wiki.create("Kiln", aliases=["Oven"])
    wiki.create("Studio", content="[[Oven]]")
    assert wiki.wiki_delete(page_id="kiln")["dangling_links"] == [{"page_path": "entities/studio.md", "target": "Oven"}]
    assert wiki.entity_resolve(name="Kiln") is None
    wiki.wiki_undo()
    assert wiki.wiki_links(page_id="studio")[0]["to"] == "entities/kiln.md"


def test_a_rename_rewrites_wrapped_labels_angled_definitions_and_relative_embeds(wiki, root):
    put(root, "in/pic.png", "x")
    put(root, "in/Kiln.md", "![[./pic.png]]\n")
    note = put(root, "Note.md", "[the\nkiln](in/Kiln.md)\n\n[k]: <in/Kiln.md>\n")
    wiki.wiki_rename(page_id="Kiln", type="entity")
    assert note.read_text() == "[the\nkiln](entities/kiln.md)\n\n[k]: <entities/kiln.md>\n"
    assert "![[../in/pic.png]]" in (root / "entities/kiln.md").read_text()


def test_a_path_in_a_timeline_follows_its_page_rather_than_a_namesake(wiki, root):
    for path in ("a/Note.md", "b/Note.md"):
        put(root, path, "Text")
    put(root, "a/Log.md", "Log\n\n---\n\n## Timeline\n\n- **2026-01-01** | [n](Note.md)\n")
    wiki.wiki_rename(page_id="a/Note", new_name="Other")
    assert [link["to"] for link in wiki.wiki_links(page_id="Log")] == ["a/Other.md"]


def test_a_timeline_link_stays_with_its_renamed_neighbour(wiki, root):
    for path in ("a/Note.md", "b/Note.md"):
        put(root, path, "Text")
    put(root, "a/Diary.md", "## Timeline\n- 2026-01-01 [[Note]]")
    wiki.wiki_rename(page_id="a/Note", new_name="Memo")
    assert [edge["to"] for edge in wiki.wiki_links(page_id="Diary")] == ["a/Memo.md"]


def test_a_moved_page_keeps_its_pictures(wiki, root):
    text = '![a]({0}a.png) <img src="{0}a.png" width="9">\n\n[picture]: {0}a.png\n'
    put(root, "notes/a.png", b"picture")
    put(root, "notes/Kiln.md", text.format(""))
    moved = wiki.wiki_rename(page_id="Kiln", type="entity")["page_path"]
    assert (root / moved).read_text().endswith(text.format("../notes/"))


def test_a_relation_sent_as_a_bare_line_has_its_type(wiki):
    wiki.create("Kiln")
    wiki.wiki_update(page_id="Kiln", section="relations", mode="append", content="part-of [[Studio]]")
    assert wiki.wiki_links(page_id="Kiln")[0]["relation"] == "part-of"


@pytest.mark.parametrize("path", ["a[1].md", "drafts#2/Plan.md", "x#y.md"])
def test_a_wikilink_still_resolves_after_a_move_to_a_path_that_it_cannot_hold(wiki, root, path):
    put(root, "notes/Old.md", "Text.")
    put(root, "Bare.md", "[[Old]]")
    put(root, "Full.md", "[[notes/Old]]")
    wiki.wiki_rename(page_id="Old", path=path)
    assert "A wikilink cannot hold" in wiki.warnings
    assert [link["to"] for page in ("Bare", "Full") for link in wiki.wiki_links(page_id=page)] == [path, path]


@pytest.mark.parametrize(
    ("heading", "renamed"),
    [
        ("Gas\nkiln\n===", "Oven\n==="),
        ("# Gas  kiln #", "# Oven #"),
        ("# Gas\u3000kiln", "# Oven"),
        ("# Gas\u00a0kiln", "# Oven"),
    ],
)
def test_a_rename_replaces_a_title_however_its_heading_is_spaced(wiki, root, heading, renamed):
    put(root, "note.md", f"{heading}\n\nText.\n")
    path = wiki.wiki_rename(page_id="note.md", new_name="Oven")["page_path"]
    assert (root / path).read_text(encoding="utf-8").endswith(f"---\n{renamed}\n\nText.\n")
