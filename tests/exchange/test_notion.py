"""`wiki-kb notion-sync`, against a local fake. Nothing here contacts Notion."""

import hashlib
import re

import pytest
from fake_notion import CONCEPTS, ENTITIES, KEY, FakeNotion, plain
from support import put, unchanged
from typer.testing import CliRunner

from wiki_kb import WikiError, limits
from wiki_kb.cli.main import app
from wiki_kb.exchange.notion import api

KILN = "entities/kiln.md"


@pytest.fixture
def waits(monkeypatch):
    seconds = []
    monkeypatch.setattr(api, "sleep", seconds.append)
    return seconds


@pytest.fixture(autouse=True)
def notion(monkeypatch, waits):
    fake = FakeNotion()
    monkeypatch.setattr(api, "URL", fake.url)
    monkeypatch.setenv("NO_PROXY", "*")
    monkeypatch.setenv("NOTION_API_KEY", KEY)
    monkeypatch.setenv("NOTION_DB_ENTITY", ENTITIES)
    monkeypatch.setenv("NOTION_DB_CONCEPT", f"https://notion.example/team/Cafe-{CONCEPTS}?v={'1' * 32}")
    yield fake
    fake.close()


@pytest.fixture
def sync(root, notion):
    def run(*flags, status=0):
        notion.requests.clear()
        done = CliRunner().invoke(app, ["notion-sync", "--root", str(root), *flags], catch_exceptions=False)
        assert status is None or done.exit_code == status, done.output
        return done.output

    return run


def test_pages_arrive_with_the_originals_properties(root, notion, sync):
    front = "title: 窑 Kiln\ntags: ['a,b', 陶]\nsources: [book, talk]\ncreated: 2026/3/4\nupdated: soon"
    page = put(root, KILN, f"---\n{front}\n---\nHot.\n")
    put(root, "notes/heat.md", "---\ntype: concept\n---\n# Heat\n")
    put(root, "people/ann.md", "---\ntype: entity\n---\nPrivate.\n")
    output = sync()
    assert (notion.files(), notion.files(CONCEPTS)) == ([KILN], ["notes/heat.md"])
    row = notion.row(KILN)["properties"]
    assert (plain(row["Name"]["title"]), plain(row["Sources"]["rich_text"])) == ("窑 Kiln", "book, talk")
    assert plain(row["Content Hash"]["rich_text"]) == hashlib.sha256(page.read_bytes()).hexdigest()
    assert row["Tags"]["multi_select"] == [{"name": "a，b"}, {"name": "陶"}]
    assert (row["Created"]["date"], row["Updated"]["date"]) == ({"start": "2026-03-04"}, None)
    assert (row["Type"]["select"], "Type" in notion.schemas[CONCEPTS]) == ({"name": "entity"}, False)
    assert all(part in output for part in ("[2/2] create notes/heat.md", "'soon' is left out", "2 created."))


def test_markdown_becomes_blocks_and_wikilinks_become_links(root, notion, sync):
    put(root, "concepts/zinc.md", "# Zinc\n")
    text = """# Kiln
#### Deep
见[[Zinc|锌*]]，![[Nowhere]]，`[[Zinc]]`, [z](../concepts/zinc.md), [local](a.pdf), <b>*x*</b>

- one
  1. two
     > three

| A | B |
|---|---|
| [[Zinc|z]] | b |

```py
print("[[Zinc]]")
```
![plan](https://pictures.example/plan.png)

[^1]: footnote

---
## Timeline- **2026-01-02** | Lit
"""
    put(root, KILN, text)
    sync()
    assert notion.outline(KILN) == [
        (0, "heading_4", "Deep"),
        (0, "paragraph", "见锌*，Nowhere，[[Zinc]], z, local (a.pdf), <b>x</b>"),
        *((0, "bulleted_list_item", "one"), (1, "numbered_list_item", "two"), (2, "quote", "three")),
        *((0, "table", ""), (1, "table_row", "A|B"), (1, "table_row", "z|b")),
        *((0, "code", 'print("[[Zinc]]")'), (0, "image", ""), (0, "paragraph", "[^1]: footnote"), (0, "divider", "")),
        *((0, "heading_2", "Timeline"), (0, "bulleted_list_item", "2026-01-02 | Lit")),
    ]
    _, paragraph = list(notion.walk(notion.row(KILN)["id"]))[1]
    spans = {item["text"]["content"]: item for item in paragraph["paragraph"]["rich_text"]}
    zinc = {"url": notion.row("concepts/zinc.md", CONCEPTS)["url"]}
    assert (spans["锌*"]["text"]["link"], spans["z"]["text"]["link"]) == (zinc, zinc)
    assert (spans["Nowhere"]["annotations"]["bold"], spans["x"]["annotations"]["italic"]) == (True, True)


@pytest.mark.parametrize(
    "text",
    [
        pytest.param("\n\n".join(f"w{n}" for n in range(250)), id="many blocks"),
        pytest.param("w1 " + "窑" * 250_000 + "🔥" * 3_000 + " w2", id="one long paragraph"),
        pytest.param(" ".join(f"**w{n}**" for n in range(300)), id="many spans"),
        pytest.param("\n".join(f"- w{n}\n" + "  - 窑\n" * 30 for n in range(50)), id="many nested blocks"),
        pytest.param("| w1 |\n|-|\n" + "".join(f"| w{n} |\n" for n in range(230)), id="long table"),
        pytest.param("| w1 |\n|-|\n| w2 | w3 |\n", id="row wider than its header"),
        pytest.param("| w1 " * 120 + "|\n" + "|-" * 120 + "|\n", id="wide table"),
        pytest.param("\n".join(f"{'  ' * n}- w{n}" for n in range(12)), id="deep list"),
        pytest.param("\n".join(f"{'  ' * n}- w{n}" for n in range(limits.NESTING)), id="deeper than the parser"),
        pytest.param(f"[w1](https://a.example/{'窑' * 2_500}) w2\n\n```cobol\nw3\n```", id="long address"),
    ],
)
def test_nothing_is_cut_at_notions_limits(root, notion, sync, text):
    put(root, KILN, text)
    sync()
    arrived = "".join(content if kind == "paragraph" else f" {content} " for _, kind, content in notion.outline(KILN))
    assert re.findall(r"w\d+|窑|🔥", arrived) == re.findall(r"w\d+|窑|🔥", text)
    sync("--force")
    assert not [path for _, path in notion.writes if "/blocks/" in path]


def test_what_a_property_cannot_hold_is_reported(root, notion, sync):
    put(root, KILN, f"---\ntags: {[f't{n}' for n in range(101)]}\nsources: {'s' * 200_001}\n---\n")
    output = sync()
    assert "takes 100 tags" in output
    assert "start of its sources" in output


def test_only_what_changed_is_sent_and_a_persons_subpage_stays(root, notion, sync):
    put(root, KILN, "a\n\nb\n\nc\n")
    put(root, "entities/other.md", "Other\n")
    sync()
    assert ("2 unchanged." in sync(), notion.writes) == (True, [])
    row = notion.row(KILN)["id"]
    a, _, c = notion.children[row]
    notion.children[row].append(notion.store_block(row, {"type": "child_page", "child_page": {"title": "Mine"}}))
    fresh = [f"new{n}" for n in range(150)]
    put(root, KILN, "\n\n".join(["first", "a", *fresh, "c"]))
    assert "1 unchanged, 1 updated." in sync()
    assert [text for *_, text in notion.outline(KILN)] == ["first", "a", *fresh, "c", ""]
    assert {a, c} <= set(notion.children[row])


def test_a_renamed_page_keeps_its_row(wiki, notion, sync):
    wiki.create()
    sync()
    row = notion.row(KILN)["id"]
    wiki.wiki_rename(page_id="Kiln", new_name="Oven")
    with unchanged(wiki.root):
        sync()
    assert (notion.files(), notion.row("entities/oven.md")["id"]) == (["entities/oven.md"], row)


def test_rows_go_only_with_delete_and_only_if_their_page_is_gone(root, notion, sync):
    for name in ("gone", "huge", "kiln", "torn"):
        put(root, f"entities/{name}.md", name)
    sync()
    notion.add_row(ENTITIES, {"Name": {"title": [{"text": {"content": "A person's row"}}]}})
    notion.add_row(ENTITIES, {"Wiki File": {"rich_text": [{"text": {"content": KILN}}]}})
    (root / "entities/gone.md").unlink()
    assert ("2 left over" in sync(), notion.writes) == (True, [])
    put(root, "entities/huge.md", b"x" * (limits.PAGE_BYTES + 1))
    put(root, "entities/torn.md", b"a\0b")
    assert "2 failed, 2 removed, 1 unchanged." in sync("--delete", status=1)
    assert notion.files() == ["entities/huge.md", KILN, "entities/torn.md", ""]


def test_a_dry_run_writes_nothing(root, notion, sync):
    old = put(root, "entities/old.md", "Old")
    assert ("1 created" in sync("--dry-run"), notion.writes) == (True, [])
    put(root, KILN, "One")
    sync()
    old.rename(old.with_name("new.md"))
    put(root, KILN, "Two")
    assert ("1 created, 1 removed, 1 updated" in sync("--dry-run", "--delete"), notion.writes) == (True, [])


def test_every_row_is_found_past_a_page_and_past_the_query_limit(root, notion, sync):
    for number in range(130):
        put(root, f"entities/{number}.md", "")
    sync()
    notion.query_limit = 110
    assert "130 unchanged." in sync()
    notion.query_limit = 1
    with pytest.raises(WikiError, match="could duplicate"):
        sync()


def test_it_paces_itself_and_waits_as_long_as_it_is_told(root, notion, sync, waits, monkeypatch):
    monkeypatch.setattr(api, "monotonic", lambda: 0)
    put(root, KILN, "Hot")
    notion.faults = {0: (502, "", False), 9: (429, "75", False), 10: (529, "3", False)}
    assert "Trying again in 75 s" in sync()
    assert notion.requests[9:12] == [("POST", "/v1/pages")] * 3
    assert [seconds for seconds in waits if seconds >= 1] == [1, 75, 3]
    assert waits.count(1 / 3) == len(notion.requests) - 1
    assert notion.outline(KILN) == [(0, "paragraph", "Hot")]


def test_a_conflict_is_retried_only_where_nothing_can_be_added_twice(root, notion, sync):
    put(root, KILN, "Hot")
    sync()
    first = list(notion.requests)
    notion.pages.clear()
    sync()
    assert notion.requests[-3] == first[-3] == ("POST", "/v1/pages")
    add_row, add_blocks, finish = range(len(notion.requests) - 3, len(notion.requests))
    for step, status in ((add_row, 1), (add_blocks, 1), (finish, 0)):
        notion.pages.clear()
        notion.faults = {step: (409, "", True)}
        assert ("Trying again" in sync(status=status)) == (step == finish)
        notion.faults = {}
        sync()
        assert (notion.files(), notion.outline(KILN)) == ([KILN], [(0, "paragraph", "Hot")])


def test_it_warns_of_a_free_workspaces_limit_and_stops_there(root, notion, sync):
    for name in "abcd":
        put(root, f"entities/{name}.md", "One\n\n- two\n  - three\n")
    assert sync("--dry-run").startswith("Warning: this sync adds up to 16 block(s). A free workspace")
    notion.block_limit = 3
    with pytest.raises(WikiError, match=r"403.*has stopped.*1,000 blocks"):
        sync()
    assert len([path for _, path in notion.writes if path.endswith("/children")]) == 2
    notion.block_limit = 1_000
    assert "up to 9 block(s)" in sync()
    assert len(notion.blocks) == 12
    assert "Warning" not in sync()


@pytest.mark.parametrize("fault", [(400, "", False), (502, "", True)], ids=["refused", "done but unanswered"])
def test_after_a_failure_at_any_step_the_next_run_completes_it(root, notion, sync, monkeypatch, fault):
    monkeypatch.delenv("NOTION_DB_CONCEPT")
    old, new = "a\n\nb\n", "a\n\n- x\n  - y\n    - z\n"
    outlines = {}
    for text in (old, new):
        put(root, KILN, text)
        sync()
        outlines[text] = notion.outline(KILN)
    for step in range(3, len(notion.requests)):
        notion.pages.clear()
        # The file changes back after one failure, and must not then look as if it had been sent.
        for attempted, final in ((old, old), (new, old), (new, new)):
            put(root, KILN, attempted)
            notion.faults = {step: fault}
            sync(status=None)
            put(root, KILN, final)
            notion.faults = {}
            sync()
            assert (notion.files(), notion.outline(KILN)) == ([KILN], outlines[final]), step


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"NOTION_API_KEY": ""}, "Set NOTION_API_KEY"),
        ({"NOTION_API_KEY": "wrong"}, "Check NOTION_API_KEY"),
        ({"NOTION_DB_ENTITY": "", "NOTION_DB_CONCEPT": ""}, "Set NOTION_DB_ENTITY"),
        ({"NOTION_DB_ENTITY": "../users"}, "NOTION_DB_ENTITY is not"),
        ({"NOTION_DB_CONCEPT": "0" * 32}, "share it with the integration"),
        ({"NOTION_DB_ENTITY": ""}, "would remove every row"),
    ],
)
def test_a_wrong_setting_is_named_before_anything_is_sent(root, notion, sync, monkeypatch, settings, cause):
    put(root, KILN, "Hot")
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(WikiError, match=cause):
        sync("--delete")
    assert notion.writes == []


def test_a_property_of_another_type_and_an_outage_stop_the_run(root, notion, sync):
    put(root, KILN, "Hot")
    notion.schemas[ENTITIES]["Tags"] = "number"
    with pytest.raises(WikiError, match=r"'Tags' .* must be a multi_select"):
        sync()
    notion.close()
    with pytest.raises(WikiError, match="again later"):
        sync()
