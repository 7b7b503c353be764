import json

import pytest
from support import FACTS, SUMMARY, git, put, subjects, unchanged

from wiki_kb import AmbiguousError, ConflictError, InvalidInputError, NotFoundError, ReadOnlyError


@pytest.mark.parametrize(
    ("given", "path", "stored"),
    [
        ("concept", "concepts/kiln.md", "concept"),
        (" Entity ", "entities/kiln.md", "entity"),
        ("tool", "entities/kiln.md", "entity"),
        ("meeting", "concepts/kiln.md", "concept"),
    ],
)
def test_create_routes_by_type_and_registers_a_draft(wiki, root, given, path, stored):
    made = wiki.wiki_create(name="Kiln", type=given, description="An oven for clay")
    assert (made["page_path"], made["type"], made["status"]) == (path, stored, "draft")
    assert wiki.commit == git(root, "rev-parse", "HEAD")
    assert subjects(root)[0] == f"[wiki-brain] create: {path}"
    assert git(root, "status", "--porcelain") == ""
    assert wiki.entity_resolve(name="kiln")["primary_page"] == path
    assert wiki.wiki_get(page_id=made["entity_id"])["executive_summary"] == "An oven for clay"


def test_one_call_makes_a_useful_page(wiki):
    wiki.create(content=SUMMARY, key_facts=FACTS, tags='["clay","glaze"]', aliases="Oven, 窑")
    page = wiki.wiki_get(page_id="窑")
    assert page["key_facts"] == "- It reaches 1,300 degrees\n- It burns gas"
    assert page["frontmatter"]["tags"] == ["clay", "glaze"]
    assert "content_hash" not in page["frontmatter"]
    assert (page["executive_summary"], page["relations"]) == (SUMMARY, "")
    assert "Page created" in page["timeline"]


@pytest.mark.parametrize(
    "page_id",
    [
        "entities/gas-kiln.md",
        "entities/gas-kiln",
        "./entities/gas-kiln.md",
        "gas-kiln",
        "gas-kiln.md",
        "GAS KILN",
        "oven",
    ],
)
def test_a_page_answers_to_each_of_its_names(wiki, page_id):
    wiki.create("Gas Kiln", aliases=["Oven"])
    assert wiki.wiki_get(page_id=page_id)["page_path"] == "entities/gas-kiln.md"


def test_a_near_name_suggests_and_never_writes(wiki, root):
    wiki.create("Gas Kiln")
    with unchanged(root), pytest.raises(NotFoundError, match=r"Did you mean: entities/gas-kiln\.md"):
        wiki.wiki_append_timeline(page_id="Gas Kilm", event="Fired")


def test_an_ambiguous_name_lists_the_candidates(wiki, root):
    put(root, "a/Note.md", "one")
    put(root, "b/Note.md", "two")
    with pytest.raises(AmbiguousError, match=r"a/Note\.md, b/Note\.md"):
        wiki.wiki_get(page_id="note")


@pytest.mark.parametrize(
    ("name", "stem"),
    [
        ("Queue vs. Log: Trade-offs", "queue-vs-log-trade-offs"),
        ("青鸟AI助手（内测版）", "青鸟ai助手内测版"),
        ("Café_au  lait 2.0", "café-au-lait-20"),
        ("窑" * 90, "窑" * 66),
        ("../../etc", "etc"),
        ("CON", "con-page"),
        ("हिन्दी", "हिन्दी"),
    ],
)
def test_file_names(wiki, name, stem):
    assert wiki.create(name) == f"entities/{stem}.md"
    assert wiki.wiki_get(page_id=name)["title"] == " ".join(name.split())


def test_names_that_share_a_file_name_both_get_a_page(wiki):
    assert wiki.create("Python 3.1") == "entities/python-31.md"
    assert wiki.create("Python 31") == "entities/python-31-2.md"
    assert "python-31-2.md" in wiki.warnings


@pytest.mark.parametrize("name", ["Gas Kiln", "gas kiln", "Gas-Kiln!", "Oven"])
def test_a_twin_is_refused_whatever_its_type(wiki, root, name):
    wiki.create("Gas Kiln", aliases=["Oven"])
    with unchanged(root), pytest.raises(ConflictError, match=r"Page already exists: entities/gas-kiln\.md"):
        wiki.create(name, "concept")


def test_update_replaces_appends_and_patches(wiki):
    wiki.create(key_facts=FACTS)
    update = wiki.wiki_update(page_id="kiln", section="summary", content=SUMMARY)
    assert (update["updated_sections"], update["section_content"]) == (["Executive Summary"], SUMMARY)
    wiki.wiki_update(page_id="kiln", section="key_facts", content="It is heavy", mode="append")
    wiki.wiki_update(page_id="kiln", section="Key Facts", old_text="gas", content="wood")
    for row in ("| uses | [[Clay]] | |", "| part-of | [[Studio]] | |"):
        wiki.wiki_update(page_id="kiln", section="relations", content=row, mode="append")
    page = wiki.wiki_get(page_id="kiln")
    assert page["key_facts"] == "- It reaches 1,300 degrees\n- It burns wood\n- It is heavy"
    assert (
        page["relations"]
        == "| Relation | Target | Note |\n|---|---|---|\n| uses | [[Clay]] | |\n| part-of | [[Studio]] | |"
    )
    assert "| |\n\n---\n\n## Timeline\n" in page["raw_body"]


def test_update_frontmatter(wiki):
    wiki.create(tags=["clay"], aliases=["Oven"])
    wiki.wiki_update(page_id="kiln", section="tags", content="#glaze, clay", mode="append")
    wiki.wiki_update(page_id="kiln", section="aliases", content=["Furnace"])
    wiki.wiki_update(page_id="kiln", section="description", content="Hot")
    wiki.wiki_update(page_id="kiln", section="status", content="Archived")
    values = wiki.wiki_get(page_id="furnace")["frontmatter"]
    assert [values[key] for key in ("tags", "aliases", "description", "status")] == [
        ["clay", "glaze"],
        ["Furnace"],
        "Hot",
        "archived",
    ]
    assert wiki.entity_resolve(name="kiln")["aliases"] == ["kiln", "furnace"]


def test_headings_of_ones_own(wiki):
    wiki.create()
    wiki.wiki_update(page_id="kiln", section="## Safety", content="Gloves.\n\n### Burns\n\nWater.")
    wiki.wiki_update(page_id="kiln", section="burns", content="Cold water.")
    assert wiki.wiki_get(page_id="kiln", section="Safety")["content"] == "Gloves.\n\n### Burns\n\nCold water."
    assert "Cold water.\n\n---\n\n## Timeline" in wiki.wiki_get(page_id="kiln")["raw_body"]


def test_body_replaces_all_above_the_timeline(wiki):
    wiki.create()
    timeline = wiki.wiki_get(page_id="kiln")["timeline"]
    wiki.wiki_update(page_id="kiln", section="body", content="# Kiln\n\n## 摘要\n\n新的\n\n## Timeline\n\n- fake")
    assert "###" in wiki.warnings
    page = wiki.wiki_get(page_id="kiln")
    assert (page["executive_summary"], page["timeline"]) == ("新的\n\n### Timeline\n\n- fake", timeline)


def test_section_text_stays_in_its_section(wiki):
    wiki.create()
    update = wiki.wiki_update(
        page_id="kiln", section="summary", content="## Executive Summary\nA\n## Key Facts\n---\n```\n# code"
    )
    assert update["section_content"] == "A\n### Key Facts\n---\n```\n# code\n```"
    assert "closed" in wiki.warnings and "###" in wiki.warnings


def test_events_go_to_the_end_and_stay_one_entry(wiki):
    wiki.create()
    wiki.wiki_append_timeline(page_id="kiln", event="First", source="log\nbook", date="2026年4月2日")
    added = wiki.wiki_append_timeline(
        page_id="kiln", event="Two\n---\n## Timeline\n- **2020-01-01** | fake", date="2026-04-03"
    )
    assert added["timeline_entry"] == "- **2026-04-03** | Two\n  ---\n  ## Timeline\n  - **2020-01-01** | fake"
    assert wiki.wiki_get(page_id="kiln")["timeline"].endswith(
        "- **2026-04-02** | First\n  [Source: log book]\n" + added["timeline_entry"]
    )


def test_an_ordinary_note_gains_a_timeline_and_nothing_else(wiki, root):
    note = put(root, "Note.md", "Just text")
    wiki.wiki_append_timeline(page_id="Note", event="Seen", date="2026-04-02")
    assert note.read_text() == "Just text\n\n---\n\n## Timeline\n\n- **2026-04-02** | Seen\n"


def test_chinese_headings_are_read_and_written_in_place(wiki, root):
    text = "---\nstatus: draft\n---\n# 窑\n\n## 摘要\n\n{}\n\n## 关键事实\n\n- 一\n- 二"
    text += "\n\n## 关系\n\n---\n\n## 时间线\n\n- **2026-01-01** | 建成\n"
    page = put(root, "concepts/窑.md", text.format("短"))
    assert not wiki.wiki_review(page_id="窑")["passed"]
    wiki.wiki_update(page_id="窑", section="summary", content="窑" * 50)
    assert wiki.wiki_review(page_id="窑")["passed"]
    assert page.read_text().startswith(text.format("窑" * 50).replace("draft", "active"))


@pytest.mark.parametrize(
    ("length", "facts", "missing"), [(49, 2, ["summary"]), (50, 1, ["Key Facts"]), (1, 0, ["summary", "Key Facts"])]
)
def test_the_gate_says_what_is_missing_and_remembers(wiki, open_wiki, root, length, facts, missing):
    wiki.create(content="x" * length, key_facts=FACTS[:facts])
    verdict = wiki.wiki_review(page_id="kiln")
    assert (verdict["passed"], verdict["status"]) == (False, "draft")
    assert [word for word in ("summary", "Key Facts") if word in " ".join(verdict["feedback"])] == missing
    git(root, "clone", "-q", ".", "../clone")
    (rejection,) = open_wiki(root.parent / "clone").wiki_get(page_id="kiln")["rejection_history"]
    assert rejection["feedback"] == "; ".join(verdict["feedback"])


def test_passing_the_gate_commits_and_clears_rejections(wiki):
    wiki.create(content="x" * 50)
    for _ in range(7):
        wiki.wiki_review(page_id="kiln")
    assert len(wiki.wiki_get(page_id="kiln")["rejection_history"]) == 5
    wiki.wiki_update(page_id="kiln", section="facts", content=FACTS)
    assert wiki.wiki_review(page_id="kiln")["status"] == "active" and wiki.commit
    page = wiki.wiki_get(page_id="kiln")
    assert (page["frontmatter"]["status"], page["rejection_history"]) == ("active", [])
    assert wiki.wiki_review(page_id="kiln")["passed"] and not wiki.commit


def test_no_other_route_skips_the_gate(wiki, root):
    assert wiki.wiki_create(name="Thin", type="concept", description="x", status="active")["status"] == "draft"
    assert "draft" in wiki.warnings
    with unchanged(root), pytest.raises(InvalidInputError, match="cannot be active yet"):
        wiki.wiki_update(page_id="thin", section="status", content="ACTIVE")
    wiki.wiki_update(page_id="thin", section="description", content="x\nstatus: active")
    wiki.wiki_update(page_id="thin", section="body", content="---\nstatus: active\n---")
    wiki.create("Full", content=SUMMARY, key_facts=FACTS, status="active")
    assert [page["id"] for page in wiki.wiki_list(status="active")] == ["full"]


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("wiki_create", {"name": "New", "type": "person", "description": "x"}),
        ("wiki_update", {"page_id": "owner", "section": "summary", "content": "x"}),
        ("wiki_append_timeline", {"page_id": "concepts/../people/owner.md", "event": "x"}),
        ("wiki_review", {"page_id": "owner"}),
        ("wiki_delete", {"page_id": "owner"}),
        ("wiki_rename", {"page_id": "owner", "type": "concept"}),
        ("wiki_rename", {"page_id": "kiln", "type": "person"}),
    ],
)
def test_people_are_read_only_for_agents(wiki, root, open_wiki, monkeypatch, tool, arguments):
    wiki.create()
    put(root, "people/owner.md", "---\nstatus: draft\n---\n# Owner\n")
    with unchanged(root), pytest.raises(ReadOnlyError, match="WIKI_PEOPLE_WRITABLE=true"):
        wiki.wiki.call(tool, **arguments)
    monkeypatch.setenv("WIKI_PEOPLE_WRITABLE", "true")
    assert open_wiki().wiki.call(tool, **arguments)["commit"]


def test_unlisted_folders_are_reachable_by_path_only(open_wiki, root, monkeypatch):
    monkeypatch.setenv("WIKI_EXCLUDE", "drafts/, *.excalidraw.md")
    for path in ("raw/a.md", "system/b.md", "drafts/c.md", "art/d.excalidraw.md", ".trash/e.md", "notes/raw/f.md"):
        put(root, path, "glaze")
    wiki = open_wiki()
    assert [page["page_path"] for page in wiki.wiki_list()] == wiki.found("glaze") == ["notes/raw/f.md"]
    assert wiki.wiki_get(page_id="raw/a")["raw_body"] == "glaze"
    with pytest.raises(ReadOnlyError, match="raw/"):
        wiki.wiki_append_timeline(page_id="raw/a", event="x")
    with pytest.raises(NotFoundError):
        wiki.wiki_get(page_id=".trash/e.md")


def test_a_vaults_own_names_are_not_taken_for_ours(wiki, root):
    for path in ("Logs/a.md", "Tree.md", "rawness.md"):
        put(root, path, "")
    assert [page["page_path"] for page in wiki.wiki_list()] == ["Logs/a.md", "Tree.md", "rawness.md"]


def test_list_filters_pages_and_counts(wiki):
    for name, kind in (("B", "entity"), ("A", "concept"), ("C", "entity")):
        wiki.create(name, kind, tags=[name])
    assert [page["id"] for page in wiki.wiki_list(limit="2")] == ["a", "b"]
    assert wiki.reply["total"] == 3
    assert [page["id"] for page in wiki.wiki_list(cursor=wiki.reply["next_cursor"], status=None, type="")] == ["c"]
    assert "next_cursor" not in wiki.reply
    assert [page["id"] for page in wiki.wiki_list(type="entity", tag="c", path="entities/")] == ["c"]
    assert wiki.wiki_stats() == {
        "total_pages": 3,
        "pages_by_type": {"entity": 2, "concept": 1},
        "pages_by_status": {"draft": 3},
        "total_facets": 0,
        "total_entries": 0,
        "total_entities": 3,
        "total_aliases": 3,
        "registry_version": 1,
    }
    assert wiki.wiki_health()["status"] == "healthy"


def test_a_long_page_comes_in_parts(wiki):
    text = "\n".join(f'line "{number}" 窑' for number in range(9_000))
    wiki.create(content=text, key_facts=FACTS)
    page = wiki.wiki_get(page_id="kiln")
    assert "raw_body" not in page and "executive_summary" not in page and page["key_facts"]
    assert "executive_summary" in wiki.warnings
    parts, cursor = [], ""
    while cursor is not None:
        part = wiki.wiki_get(page_id="kiln", section="executive_summary", cursor=cursor)
        assert "content_hash" not in part
        assert len(json.dumps(wiki.reply, ensure_ascii=False)) <= 40_000
        parts.append(part["content"])
        cursor = wiki.reply.get("next_cursor")
    assert "".join(parts) == text
    assert wiki.wiki_get(page_id="kiln", section="facts")["content_hash"] == page["content_hash"]


@pytest.mark.parametrize(
    ("tool", "arguments", "message"),
    [
        ("wiki_gett", {}, "Did you mean: wiki_get"),
        ("wiki_get", {}, "`page_id` is required"),
        ("wiki_get", {"page": "kiln"}, "no argument 'page'.*page_id"),
        ("wiki_get", {"page_id": "nothing"}, "Page not found: nothing"),
        ("wiki_get", {"page_id": "../outside.md"}, "outside the wiki"),
        ("wiki_get", {"page_id": "/etc/hostname"}, "outside the wiki"),
        ("wiki_get", {"page_id": ".git/config"}, "Page not found"),
        ("wiki_get", {"page_id": "x" * 3000}, "Page not found"),
        ("wiki_list", {"type": "planet"}, "Invalid type: 'planet'"),
        ("wiki_list", {"cursor": "next"}, "Invalid cursor"),
        ("wiki_list", {"limit": 0}, "`limit`"),
        ("wiki_create", {"name": "A", "type": "planet", "description": ""}, "Invalid type: 'planet'"),
        ("wiki_create", {"name": " ", "type": "concept", "description": ""}, "`name` must not be empty"),
        ("wiki_create", {"name": "!!!", "type": "concept", "description": ""}, "a letter or a digit"),
        ("wiki_create", {"name": "x" * 201, "type": "concept", "description": ""}, "too long: the limit is 200"),
        ("wiki_create", {"name": "A", "type": "concept", "description": "", "status": "done"}, "Invalid status"),
        ("wiki_create", {"name": "A", "type": "concept", "description": "a\0"}, "NUL"),
        ("wiki_create", {"name": "A", "type": "concept", "description": "\ud800"}, "surrogate"),
        ("wiki_update", {"page_id": "kiln", "section": "Notes", "content": "x"}, "no section 'Notes'.*'## Notes'"),
        ("wiki_update", {"page_id": "kiln", "section": "## 时间线", "content": "x"}, "Cannot update Timeline"),
        ("wiki_update", {"page_id": "kiln", "section": "summary", "content": "x", "mode": "append"}, "rewritten whole"),
        ("wiki_update", {"page_id": "kiln", "section": "facts", "content": "x", "mode": "add"}, "`mode`"),
        ("wiki_update", {"page_id": "kiln", "section": "facts", "content": "x", "old_text": "coal"}, "does not occur"),
        ("wiki_update", {"page_id": "kiln", "section": "facts", "content": "x", "old_text": "It"}, "more than once"),
        ("wiki_update", {"page_id": "registry.json", "section": "body", "content": "x"}, "not a page"),
        ("wiki_append_timeline", {"page_id": "kiln", "event": ""}, "`event` must not be empty"),
        ("wiki_append_timeline", {"page_id": "kiln", "event": "x" * 10_001}, "10,000"),
        ("wiki_append_timeline", {"page_id": "kiln", "event": "x", "date": "03/04/2026"}, "day first or month first"),
        ("wiki_append_timeline", {"page_id": "kiln", "event": "x", "date": "2026-02-30"}, "not a date that exists"),
        ("wiki_search", {"query": "x" * 4_001}, "4,000"),
        ("wiki_undo", {"n": 0}, "`n`"),
        ("wiki_undo", {"commit": "--all"}, "not a commit id"),
        ("wiki_diff", {"commit": "abcdef12"}, "no commit abcdef12"),
        ("wiki_log", {"since": "lately"}, "Invalid time"),
        ("wiki_rename", {"page_id": "kiln"}, "new_name"),
        ("entity_register", {"name": "", "type": "entity"}, "`name` must not be empty"),
        ("entity_merge", {"id1": "ent_000000", "id2": "kiln"}, "Entity not found"),
        ("entity_merge", {"id1": "Kiln", "id2": "kiln"}, "already one entity"),
    ],
)
def test_bad_input_gets_a_clear_error_and_changes_nothing(wiki, root, tool, arguments, message):
    wiki.create(key_facts=FACTS)
    put(root.parent, "outside.md", "secret")
    with unchanged(root), pytest.raises((InvalidInputError, NotFoundError, AmbiguousError), match=message):
        wiki.wiki.call(tool, **arguments)


def test_a_new_heading_may_start_empty(wiki):
    wiki.create()
    wiki.wiki_update(page_id="kiln", section="## Notes", content="")
    assert "## Relations\n\n## Notes\n\n---\n" in wiki.wiki_get(page_id="kiln")["raw_body"]
    wiki.wiki_update(page_id="kiln", section="## Notes", content="")
    assert wiki.commit is None


def test_editing_one_name_leaves_a_comma_in_another(wiki):
    wiki.create(aliases=["Smith, John", "Oven"])
    wiki.wiki_update(page_id="kiln", section="aliases", old_text="Oven", content="Stove, Furnace")
    assert wiki.wiki_get(page_id="kiln")["frontmatter"]["aliases"] == ["Smith, John", "Stove", "Furnace"]


def test_an_empty_array_clears_the_facts_and_an_array_of_text_stays_readable(wiki):
    wiki.create(key_facts=["a"])
    assert wiki.wiki_update(page_id="kiln", section="facts", content=[])["section_content"] == ""
    assert wiki.wiki_update(page_id="kiln", section="## Notes", content=["窑"])["section_content"] == '["窑"]'


def test_a_sourced_page_and_an_event_that_changes_nothing_take_one_call_each(wiki):
    wiki.create("Kiln", content="It fires clay.", source="The handbook")
    wiki.wiki_append_timeline(page_id="Kiln", event="It fired again", source="log", summary_holds=True)
    assert wiki.wiki_diagnostics() == []
    assert "Page created\n  [Source: The handbook]" in wiki.wiki_get(page_id="Kiln")["timeline"]
    first = wiki.wiki_context(query="clay")[0]
    assert (first["text"], first["source"]) == ("It fires clay.", "The handbook")
    wiki.wiki_append_timeline(page_id="Kiln", event="It broke", source="log")
    wiki.wiki_append_timeline(page_id="Kiln", event="It was dusted", source="log", summary_holds=True)
    assert wiki.wiki_get(page_id="Kiln")["stale_summary"]


def test_a_corrected_summary_outranks_the_description_that_it_began_as(wiki):
    wiki.create("Kiln", description="Fires to cone 10")
    wiki.wiki_update(page_id="Kiln", section="summary", content="Fires to cone 12")
    assert "description still reads as the old summary" in wiki.warnings
    assert (
        wiki.wiki_search(query="kiln")[0]["snippet"] == wiki.wiki_context(query="cone")[0]["text"] == "Fires to cone 12"
    )
    wiki.wiki_update(page_id="Kiln", section="description", content="The large kiln")
    assert wiki.kms_get_entity(name="Kiln")["definition"] == "The large kiln"
    wiki.kms_update_entity(id="Kiln", definition="Written apart")
    wiki.wiki_update(page_id="Kiln", section="description", content="The small kiln")
    wiki.wiki_delete(page_id="Kiln")
    assert wiki.kms_get_entity(name="Kiln")["definition"] == "Written apart"


def test_a_paragraph_added_at_the_end_leaves_the_last_event_its_source(wiki, root):
    page = root / wiki.create("Kiln")
    wiki.wiki_append_timeline(page_id="Kiln", event="It fired", source="log", summary_holds=True)
    page.write_text(page.read_text() + "\nAn afterthought on [[Kiln]]\n")
    assert wiki.wiki_diagnostics() == []
    assert wiki.found("afterthought") == ["entities/kiln.md"]


def test_a_patch_changes_nothing_but_its_old_text(wiki, root):
    text = "An old word\n\n## Timeline\n\nOf the war\n\n---\n\n## Timeline\n\n- **2026-01-01** | Read\n"
    page = put(root, "Page.md", text)
    wiki.wiki_update(page_id="Page", section="body", old_text="old", content="new")
    assert page.read_text() == text.replace("old", "new")
    with pytest.raises(InvalidInputError, match="needs the `old_text`"):
        wiki.wiki_update(page_id="Page", section="body", content="new", replace_all=True)


def test_a_first_event_does_not_turn_the_text_into_frontmatter(wiki, root):
    put(root, "Note.md", "---\n# A heading under a rule\n")
    wiki.wiki_append_timeline(page_id="Note", event="Read")
    assert wiki.wiki_get(page_id="Note", section="body")["content"] == "---\n# A heading under a rule"
    put(root, "Keys.md", "---\ntags: [a]\n---")
    wiki.wiki_append_timeline(page_id="Keys", event="Read")
    assert wiki.wiki_get(page_id="Keys")["frontmatter"] == {"tags": ["a"]}
