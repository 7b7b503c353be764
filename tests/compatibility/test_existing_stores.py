"""A store that the original wiki-kb wrote, and real vaults."""

import re
from datetime import date

import pytest
from support import files, git, put, subjects, unchanged, unpack

from wiki_kb import NotFoundError
from wiki_kb.formats import page_edit
from wiki_kb.formats.page import Page

ENTRY = re.compile(r"- \*\*\d{4}-\d\d-\d\d\*\* \| .*(?:\n  \[Source: .*)?")


@pytest.fixture
def legacy(open_wiki, tmp_path, monkeypatch):
    monkeypatch.setenv("WIKI_PEOPLE_WRITABLE", "true")
    return open_wiki(unpack("legacy-store", tmp_path))


def test_the_originals_store_opens_as_it_is(legacy):
    with unchanged(legacy.root):
        pages = legacy.wiki_list()
        assert len(pages) == len(legacy.entity_list()) == 12
        for page in pages:
            read = legacy.wiki_get(page_id=page["id"])
            assert ENTRY.findall(read["timeline"]) == ENTRY.findall((legacy.root / page["page_path"]).read_text()) != []
            assert "Timeline" not in read["relations"] and not read["relations"].endswith("---")
        log = legacy.wiki_log(limit=100)
        assert len(log) == 43 and [item["undone"] for item in log[:3]] == [False, True, False]
        assert "placeholder" in legacy.wiki_get(page_id="林晓舟")["rejection_history"][0]["feedback"]
        assert {check["status"] for check in legacy.wiki_health()["checks"]} == {"ok"}
    assert git(legacy.root, "status", "--porcelain") == ""


def test_its_pages_are_mended_when_next_written(legacy):
    for page in legacy.wiki_list():
        file = legacy.root / page["page_path"]
        before, entries = legacy.wiki_get(page_id=page["id"]), ENTRY.findall(file.read_text())
        legacy.wiki_update(page_id=page["id"], section="tags", content="mended")
        text, after = file.read_text(), legacy.wiki_get(page_id=page["id"])
        assert "\n\n---\n\n## Timeline\n\n- **" in text and "content_hash" not in text
        assert ENTRY.findall(text) == entries
        assert all(before[key] == after[key] for key in ("executive_summary", "key_facts", "relations", "timeline"))


def test_undo_stops_at_the_originals_commits_unless_told(legacy):
    before = files(legacy.root)
    legacy.wiki_append_timeline(page_id="kelpdb", event="Seen")
    # The original has git ignore the registry, so only a write to it commits it.
    assert git(legacy.root, "ls-files", "registry.json") == git(legacy.root, "status", "--porcelain") == ""
    legacy.create()
    assert subjects(legacy.root)[1] == "Baseline: track registry.json"
    assert legacy.wiki_undo(n=10)["count"] == 2
    assert files(legacy.root) == before
    (old,) = (item for item in legacy.wiki_log(page_id="tidepool-queue") if item["commit"].startswith("de4d9b6"))
    legacy.wiki_undo(commit=old["commit"])
    assert "Upgraded to 3.2" not in legacy.wiki_get(page_id="tidepool-queue")["timeline"]


def test_title_fragments_only_suggest(legacy):
    for _ in ("as the original left them", "once the entities are in our shape"):
        for fragment in ("log", "ai", "board", "dashboard"):
            assert legacy.entity_resolve(name=fragment)["match"] == "fuzzy"
            with pytest.raises(NotFoundError):
                legacy.wiki_append_timeline(page_id=fragment, event="x")
        assert legacy.entity_resolve(name="NHA")["match"] == "exact"
        for entity in legacy.entity_list():
            legacy.entity_register(name=entity["id"], type=entity["type"], aliases=[f"alias {entity['id']}"])
    made = legacy.wiki_create(name="Log", type="concept", description="x")
    assert legacy.entity_resolve(name="log")["id"] == made["entity_id"]
    assert len(legacy.entity_list()) == 13


def test_each_kind_of_the_originals_damage_is_read_and_mended(wiki, root):
    entries = "- **2026-02-01** | Two\n## not a heading\nof the page\n\n\n- **2026-01-01** | One\n"
    page = put(root, "a.md", f"---\ntitle: A: B\ncontent_hash: {'0' * 16}\n---\n## Relations\nx\n## Timeline{entries}")
    assert wiki.wiki_get(page_id="A: B")["timeline"] == entries.strip()
    wiki.wiki_append_timeline(page_id="a", event="Three", date="2026-03-01")
    assert (
        page.read_text()
        == f"---\ntitle: A: B\n---\n## Relations\nx\n\n---\n\n## Timeline\n\n{entries}- **2026-03-01** | Three\n"
    )


@pytest.mark.parametrize(
    ("vault", "query", "expected"),
    [
        ("obsidian-help-en", "internal links", "Internal links"),
        ("obsidian-help-zh", "内部链接", "内部链接"),
        ("logseq-docs", "cloze", "Cloze"),
    ],
)
def test_a_vault_opens_lists_reads_and_searches_unchanged(open_wiki, tmp_path, vault, query, expected):
    folder = unpack(f"vaults/{vault}", tmp_path)
    before = files(folder)
    wiki = open_wiki(folder)
    pages = wiki.wiki_list(limit=1000)
    while cursor := wiki.reply.get("next_cursor"):
        pages += wiki.wiki_list(limit=1000, cursor=cursor)
    assert sorted(page["page_path"] for page in pages) == sorted(path for path in before if path.endswith(".md"))
    for page in pages:
        assert wiki.wiki_get(page_id=page["page_path"], section="raw_body")["content"] in before[
            page["page_path"]
        ].decode().replace("\r\n", "\n")
    assert any(path.endswith(f"/{expected}.md") for path in wiki.found(query, limit=3))
    assert files(folder) == before


def test_mending_a_glued_timeline_spares_an_earlier_section_of_that_name(wiki, root):
    above, entry = "# War\n\n## Timeline\n\nIt began in spring.\n", "- **2026-01-01** | Read of it"
    page = put(root, "War.md", f"{above}## Timeline{entry}\n")
    wiki.wiki_append_timeline(page_id="War", event="Read more", date="2026-01-02")
    assert page.read_text() == f"{above}\n---\n\n## Timeline\n\n{entry}\n- **2026-01-02** | Read more\n"


def test_no_divider_is_restored_where_it_would_close_a_frontmatter():
    page = Page("---\n\n# Notes\n\nkey: value\n\n## Timeline- **2026-01-01** | Read of it\n")
    stamped = page_edit.stamped(page, date(2026, 1, 2))
    assert (stamped.body_start, stamped.truth, stamped.entries) == (0, page.truth, page.entries)
