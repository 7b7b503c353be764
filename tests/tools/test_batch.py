import json

import pytest
from support import FACTS, SUMMARY, files, subjects, unchanged

from wiki_kb import ConflictError, InvalidInputError, NotFoundError, ReadOnlyError
from wiki_kb.catalog import TOOLS, offered
from wiki_kb.formats.page import Page


def call(tool, **arguments):
    return {"tool": tool, "arguments": arguments}


def create(name, **more):
    return call("wiki_create", name=name, type="entity", description=f"About {name}", **more)


def test_each_call_sees_those_before_it_and_one_undo_takes_all_back(wiki, root):
    wiki.create("Studio")
    before, commits = files(root), len(subjects(root))
    facet = {"knowledge_type": "aspect", "entities": ["Gas Kiln"], "content": "Slow", "parent_ref": "/Firing"}
    results = wiki.wiki_batch(
        calls=[
            call("wiki_search", query="studio"),
            create("Kiln", content=SUMMARY, key_facts=FACTS),
            call("wiki_append_timeline", page_id="Kiln", event="Relined", source="log", summary_holds=True),
            call("wiki_review", page_id="Kiln"),
            call("wiki_update", page_id="Studio", section="summary", content="Home of the [[Kiln]]."),
            call("wiki_rename", page_id="Kiln", new_name="Gas Kiln"),
            call("kms_create_index", parent_ref="/", title="Firing"),
            call("kms_create_knowledge", title="Gas Kiln · Cooling", **facet),
            call("wiki_get", page_id="Studio", section="summary"),
            call("entity_resolve", name="Kiln"),
            call("entity_list"),
            call("kms_get_entity", name="Gas Kiln"),
            call("kms_get_knowledge", title="Gas Kiln · Cooling"),
        ]
    )
    *_, studio, kiln, entities, entity, cooling = (each["result"] for each in results)
    assert results[3] == {"tool": "wiki_review", "result": {**results[3]["result"], "passed": True}}
    assert (studio["content"], cooling["content"]) == ("Home of the [[Gas Kiln]].", "Slow")
    assert (kiln["primary_page"], entity["id"], len(entities)) == ("entities/gas-kiln.md", kiln["id"], 2)
    assert len(subjects(root)) == commits + 1
    assert subjects(root)[0].startswith("[wiki-brain] batch: 13 call(s): entities/")
    wiki.wiki_undo()
    assert files(root) == before


@pytest.mark.parametrize(
    ("second", "error", "says"),
    [
        (call("wiki_append_timeline", page_id="Glaze", event="Ran"), NotFoundError, "Page not found"),
        (call("wiki_update", page="Kiln"), InvalidInputError, "no argument 'page'"),
        (call("wiki_creat"), NotFoundError, "wiki_create"),
        (call("wiki_create", name="Ana", type="person", description="x"), ReadOnlyError, "people/"),
        (call("wiki_undo"), InvalidInputError, "by itself"),
        (call("wiki_batch", calls=[]), InvalidInputError, "by itself"),
        (call("wiki_search", query="kiln"), InvalidInputError, "would not see the writes"),
    ],
)
def test_a_call_that_fails_is_named_and_nothing_is_written(wiki, root, second, error, says):
    with unchanged(root), pytest.raises(error, match=f"Call 2 of 2 .*nothing was written.*{says}"):
        wiki.wiki_batch(calls=[create("Kiln"), second])
    assert wiki.entity_list() == []


def test_a_batch_reaches_no_tool_outside_the_callers_profile(wiki, root):
    calls = [create("Kiln"), call("wiki_delete", page_id="Kiln")]
    with unchanged(root), pytest.raises(NotFoundError, match="not among the tools"):
        TOOLS["wiki_batch"].call(wiki.wiki._store, offered("core").caller("agent"), {"calls": calls})
    assert "wiki_batch" not in offered(may_write=False).tools


def test_a_long_batch_says_that_all_was_done(wiki, root):
    page = wiki.create()
    calls = [call("wiki_append_timeline", page_id=page, event=f"Firing {n} " + "x" * 400) for n in range(60)]
    assert len(wiki.wiki_batch(calls=calls)) < 60
    assert "All 60 calls were made" in wiki.warnings
    assert len(Page((root / page).read_text()).entries) == 61


def test_objects_may_be_sent_as_json_and_a_read_keeps_its_cursor(wiki, root):
    note = {"path": "a.md", "content": "x"}
    wiki.wiki_batch(calls=[{"tool": "wiki_write", "arguments": json.dumps(note)}])
    wiki.wiki_batch(calls=json.dumps(call("wiki_write", path="b.md", content="y")))
    (listed,) = wiki.wiki_batch(calls=call("wiki_list", limit=1))
    assert (listed["result"][0]["page_path"], listed["next_cursor"]) == ("a.md", "1")
    with pytest.raises(InvalidInputError, match="not valid JSON"):
        wiki.wiki_batch(calls="[{oops")


@pytest.mark.parametrize("order", [1, -1])
def test_undo_does_not_take_an_edit_for_a_rewritten_link(wiki, root, order):
    wiki.create("Kiln")
    wiki.wiki_write(path="Note.md", content="See [[Kiln]] and [[Clay]].\n")
    written = wiki.reply["commit"]
    calls = [
        call("wiki_update", page_id="Note", section="body", old_text="[[Clay]]", content="[[Glaze]]"),
        call("wiki_rename", page_id="Kiln", new_name="Oven"),
    ]
    wiki.wiki_batch(calls=calls[::order])
    with unchanged(root), pytest.raises(ConflictError):
        wiki.wiki_undo(commit=written)


def test_undo_looks_past_a_batch_that_only_rewrote_a_link(wiki, root):
    wiki.create("Kiln")
    wiki.wiki_write(path="Note.md", content="See [[Kiln]].\n")
    written = wiki.reply["commit"]
    wiki.wiki_batch(calls=[call("wiki_rename", page_id="Kiln", new_name="Oven"), create("Clay")])
    wiki.wiki_undo(commit=written)
    assert not (root / "Note.md").exists()
