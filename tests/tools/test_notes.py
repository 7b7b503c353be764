"""Notes at any path, and their properties."""

from datetime import date

import pytest
from support import FACTS, SUMMARY, assert_cache_is_fresh, files, git, put, subjects, unchanged

from wiki_kb import ConflictError, DamagedFileError, InvalidInputError, NotFoundError, ReadOnlyError
from wiki_kb.formats.page import Page

TALK = "---\ntype: talk\nstatus: Planned\nupdated: 2020-01-01\n---\nOn [[Kiln]]  \n## Notes\nno final line break"


def text_of(wiki, path):
    return (wiki.root / path).read_bytes().decode()


def replace(wiki, path, change):
    read = wiki.wiki_get(page_id=path, section="raw_file")
    return wiki.wiki_write(path=path, content=change(read["content"]), expected_hash=read["content_hash"])


def test_a_note_is_written_verbatim_and_replaced_only_with_its_hash(wiki, root):
    written = wiki.wiki_write(path="./kb\\topics/Talk v1.2", content=TALK)
    path = "kb/topics/Talk v1.2.md"
    assert (written["page_path"], written["created"], files(root)) == (path, True, {path: TALK.encode()})
    assert subjects(root)[0].endswith(f"write: {path}") and wiki.found("final") == [path]
    with unchanged(root):
        assert not wiki.wiki_write(path=path, content=TALK)["created"]
        with pytest.raises(ConflictError, match="expected_hash"):
            wiki.wiki_write(path=path, content="New")
        with pytest.raises(ConflictError, match="no final line break"):
            wiki.wiki_write(path=path, content="New", expected_hash="0")
        with pytest.raises(ConflictError, match="moved or deleted"):
            wiki.wiki_write(path="gone.md", content="New", expected_hash="0")
    replace(wiki, path, lambda text: text + "!")
    assert text_of(wiki, path) == TALK + "!"
    wiki.wiki_undo(n=2)
    assert files(root) == {}
    put(root, "Saved.md", "\ufeffOne\r\n")
    replace(wiki, "Saved.md", lambda text: text + "Two\n")
    assert text_of(wiki, "Saved.md") == "\ufeffOne\r\nTwo\r\n"


def test_a_path_that_is_no_place_for_a_note_is_refused(wiki, root):
    wiki.wiki_write(path="kb/Plan.md", content="Plan")
    (root / "link").symlink_to("kb")
    invalid = ["../a.md", "/a.md", ".obsidian/a.md", "a.txt", "registry.json", "tree.md", "kb/", "a?.md", "con.md"]
    invalid += ["kb/Plan.md/a.md", "link/a.md", "a" * 300, "kb /a.md"]
    refusals = dict.fromkeys(invalid, InvalidInputError)
    refusals |= dict.fromkeys(["kb/plan.md", "KB/a.md"], ConflictError)
    refusals |= dict.fromkeys(["raw/a.md", "People/a.md"], ReadOnlyError)
    with unchanged(root):
        for path, error in refusals.items():
            with pytest.raises(error):
                wiki.wiki_write(path=path, content="x")
    wiki.wiki_write(path="logs/a.md", content="x")
    assert "neither searched nor listed" in wiki.warnings


def test_replacing_one_of_our_pages_keeps_its_timeline_its_gate_and_its_staleness(wiki, root):
    path = wiki.create()
    wiki.wiki_append_timeline(page_id=path, event="It cracked")
    changes = {
        "only grows": lambda text: text.replace("It cracked", "It held"),
        "missing or changed": lambda text: text.replace("## Timeline", "## Past"),
        "cannot be active": lambda text: text.replace("status: draft", "status: active"),
        "Invalid status": lambda text: text.replace("status: draft", "status: done"),
        "wiki_rename": lambda text: text.replace("type: entity", "type: talk"),
    }
    with unchanged(root):
        for message, change in changes.items():
            with pytest.raises(InvalidInputError, match=message):
                replace(wiki, path, change)
        with pytest.raises(InvalidInputError, match="cannot be active"):
            wiki.wiki_write(path="b.md", content=changes["cannot be active"](text_of(wiki, path)))
    replace(wiki, path, lambda text: text.replace("summary_covers", "other"))
    assert wiki.wiki_get(page_id=path)["stale_summary"]


def test_a_property_is_spliced_and_typed_as_an_editor_would(wiki, root):
    put(root, "Task.md", '---\r\n# keep\r\nOwner: Ann # lead\r\nv: "1"\r\nog:title: A\r\nsee:\r\n  - a\r\n---\r\nText')
    sent = {"owner": "Dana: #1", "v": 2, "og:title": "B", "due": "2027-01-01", "done": True, "rank": 3, "zip": "007"}
    sent |= {"status": "Done", "type": "task", "up": "[[Plan]]", "note": "a\n---\nb: c", "with": ["x, y", "z"]}
    for name, value in sent.items():
        wiki.wiki_set_property(page_id="Task", name=name, value=value)
    wiki.wiki_set_property(page_id="Task", name="see", remove=True)
    assert text_of(wiki, "Task.md").split("\r\n") == [
        *("---", "# keep", 'Owner: "Dana: #1" # lead', 'v: "2"', "og:title: B", "due: 2027-01-01", "done: true"),
        *("rank: 3", 'zip: "007"', "status: Done", "type: task", 'up: "[[Plan]]"', 'note: "a\\n---\\nb: c"'),
        *("with:", '  - "x, y"', "  - z", "---", "Text"),
    ]
    assert [row["page_path"] for row in wiki.wiki_list(where=["due<2028-01-01", "status=done"])] == ["Task.md"]
    with unchanged(root):
        wiki.wiki_set_property(page_id="Task", name="rank", value="3")
        wiki.wiki_set_property(page_id="Task", name="absent", remove=True)
        for wrong in (
            {},
            {"value": "a", "remove": True},
            {"name": "a: b", "value": "c"},
            {"name": "kind", "value": "entry"},
        ):
            with pytest.raises(InvalidInputError):
                wiki.wiki_set_property(**{"page_id": "Task", "name": "a", **wrong})
        with pytest.raises(NotFoundError, match="wiki_set_property"):
            wiki.wiki_update(page_id="Task", section="owner", content="Bo")
    wiki.wiki_set_property(page_id="Task", name="updated", value="2020-02-02")
    assert "updated: 2020-02-02" in text_of(wiki, "Task.md")


def test_our_pages_keep_the_rules_of_type_and_status(wiki, root):
    path = wiki.create(date="2020-03-04")
    page = wiki.wiki_get(page_id=path)
    assert (page["frontmatter"]["created"], page["frontmatter"]["updated"]) == ("2020-03-04", str(date.today()))
    assert page["timeline"].startswith("- **2020-03-04**")
    wrong = [
        ("status", "done"),
        ("Status", "active"),
        ("type", "talk"),
        ("title", "x" * 201),
        ("summary_covers", "9:0"),
    ]
    with unchanged(root):
        for name, value in [*wrong, ("status", None), ("type", None), ("title", None)]:
            with pytest.raises(InvalidInputError):
                wiki.wiki_set_property(page_id=path, name=name, value=value, remove=value is None)
    wiki.wiki_set_property(page_id=path, name="aliases", values=["Oven"])
    assert wiki.wiki_set_property(page_id=path, name="type", value="concept")["page_path"] == "concepts/kiln.md"
    assert wiki.entity_resolve(name="Oven")["primary_page"] == "concepts/kiln.md"
    other = wiki.create("Wheel", content=SUMMARY, key_facts=FACTS)
    wiki.wiki_set_property(page_id=other, name="status", value="active")
    assert wiki.wiki_get(page_id=other)["frontmatter"]["status"] == "active"


def test_setting_the_title_of_our_page_renames_it(wiki, root):
    path = wiki.create("Kiln")
    put(root, "Studio.md", "It has a [[Kiln]].\n")
    before = (root / path).read_bytes()
    assert wiki.wiki_set_property(page_id=path, name="title", value="Oven")["page_path"] == "entities/oven.md"
    assert (root / "Studio.md").read_text() == "It has a [[Oven]].\n"
    assert wiki.entity_resolve(name="Kiln")["primary_page"] == "entities/oven.md"
    wiki.wiki_undo()
    assert ((root / path).read_bytes(), (root / "Studio.md").read_text()) == (before, "It has a [[Kiln]].\n")


def test_logseqs_properties_are_set_in_its_own_style(open_wiki, root):
    put(root, "logseq/config.edn", "{}")
    put(root, "pages/Pond.md", "type:: [[Place]]\ntags:: [[water]]\nalias:: Pool\n\n- Deep\n  depth:: 2\n")
    put(root, "pages/Bare.md", "Text\n")
    wiki = open_wiki()
    wiki.wiki_set_property(page_id="Pond", name="depth", value=3)
    wiki.wiki_set_property(page_id="Pond", name="fish", values=["Carp", "Koi"])
    wiki.wiki_set_property(page_id="Pond", name="type", remove=True)
    wiki.wiki_update(page_id="Pond", section="tags", content="garden", mode="append")
    wiki.wiki_update(page_id="Pond", section="aliases", content="Tarn", mode="append")
    head = "tags:: [[water]], [[garden]]\nalias:: Pool, Tarn\ndepth:: 3\nfish:: [[Carp]], [[Koi]]\n"
    assert text_of(wiki, "pages/Pond.md") == f"{head}\n- Deep\n  depth:: 2\n"
    wiki.wiki_update(page_id="Pond", section="body", content="- Shallow")
    wiki.wiki_rename(page_id="Pond", path="old/")
    assert text_of(wiki, "old/Pond.md") == f"{head}former_paths:: pages/Pond.md\n\n- Shallow\n"
    assert wiki.wiki_get(page_id="pages/Pond.md")["page_path"] == "old/Pond.md"
    wiki.wiki_set_property(page_id="Bare", name="status", value="done")
    assert text_of(wiki, "pages/Bare.md") == "status:: done\n\nText\n"
    assert [row["page_path"] for row in wiki.wiki_list(status="done")] == ["pages/Bare.md"]
    for name, value in [("due date", "x"), ("a", "x\nb:: c")]:
        with unchanged(root), pytest.raises(InvalidInputError, match="Logseq"):
            wiki.wiki_set_property(page_id="Bare", name=name, value=value)


def test_toml_is_edited_in_toml_and_json_is_only_read(wiki, root):
    toml = '+++\ntitle = "Pond # 1" # why\ntags = [\n  "a",\n]\ndate = 2020-01-02\n\n[extra]\ndraft = true\n+++\nText\n'
    put(root, "a.md", toml)
    put(root, "b.md", '{\n  "title": "Shed"\n}\nText\n')
    wiki.wiki_update(page_id="Pond # 1", section="tags", content="b", mode="append")
    tagging = wiki.commit
    wiki.wiki_set_property(page_id="a", name="title", value='The "Pond"')
    wiki.wiki_set_property(page_id="a", name="draft", value=False)
    wiki.wiki_set_property(page_id="a", name="date", remove=True)
    tags = 'tags = [\n  "a",\n  "b",\n]\n'
    edited = f'+++\ntitle = "The \\"Pond\\"" # why\n{tags}draft = false\n\n[extra]\ndraft = true\n+++\nText\n'
    assert text_of(wiki, "a.md") == edited
    wiki.wiki_undo(commit=tagging)
    assert text_of(wiki, "a.md") == edited.replace('  "b",\n', "")
    with unchanged(root), pytest.raises(DamagedFileError, match="JSON"):
        wiki.wiki_update(page_id="Shed", section="tags", content="b")


def test_a_field_of_an_entry_is_set_and_the_entry_is_filed_by_it(wiki, root):
    wiki.knowledge_write(
        category="pitfalls", content="## tool\nkiln\n## severity\nlow\n## source\nIt cracked\n## fix\nWait"
    )
    (path,) = files(root)
    wiki.wiki_set_property(page_id=path, name="Fix", value="Cool it\n## slowly")
    wiki.wiki_set_property(page_id=path, name="owner", value="Dana")
    moved = wiki.wiki_set_property(page_id=path, name="severity", value="high")["page_path"]
    assert moved == path.replace("/low/", "/high/")
    wiki.wiki_set_property(page_id=path, name="source", remove=True)
    body = "## tool\nkiln\n## severity\nhigh\n## fix\nCool it\n### slowly\n\n## owner\nDana"
    assert Page(text_of(wiki, moved)).body == body


def test_a_note_moves_to_a_path_with_its_links(wiki, root):
    put(root, "inbox/Idea.md", "See [b](../b.md)\n")
    put(root, "b.md", "[[Idea]] [i](inbox/Idea.md)\n")
    first = files(root)
    assert wiki.wiki_rename(page_id="Idea", path="kb/topics/Plan.md")["title"] == "Plan"
    assert text_of(wiki, "b.md") == "[[Plan]] [i](kb/topics/Plan.md)\n"
    assert text_of(wiki, "kb/topics/Plan.md").endswith("See [b](../../b.md)\n")
    assert wiki.wiki_rename(page_id="inbox/Idea.md", path="kb")["page_path"] == "kb/Plan.md"
    with unchanged(root):
        for error, arguments in [(ConflictError, {"path": "b.md"}), (ReadOnlyError, {"path": "raw/"})]:
            with pytest.raises(error):
                wiki.wiki_rename(page_id="Plan", **arguments)
        with pytest.raises(InvalidInputError, match="`path`"):
            wiki.wiki_rename(page_id="Plan", new_name="kb/Other")
        with pytest.raises(InvalidInputError, match="wiki_write"):
            wiki.create("kb/Other")
    wiki.wiki_undo(n=2)
    assert files(root) == first


def test_the_tools_see_earlier_calls_of_a_batch(wiki, root):
    calls = [
        ("wiki_write", {"path": "new/A.md", "content": "One\n"}),
        ("wiki_write", {"path": "B.md", "content": "[[new/A]]\n"}),
        ("wiki_set_property", {"page_id": "A", "name": "owner", "value": "Dana"}),
        ("wiki_rename", {"page_id": "B", "path": "new"}),
        ("wiki_rename", {"page_id": "A", "path": "C.md"}),
    ]
    before = int(git(root, "rev-list", "--count", "HEAD"))
    wiki.wiki_batch(calls=[{"tool": tool, "arguments": arguments} for tool, arguments in calls])
    assert (set(files(root)), len(subjects(root))) == ({"C.md", "new/B.md"}, before + 1)
    assert "owner: Dana" in text_of(wiki, "C.md") and "[[C]]" in text_of(wiki, "new/B.md")
    assert_cache_is_fresh(root)
    with unchanged(root), pytest.raises(ConflictError):
        wiki.wiki_batch(calls=[{"tool": "wiki_write", "arguments": {"path": p, "content": p}} for p in ("d", "D")])
