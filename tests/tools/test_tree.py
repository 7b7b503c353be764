import pytest
from hypothesis import given, settings
from strategies import hostile
from support import files, put, unchanged

from wiki_kb import AmbiguousError, ConflictError, DamagedFileError, InvalidInputError, NotFoundError
from wiki_kb.formats.encoding import unix_newlines
from wiki_kb.formats.names import one_line
from wiki_kb.formats.tree import Tree, group_text
from wiki_kb.operations.tree_paths import node_at

TYPES = "Python · Type system"


@pytest.fixture
def tree(wiki, root):
    """Python, one facet about it, and three groups. Calling it gives the text of tree.md."""
    wiki.kms_create_entity(names=[{"lang": "EN", "full": "Python", "abbr": "py"}], definition="A language")
    wiki.kms_create_knowledge(title=TYPES, knowledge_type="Aspect", entities=["py"], content="[[Python]] is dynamic.")
    for parent, title in (("/", "Languages"), ("Languages", "Python"), ("Root", "Tools")):
        wiki.kms_create_index(parent_ref=parent, title=title)
    wiki.kms_create_index(parent_ref="/Languages/Python", title=TYPES, target_type="knowledge", target_ref=TYPES)
    return (root / "tree.md").read_text


def outline(wiki):
    return list(Tree((wiki.root / "tree.md").read_text()).root.paths())[1:]


def test_the_tree_is_a_plain_list(tree):
    assert tree() == f"- Languages\n  - Python\n    - [[facets/python-type-system|{TYPES}]]\n- Tools\n"


def test_looking_around(wiki, tree):
    here = wiki.kms_navigate(target="Languages")["current_path"]
    assert wiki.kms_navigate(target="python", current_path=here) == {
        "location": f"Root\n  Languages\n    **Python**\n      {TYPES} [knowledge]",
        "current_path": "/Languages/Python",
    }
    assert wiki.kms_local(path="../Languages", current_path="/Tools") == {
        "path_resolved": ["Languages"],
        "node": {"id": "/Languages", "title": "Languages", "type": "group"},
        "sibling_count": 2,
        "children": [{"id": "/Languages/Python", "title": "Python", "type": "group", "position": 0}],
        "subtree": {
            "total_nodes": 3,
            "knowledge_count": 1,
            "group_count": 2,
            "max_depth": 2,
            "knowledge_titles": [TYPES],
            "truncated": False,
        },
    }
    (listed,) = wiki.kms_subtree_knowledge(path="/")["knowledges"]
    assert listed["primary_entity_hint"] == "entity:" + wiki.kms_get_entity(name="Python")["id"]
    assert wiki.kms_search_subtree(path="/Languages", keyword="TYPE")["matches"] == [listed]
    assert wiki.kms_search_subtree(path="/Tools", keyword="type")["count"] == 0
    assert wiki.kms_local(path=listed["path"])["node"]["type"] == "knowledge"


def test_there_is_one_of_each(wiki, tree):
    assert wiki.entity_resolve(name="py")["id"] == wiki.kms_get_entity(name="Python")["id"]
    kiln = wiki.wiki_create(name="Kiln", type="entity", description="An oven")["entity_id"]
    assert wiki.kms_search_entity(keyword="ki") == [{"id": kiln, "name": "Kiln", "definition": "An oven"}]
    assert wiki.wiki_links(page_id=TYPES)[0]["entity"] == wiki.entity_resolve(name="Python")["id"]
    assert [(hit["title"], hit["kind"]) for hit in wiki.wiki_search(query="dynamic")] == [(TYPES, "facet")]
    entry = wiki.knowledge_write(category="facts", content="## title\nCone six")
    wiki.kms_link_orphans(parent_ref="Tools", knowledge_titles=["Kiln", entry])
    assert [each["knowledge_type"] for each in wiki.kms_subtree_knowledge(path="/Tools")["knowledges"]] == [
        "page",
        "entry",
    ]
    wiki.wiki_rename(page_id="Kiln", new_name="Oven")
    assert "  - [[entities/oven|Oven]]\n" in tree()
    wiki.wiki_delete(page_id="Oven")
    assert "Oven" not in tree() and [page["id"] for page in wiki.wiki_list()] == []


def test_knowledge_is_read_updated_renamed_and_deleted(wiki, tree):
    wiki.kms_create_entity(names='[{"full": "类型"}]', definition="x")
    wiki.create("Notes", content=f"See [[{TYPES}]].")
    wiki.kms_update_knowledge(title_ref=TYPES, content="Gradual.", entities='["Python", "类型"]')
    assert wiki.kms_rename_knowledge(current_title=TYPES, new_title="Python · Typing")["old_title"] == TYPES
    read = wiki.kms_get_knowledge(title=TYPES)
    assert [read[key] for key in ("title", "knowledge_type", "entities", "content")] == [
        "Python · Typing",
        "aspect",
        ["Python", "类型"],
        "Gradual.",
    ]
    assert wiki.kms_get_entity_knowledge(entity_name="类型")["knowledges"][0]["content"] == "Gradual."
    assert "[[facets/python-typing|Python · Typing]]" in tree()
    assert wiki.kms_delete_knowledge(title="Python · Typing")["dangling_links"][0]["target"] == "Python · Typing"
    assert tree() == "- Languages\n  - Python\n- Tools\n"


def test_names_in_any_language_come_and_go(wiki, tree):
    added = wiki.kms_add_nomenclature(entity_id="Python", lang="pt_BR", full="Pitão", abbr="pt")["names"][1]
    assert (added["lang"], wiki.entity_resolve(name="pitão")["match"]) == ("pt-br", "exact")
    changed = wiki.kms_update_nomenclature(entity_id="pt", nomenclature_id=added["id"], lang="zh", full="蟒蛇")
    assert changed["names"][1] == {"id": added["id"], "lang": "zh", "full": "蟒蛇", "abbr": ""}
    wiki.kms_delete_nomenclature(entity_id="蟒蛇", nomenclature_id=added["id"])
    assert wiki.entity_list()[0]["aliases"] == ["python", "py"]
    renamed = wiki.kms_update_entity(name_ref="py", names=[{"lang": "en", "full": "CPython"}], definition="New")
    assert (renamed["name"], renamed["definition"]) == ("CPython", "New")
    # A facet links to [[Python]], so that name stays; nothing uses "py".
    assert wiki.entity_list()[0]["aliases"] == ["python", "cpython"]
    assert wiki.kms_create_entity(names=["Python"], definition="Other")["existed"] and not wiki.commit


def test_merged_entities_keep_their_knowledge(wiki, tree):
    kept = wiki.entity_register(name="Python language", type="entity")["id"]
    assert [entity["id"] for entity in wiki.kms_list_entities(filter="empty_definition")["entities"]] == [kept]
    wiki.entity_merge(id1="Python", id2=kept)
    assert wiki.kms_get_knowledge(title=TYPES)["entities"] == ["Python language"]
    assert wiki.kms_get_entity_knowledge(entity_name=kept)["count"] == 1
    wiki.kms_delete_knowledge(title=TYPES)
    assert wiki.kms_delete_entity(id=kept) == {"deleted": kept} and wiki.entity_list() == []


def test_moving_and_fusing(wiki, tree):
    for parent, title in (
        ("/", "Staging"),
        ("/Staging", "python"),
        ("/Staging/python", "TCP/IP"),
        ("/Staging", "Staging"),
    ):
        wiki.kms_create_index(parent_ref=parent, title=title)
    assert wiki.kms_merge_subtree(sub_root_title="/Staging", target_parent_title="Languages")["moved_children"] == 2
    wiki.kms_move_index(index_path="/Languages/Python/TCP\\/IP", new_parent_path="/Tools")
    moved = wiki.kms_move_children(
        source_path="/", remount_path="/", new_group_title="All", child_titles=["Tools", "Languages"]
    )
    assert (moved["new_group_id"], moved["group_created"]) == ("/All", True)
    wiki.kms_delete_index(title="Staging")
    assert outline(wiki) == [
        "/All",
        "/All/Tools",
        "/All/Tools/TCP\\/IP",
        "/All/Languages",
        "/All/Languages/Python",
        f"/All/Languages/Python/{TYPES}",
    ]


def test_orphans_place_themselves(wiki, tree):
    wiki.kms_create_entity(names=["Rust"], definition="x")
    for title in ("Python · Speed", "Rust · Borrowing", "Rust · Macros"):
        wiki.kms_create_knowledge(title=title, knowledge_type="aspect", entities=[title.split()[0]], content="x")
    assert [each["id"] for each in wiki.kms_link_orphans()["placements"]] == [
        "/Languages/Python/Python · Speed",
        "/Rust/Rust · Borrowing",
        "/Rust/Rust · Macros",
    ]
    assert wiki.kms_link_orphans()["count"] == 0 and not wiki.commit


def test_a_persons_tree_keeps_its_prose_and_its_manner(wiki, root):
    put(root, "Kiln.md", "")
    text = "# My tree\r\n\r\n* Craft\r\n\t* [[Kiln]] (old)\r\n\t  a note\r\n* Art\r\n"
    text += "\r\nThe end.\r\n\r\n```\r\n- code\r\n```"
    saved = put(root, "tree.md", text)
    wiki.kms_create_index(parent_ref="/", title="[[not a link]]")
    wiki.kms_move_index(index_path="/Craft", new_parent_path="/Art")
    wiki.wiki_rename(page_id="Kiln", new_name="Oven")
    expected = "* Art\r\n\t* Craft\r\n\t\t* [[Oven|Oven]] (old)\r\n\t\t  a note\r\n- \\[[not a link]]\r\n"
    assert saved.read_bytes().decode() == text[:13] + expected + text[text.index("\r\nThe end") :]
    wiki.wiki_delete(page_id="Oven")
    assert "a note" in saved.read_text()


def test_a_damaged_tree_is_never_overwritten(wiki, root, tree):
    put(root, "tree.md", b"- caf\xe9 au lait\n")
    assert wiki.kms_local()["subtree"]["total_nodes"] == 5 and "git checkout" in wiki.warnings
    with unchanged(root), pytest.raises(DamagedFileError, match=r"tree\.md"):
        wiki.kms_create_index(parent_ref="/", title="New")


@settings(max_examples=300)
@given(hostile, hostile)
def test_any_tree_is_kept_whole_and_any_title_reads_back(text, title):
    text, title = unix_newlines(text), one_line(title) or "x"
    assert Tree(text).text == text
    tree = Tree("- A\n")
    path = tree.add(tree.root.children[0], group_text(title)).path
    assert node_at(Tree(tree.text), path).title == title


def test_undo_takes_out_an_old_node_and_a_move_and_keeps_later_ones(wiki, root, tree):
    wiki.kms_create_index(parent_ref="Tools", title="Wrong")
    wrong = wiki.commit
    wiki.kms_move_children(
        source_path="/Languages", remount_path="/Tools", new_group_title="Misfiled", child_titles=["Python"]
    )
    move = wiki.commit
    wiki.kms_create_index(parent_ref="Tools", title="Right")
    wiki.kms_create_index(parent_ref="Python", title="Later")
    wiki.kms_create_index(parent_ref="Wrong", title="Inside")
    inside = wiki.commit
    with unchanged(root), pytest.raises(ConflictError, match=inside):
        wiki.wiki_undo(commit=wrong)
    for commit in (inside, wrong, move):
        wiki.wiki_undo(commit=commit)
    assert outline(wiki) == [
        "/Languages",
        "/Languages/Python",
        f"/Languages/Python/{TYPES}",
        "/Languages/Python/Later",
        "/Tools",
        "/Tools/Right",
    ]
    wiki.wiki_undo(since="1h")
    assert files(root) == {}


@pytest.mark.parametrize(
    ("tool", "arguments", "message"),
    [
        ("kms_local", {"path": "/Langauges"}, "Did you mean: /Languages"),
        ("kms_navigate", {"target": ".."}, "above the root"),
        ("kms_create_index", {"parent_ref": "Tool", "title": "x"}, "Did you mean: /Tools"),
        ("kms_create_index", {"parent_ref": "Python", "title": "x"}, "/Languages/Python, /Tools/Python"),
        ("kms_create_index", {"parent_ref": "/", "title": "tools"}, "already exists"),
        ("kms_create_index", {"parent_ref": TYPES, "title": "x"}, "is a mount"),
        (
            "kms_create_index",
            {"parent_ref": "/", "title": "x", "target_ref": "Python · Type sistem"},
            "python-type-system",
        ),
        ("kms_delete_index", {"title": "Languages"}, "still holds Python"),
        ("kms_delete_index", {"title": "/"}, "root"),
        ("kms_move_index", {"index_path": "/Languages", "new_parent_path": "/Languages/Python"}, "inside it"),
        ("kms_move_index", {"index_path": "/Tools/Python", "new_parent_path": "/Languages"}, "already exists"),
        (
            "kms_move_children",
            {"source_path": "/", "remount_path": "/Tools", "new_group_title": "x", "child_titles": ["Tools"]},
            "inside it",
        ),
        (
            "kms_move_children",
            {"source_path": "/", "remount_path": "/", "new_group_title": "x", "child_titles": ["Tools", "Nope"]},
            "no node /Nope",
        ),
        ("kms_merge_subtree", {"sub_root_title": "Tools", "target_parent_title": "Tools"}, "itself"),
        ("kms_link_orphans", {"parent_ref": "Tools", "knowledge_titles": [TYPES, "Nope"]}, "not found: Nope"),
        ("kms_create_entity", {"names": [], "definition": "x"}, "`names`"),
        ("kms_create_entity", {"names": ["A"], "definition": " "}, "must not be empty"),
        ("kms_get_entity", {"name": "Pyhton"}, "Did you mean: Python"),
        ("kms_delete_entity", {"id": "Python"}, TYPES),
        ("kms_add_nomenclature", {"entity_id": "Python", "lang": "en", "full": "python"}, "already has"),
        ("kms_add_nomenclature", {"entity_id": "Python", "lang": "Chinese!", "full": "x"}, "Invalid language"),
        ("kms_delete_nomenclature", {"entity_id": "Python", "nomenclature_id": "Python"}, "last name"),
        ("kms_delete_nomenclature", {"entity_id": "Python", "nomenclature_id": "nom_x"}, r"It has: nom_\w+ \(Python\)"),
        ("kms_create_knowledge", {"title": TYPES, "knowledge_type": "aspect", "entities": []}, "already exists"),
        ("kms_create_knowledge", {"title": "A · B", "knowledge_type": "aspect", "entities": ["Pythn"]}, "Did you mean"),
        ("kms_create_knowledge", {"title": "A · B", "knowledge_type": "fact", "entities": []}, "`knowledge_type`"),
        ("wiki_append_timeline", {"page_id": "tree.md", "event": "x"}, "not a page"),
        ("wiki_diagnostics", {"code": "index.emptyleaf"}, "Did you mean: index.empty_leaf"),
    ],
)
def test_a_bad_path_id_or_title_says_so_and_changes_nothing(wiki, root, tree, tool, arguments, message):
    wiki.kms_create_index(parent_ref="Tools", title="Python")
    with (
        unchanged(root),
        pytest.raises((AmbiguousError, ConflictError, InvalidInputError, NotFoundError), match=message),
    ):
        wiki.wiki.call(tool, **arguments)


def test_a_mount_is_read_as_any_other_link_and_keeps_its_anchor(wiki, root):
    for name in ("C", "C#", "F# notes", "Kiln"):
        put(root, f"{name}.md", "## Heat\n")
    tree = put(root, "tree.md", "- [[C#]]\n- [[Kiln#Heat|Hot]]\n")
    wiki.kms_create_index(parent_ref="/", title="a [[b]] [c]", target_ref="F# notes.md")
    wiki.wiki_rename(page_id="Kiln", new_name="Oven")
    assert [each["id"] for each in wiki.kms_subtree_knowledge(path="/")["knowledges"]] == [
        "C#.md",
        "Oven.md",
        "F# notes.md",
    ]
    assert "- [[Oven#Heat|Oven]]\n" in tree.read_text()


def test_a_facet_is_not_filed_beside_one_that_only_mentions_its_entity(wiki):
    for name in ("Dataview", "Publish"):
        wiki.kms_create_entity(names=[name], definition="A part")
    facet = {"knowledge_type": "aspect", "content": "x"}
    wiki.kms_create_knowledge(
        title="Dataview · Limits", entities=["Dataview", "Publish"], parent_ref="/Plugins/A\\/B", **facet
    )
    assert (wiki.reply["diagnostics"]["new"], wiki.warnings) == ([], "The group /Plugins is new.")
    assert wiki.kms_local(path="/Plugins")["children"][0]["title"] == "A/B"
    wiki.kms_create_knowledge(title="Publish · Video", entities=["Publish"], **facet)
    assert wiki.kms_link_orphans()["placements"][0]["id"] == "/Publish/Publish · Video"
    wiki.kms_link_orphans(parent_ref="/Plugins", knowledge_titles=["Publish · Video"])
    assert "also stays in /Publish" in wiki.warnings
    with pytest.raises(NotFoundError, match=r"Sync, Waypoint\..*kms_create_entity"):
        wiki.kms_create_knowledge(title="Sync · Plans", entities=["Sync", "Publish", "Waypoint"], **facet)


def test_children_are_found_by_title_after_every_kind_of_edit():
    tree = Tree("- A\n  - x\n- B\n")
    root, (a, b) = tree.root, tree.root.children
    assert root.children_titled("a") == [a] and not b.children_titled("x")
    twin = tree.add(root, "A", 0)
    assert root.children_titled("a") == [twin, a] and a.path == "/A[2]"
    tree.move(twin, b)
    assert (root.children_titled("a"), b.children_titled("a")) == ([a], [twin])
    tree.retype(twin, "C")
    assert (b.children_titled("a"), b.children_titled("c")) == ([], [twin])
    tree.remove(a)
    assert not root.children_titled("a") and [node.path for node in root.children_titled("X")] == ["/x"]
