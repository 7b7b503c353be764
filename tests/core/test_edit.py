"""An Edit sees its own writes, and any write can be planned without being committed."""

import gc
import weakref

import pytest
from support import assert_cache_is_fresh, files, git, put, subjects, unchanged

from wiki_kb import ConflictError, NotFoundError
from wiki_kb.catalog import TOOLS
from wiki_kb.core.call import Caller
from wiki_kb.core.running import run_plan, run_write

AGENT = Caller("agent")


def create(name, **more):
    return "wiki_create", {"name": name, "type": "entity", "description": f"About {name}", **more}


def facet(title, *entities, **more):
    return "kms_create_knowledge", {"title": title, "knowledge_type": "aspect", "entities": list(entities), **more}


def in_one_write(wiki, *calls, run=run_write):
    return run(wiki.wiki._store, AGENT, lambda edit: [TOOLS[name].within(edit, given).result for name, given in calls])


def test_a_page_can_be_created_and_then_added_to(wiki, root):
    commits = len(subjects(root))
    in_one_write(wiki, create("Kiln", aliases=["Oven"]), ("wiki_append_timeline", {"page_id": "Oven", "event": "Lit"}))
    assert "| Lit" in wiki.wiki_get(page_id="Kiln")["timeline"]
    assert len(subjects(root)) == commits + 1


def test_creating_one_name_twice_is_refused(wiki, root):
    with unchanged(root), pytest.raises(ConflictError, match="already exists"):
        in_one_write(wiki, create("Kiln"), create("kiln"))


def test_a_deleted_page_is_gone_at_once(wiki):
    wiki.create()
    with pytest.raises(NotFoundError):
        in_one_write(wiki, ("wiki_delete", {"page_id": "Kiln"}), ("wiki_get", {"page_id": "entities/kiln.md"}))


ENTRY = ("knowledge_write", {"category": "fixes", "content": "## title\nRestart the kiln\n## fix\nTurn it off"})
SEQUENCES = {
    "links follow a rename": [
        create("Kiln"),
        create("Studio", content="It has a [[Kiln]]."),
        ("wiki_rename", {"page_id": "Kiln", "new_name": "Oven"}),
        ("wiki_rename", {"page_id": "Oven", "type": "concept"}),
    ],
    "a name is free again": [create("Kiln"), ("wiki_delete", {"page_id": "Kiln"}), create("Kiln", content="New")],
    "file names do not collide": [create("Python 31"), create("Python 3.1")],
    "pages merge": [
        create("Kiln"),
        create("Oven"),
        create("Studio", content="[[Oven]]"),
        ("wiki_merge", {"page_id": "Oven", "into": "Kiln"}),
        ("wiki_append_timeline", {"page_id": "Oven", "event": "Lit"}),
    ],
    "mounts follow their facets": [
        create("Kiln"),
        facet("Kiln · Heat", "Kiln", parent_ref="/Tools"),
        facet("Kiln · Size", "Kiln"),
        ("kms_rename_knowledge", {"current_title": "Kiln · Heat", "new_title": "Kiln · Fuel"}),
        ("kms_link_orphans", {}),
        ("kms_delete_knowledge", {"title": "Kiln · Size"}),
        ("wiki_delete", {"page_id": "Kiln"}),
    ],
    "entries are numbered and merged": [ENTRY, ENTRY, ENTRY, ("knowledge_dedup", {"dry_run": False})],
}


@pytest.mark.parametrize("calls", SEQUENCES.values(), ids=SEQUENCES)
def test_calls_in_one_write_end_as_they_do_one_by_one(open_wiki, tmp_path, monkeypatch, calls):
    def notes(name, send):
        ids = iter(range(10**6))
        monkeypatch.setattr("secrets.token_hex", lambda size: f"{next(ids):06x}" if size == 3 else "1" * 2 * size)
        send(wiki := open_wiki(tmp_path / name))
        return {path: data for path, data in files(wiki.root).items() if path != "registry.json"}, wiki.entity_list()

    together = notes("together", lambda wiki: in_one_write(wiki, *calls))
    assert together == notes("apart", lambda wiki: [wiki.wiki.call(name, **given) for name, given in calls])
    assert_cache_is_fresh(tmp_path / "together")


def test_an_undo_and_a_create_share_the_registry(wiki):
    wiki.create("Clay")
    wiki.create("Kiln")
    in_one_write(wiki, create("Glaze"), ("wiki_undo", {}), create("Wheel"))
    assert [entity["canonical_name"] for entity in wiki.entity_list()] == ["Clay", "Glaze", "Wheel"]


@pytest.mark.parametrize("calls", SEQUENCES.values(), ids=SEQUENCES)
def test_a_plan_says_what_would_change_and_leaves_no_trace(wiki, root, calls):
    with unchanged(root):
        planned = in_one_write(wiki, *calls, run=run_plan)
    assert planned.commit is None and wiki.entity_list() == [] == wiki.wiki_list()
    in_one_write(wiki, *calls)
    assert set(planned.value.change.files) == set(git(root, "show", "--name-only", "--format=").splitlines())


def test_a_dry_run_sees_earlier_writes_and_keeps_none_of_its_own(wiki):
    results = in_one_write(wiki, ENTRY, ENTRY, ("knowledge_dedup", {})).value
    assert results[-1]["count"] == 1
    assert wiki.wiki_stats()["total_entries"] == 2


def test_a_dry_run_fails_where_the_write_would(wiki, root):
    put(root, "knowledge/fixes/old.md", "---\nkind: entry\ncreated: 2001-01-01\n---\n## fix\nOld\n")
    put(root, "tree.md", b"- \xff\0")
    for dry_run in (True, False):
        with pytest.raises(Exception, match=r"tree\.md is damaged"):
            wiki.knowledge_prune(dry_run=dry_run)


def test_an_edit_is_freed_without_waiting_for_the_garbage_collector(wiki):
    """It holds a copy of the registry, which is megabytes in a large store."""
    gc.disable()
    try:
        edit = run_write(wiki.wiki._store, AGENT, weakref.ref).value
        assert edit() is None
    finally:
        gc.enable()
