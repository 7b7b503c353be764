import pytest
from support import FACTS, SUMMARY, cli, put, unchanged

from wiki_kb import InvalidInputError, NotFoundError
from wiki_kb.core.call import Caller
from wiki_kb.core.running import run_read
from wiki_kb.formats.citations import paths_in
from wiki_kb.operations.citations import uncited_sources


def send(wiki, action, **needed):
    return wiki.wiki.call(action["tool"], **action["arguments"], **needed)


def messages(wiki, **scope):
    return [each["message"] for each in wiki.wiki_diagnostics(**scope)]


@pytest.mark.parametrize("gap", ["\n\n", "\n\n" + "Filler. " * 300 + "\n\n"], ids=["close", "far apart"])
def test_one_fix_mends_every_occurrence_and_keeps_the_wording(wiki, root, gap):
    put(root, "x/Tags.md", "")
    before = ["A [[tag]], `[[tag]]`, [[Tag|label]], [[Tag#Use]] ![[Tag]]", "| [[Tag]] | b |"]
    after = [
        "A [[x/Tags|tag]], `[[tag]]`, [[x/Tags|label]], [[x/Tags#Use|Tag > Use]] ![[x/Tags]]",
        "| [[x/Tags\\|Tag]] | b |",
    ]
    page = put(root, "Page.md", gap.join(before))
    (finding,) = wiki.wiki_diagnostics()
    send(wiki, finding["suggested_actions"][0])
    assert (page.read_text(), messages(wiki)) == (gap.join(after), [])


def test_a_cause_is_listed_once_and_mended_in_one_commit(wiki, root):
    put(root, "Kilns.md", "")
    pages = [put(root, f"{n}/Note {n}.md", f"---\nup: '[[Kiln]]'\n---\nThe [[Kiln]] {n}.") for n in range(3)]
    person = put(root, "people/Ann.md", "[[Kiln]]")
    put(root, "Other.md", "---\na: b: c\n---\n[[Glaze]]")
    assert wiki.wiki_diagnostics(by_rule=True) == [
        {"code": "page.bad_frontmatter", "severity": "Error", "count": 1, "places": 1},
        {"code": "page.broken_link", "severity": "Warning", "count": 2, "places": 5},
    ]
    _, shared, _ = wiki.wiki_diagnostics()
    assert wiki.reply["total"] == 3 and shared["message"].endswith("The same fault is in 3 other page(s).")
    assert shared["also_in"] == ["1/Note 1.md", "2/Note 2.md", "people/Ann.md"]
    assert messages(wiki, path="Note 1") == ["[[Kiln]] in 'Note 1' leads nowhere, 2 times."]
    reply = send(wiki, shared["suggested_actions"][0])
    assert len(reply["result"]["rewritten"]) == 3 and "people/Ann.md" in reply["warnings"][0]
    assert pages[2].read_text() == "---\nup: '[[Kilns]]'\n---\nThe [[Kilns|Kiln]] 2."
    assert person.read_text() == "[[Kiln]]"
    for error, arguments in (
        (InvalidInputError, {"link": "Glaze"}),
        (NotFoundError, {"link": "Clay", "target": "Kilns"}),
        (NotFoundError, {"link": "Glaze", "target": "Nothing"}),
    ):
        with unchanged(root), pytest.raises(error):
            wiki.wiki_mend(page_id="Other", **arguments)


def test_a_lost_folder_is_one_cause(wiki, root):
    for n in range(10):
        put(root, f"n{n}.md", f"![[shot {n}.png]] [paper](papers/{n}.pdf)")
    pictures, papers = sorted(messages(wiki), key=lambda message: "papers" in message)
    assert "no pictures" in pictures and papers.endswith("there is no folder papers/.")
    assert cli("check", "--root", root).stdout.splitlines()[2:] == ["warning: 2"]
    put(root, "shot 0.png", "")
    assert len(messages(wiki)) == 10


@pytest.mark.parametrize(
    ("value", "cited"),
    [
        ("raw/sync.md#Syncthing", [("raw/sync.md", "Syncthing")]),
        ("see raw/My v1.2 notes.md, p. 3", [("raw/My v1.2 notes.md", "")]),
        ("./raw/a.md; raw/b.pdf#page=2, raw/c", [("raw/a.md", ""), ("raw/b.pdf", "page=2"), ("raw/c", "")]),
        ("会议（raw/会议.md）", [("raw/会议.md", "")]),
        ("sync.md", [("sync.md", "")]),
        *((text, []) for text in ("meeting", "https://example.invalid/raw/a.md", "raw/cooked taste test", "draw/a.md")),
    ],
)
def test_what_a_source_value_cites(value, cited):
    assert [citation[:2] for citation in paths_in(value)] == cited


def test_links_and_source_values_resolve_into_raw(wiki, root):
    def uncited():
        return run_read(wiki.wiki._store, Caller("test"), lambda call: uncited_sources(call, 5)).value

    sync = put(root, "raw/sync.md", "---\na: b: c\n---\n# Sync\n\n## Syncthing, at home\n\n[[Nowhere]] [[raw/idle]]")
    for path in ("raw/chats/talk.md", "raw/idle.md", "raw/chats/sync.md", "raw/paper.pdf"):
        put(root, path, "Text")
    put(root, "a/Linked.md", "[[raw/sync.md#Syncthing, at home]] [s](../raw/sync.md#syncthing-at-home) [[talk]]")
    put(root, "Keyed.md", "---\nsources: [raw/sync.md#Sync, raw/paper.pdf, meeting, elsewhere.md]\n---\n")
    put(root, "Told.md", "## Timeline\n\n- **2026-01-01** | Synced\n  [Source: raw/sync#Sync (the first part)]\n")
    assert messages(wiki) == []
    links = wiki.wiki_links(page_id="raw/sync.md")
    assert [(link["from"], link["relation"]) for link in links] == [
        ("Keyed.md", "source"),
        ("Told.md", "source"),
        ("a/Linked.md", ""),
    ]
    assert [link["to"] for link in wiki.wiki_links(page_id="Keyed")] == ["raw/sync.md"]
    assert uncited() == (2, ["raw/chats/sync.md", "raw/idle.md"])

    sync.write_text("# Sync\n\n## Syncthing at work")
    assert all("Syncthing at work" in message for message in messages(wiki)) and messages(wiki)
    sync.unlink()
    (finding,) = wiki.wiki_diagnostics()
    assert (finding["code"], len(finding["also_in"])) == ("page.missing_source", 2)


def test_an_event_told_again_with_the_right_source_is_no_fault(wiki, root):
    put(root, "raw/log.md", "Text")
    put(root, "Kiln.md", "Text")
    wiki.wiki_append_timeline(page_id="Kiln", event="Fired", source="raw/lgo.md")
    (finding,) = wiki.reply["diagnostics"]["new"]
    assert finding["message"] == "'Kiln' cites raw/lgo.md, which does not exist."
    send(wiki, finding["suggested_actions"][0], source="raw/log.md")
    assert messages(wiki) == []


def test_a_wrong_source_key_and_a_wrong_heading_can_be_corrected(wiki, root):
    put(root, "raw/log.md", "## Firing")
    put(root, "Kiln.md", "---\nsource: raw/lgo.md\n---\nSee [[raw/log#Firng]].")
    heading, key = sorted(wiki.wiki_diagnostics(), key=lambda each: "lgo" in each["message"])
    assert "Firing" in heading["message"]
    send(wiki, key["suggested_actions"][0], value="raw/log.md")
    send(wiki, heading["suggested_actions"][0], content="[[raw/log#Firing]]")
    assert messages(wiki) == []


def test_a_lost_section_is_one_fault(wiki, root):
    page = root / wiki.create(content=SUMMARY, key_facts=FACTS, status="active")
    page.write_text(page.read_text().replace("## Key Facts", ""))
    assert [each["code"] for each in wiki.wiki_diagnostics()] == ["page.damaged_skeleton"]


def test_adding_the_source_that_is_cited_mends_the_citation(wiki):
    wiki.create(source="raw/Firing Log.md#May")
    (finding,) = wiki.reply["diagnostics"]["new"]
    send(wiki, finding["suggested_actions"][-1], text="## May\n\nCone 6")
    assert messages(wiki) == []
