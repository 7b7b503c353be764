"""Reviewing in the web page: cards, undo and approval say what really happened."""

from datetime import date, datetime

import pytest
from support import FACTS, SUMMARY, files, git, put, subjects, unchanged
from web_support import form_in, link_named, links_in, text_of, visiting


@pytest.fixture
def owner(root, wiki):
    with visiting(root) as visitor:
        yield visitor


@pytest.fixture
def rogue(open_wiki):
    return open_wiki(author="rogue")


def test_a_blocked_undo_of_an_agent_offers_the_rest_and_shows_what_stays(root, wiki, rogue, owner):
    rogue.create("Slip", content="Thin clay.")
    rogue.create("Engobe")
    wiki.wiki_append_timeline(page_id="Slip", event="Sieved twice", source="log")
    wiki.create("Wash", content="Not an [[Engobe]].")
    with unchanged(root):
        preview = owner.get("undo", author="rogue", since="yesterday")
    shown = text_of(preview)
    assert "Undo the rest?" in shown and "entities/slip.md" in shown.partition("What stays")[2]
    assert "entities/wash.md links to Engobe" in shown.partition("left dangling")[2]
    assert "The rest is undone" in text_of(owner.submit(preview, "undo"))
    assert not (root / "entities/engobe.md").exists()
    assert "Sieved twice" in (root / "entities/slip.md").read_text()


def test_a_preview_shows_a_rename_as_one_and_names_every_file(wiki, rogue, owner):
    wiki.create("Slip")
    rogue.wiki_rename(page_id="Slip", new_name="Barbotine")
    for number in range(12):
        rogue.create(f"Tile {number}")
    shown = text_of(owner.get("undo", author="rogue", since="1h"))
    assert "entities/barbotine.md → entities/slip.md" in shown and "barbotine.md deleted" not in shown
    assert [number for number in range(12) if f"entities/tile-{number}.md deleted" not in shown] == []


def test_a_preview_words_each_change_as_the_activity_does(rogue, owner):
    rogue.create("Gas kiln")
    rogue.kms_create_entity(names=["Cone"], definition="It bends.")
    preview = owner.get("undo", author="rogue", since="1h")
    assert "rogue created Gas kiln" in text_of(preview) and "rogue registered Cone" in text_of(preview)
    assert f"/ui/change?commit={rogue.commit}" in links_in(preview)


def test_from_then_on_spares_an_earlier_write_of_the_same_second(root, rogue, owner):
    for name in ("First", "Second", "Third"):
        rogue.create(name)
    preview = owner.follow(owner.get("undo", commit=git(root, "rev-parse", "HEAD~")), "Or undo all by rogue")
    owner.submit(preview, "undo")
    assert [path for path in files(root) if path.endswith(".md")] == ["entities/first.md"]


def test_history_marks_what_activity_marks(wiki, rogue, owner):
    wiki.create()
    rogue.wiki_update(page_id="Kiln", section="tags", content="hot")
    rogue.wiki_update(page_id="Kiln", section="tags", content="[]")
    rogue.create("Slip")
    wiki.wiki_undo(author="rogue", n=3)
    history = owner.get("history", id="Kiln")
    assert (history.text.count("change undone"), history.text.count("/ui/undo?")) == (2, 1)


def test_bringing_back_is_called_that_and_can_be_undone(root, rogue, owner):
    rogue.create("Slip")
    undone = owner.submit(owner.follow(owner.get(), "Undo"), "undo")
    preview = owner.follow(undone, "Bring back")
    assert "Bring back what was undone?" in text_of(preview)
    back = owner.submit(preview, "undo")
    assert "What was undone is brought back" in text_of(back) and (root / "entities/slip.md").exists()
    newest = text_of(back).partition("web brought back a change to Slip")[2].partition("web undid")[0]
    assert " Undo " in newest and "Bring back" not in newest


def test_a_form_that_is_sent_twice_works_once_and_says_so_twice(root, wiki, rogue, owner):
    wiki.create(content=SUMMARY, key_facts=FACTS)
    wiki.kms_create_knowledge(title="Kiln · Door", knowledge_type="aspect", entities=["Kiln"], content="Heavy")
    rogue.create("Slip")
    for screen, action, typed, says in (
        (owner.get("undo", commit=rogue.commit), "undo", {}, "The change is undone"),
        (owner.get("drafts"), "review", {}, "is now active"),
        (owner.get("diagnostics", code="knowledge.orphan"), "fix", {}, "The fix is applied"),
        (owner.get("note"), "note", {"text": "Buy clay"}, "The note is saved"),
    ):
        commits = len(subjects(root))
        assert [says in text_of(owner.submit(screen, action, **typed)) for _ in range(2)] == [True, True]
        assert len(subjects(root)) == commits + 1


@pytest.mark.parametrize(("screen", "query"), [("drafts", {}), ("page", {"id": "Kiln"})])
def test_a_draft_that_changed_since_it_was_opened_is_not_approved(root, wiki, rogue, owner, screen, query):
    wiki.create(content=SUMMARY, key_facts=FACTS)
    opened = owner.get(screen, **query)
    rogue.wiki_update(page_id="Kiln", section="summary", content=SUMMARY.replace("clay", "wood"))
    with unchanged(root):
        refused = owner.submit(opened, "review")
    assert "has changed since you opened it" in text_of(refused)
    assert "fires wood" in text_of(owner.follow(refused, "Read it again"))


def test_approving_the_last_draft_of_a_later_page_shows_the_others(root, wiki, owner):
    for number in range(25):
        put(root, f"a/{number}.md", "---\nstatus: draft\n---\n")
    wiki.create(content=SUMMARY, key_facts=FACTS)
    shown = text_of(owner.submit(owner.get("drafts", cursor=25), "review"))
    assert "25 pages waiting" in shown and "Nothing is waiting" not in shown


def test_cards_show_what_was_written_and_link_to_it(wiki, owner):
    wiki.wiki_create(name="Kiln", type="entity", description="Hot box", key_facts=[f"Old {n}" for n in range(15)])
    assert "description: Hot box" in text_of(owner.get())
    wiki.wiki_update(page_id="Kiln", section="facts", content=[f"New fact {n}" for n in range(15)])
    card = text_of(owner.get()).partition("created Kiln")[0]
    assert "Old 0" in card and "New fact 8" in card
    entity = wiki.kms_create_entity(names=["Cone"], definition="It bends.")
    wiki.kms_create_index(parent_ref="/", title="Firing")
    wiki.wiki_rename(page_id="Kiln", new_name="Oven")
    wiki.knowledge_write(category="fixes", content="Dry the pots, always")
    reply = owner.get()
    shown = text_of(reply)
    assert "Cone (entity) Definition: It bends." in shown and "canonical_name" not in shown
    for heading, name, address in (
        ("registered", "Cone", f"/ui/entity?id={entity['id']}"),
        ("added to", "the index", "/ui/tree"),
        ("renamed a page to", "Oven", "/ui/page?id=entities/oven.md"),
        ("noted", "Dry the pots, always", "/ui/page?id=knowledge/fixes/dry-the-pots-always.md"),
    ):
        assert (f"python {heading} {name}" in shown, link_named(reply, name)) == (True, address)


def test_cancelling_and_confirming_return_to_the_filter_and_the_place(rogue, owner):
    rogue.create("Slip")
    preview = owner.follow(owner.get(author="rogue"), "Undo")
    place = f"#c{rogue.commit[:12]}"
    assert link_named(preview, "Cancel") == f"/ui?author=rogue{place}"
    moved_to = owner.submit(preview, "undo").history[0].headers["location"]
    assert moved_to.startswith("/ui?author=rogue&notice=") and moved_to.endswith(place)


def test_a_date_is_in_the_readers_zone_and_a_wrong_one_keeps_the_form(rogue, owner):
    rogue.create("Slip")
    form = form_in(owner.get("undo", author="rogue", since="2020-03-01", zone="Asia/Shanghai"), "undo")
    assert datetime.fromisoformat(form["since"]) == datetime.fromisoformat("2020-03-01T00:00+08:00")
    assert "created Slip" in text_of(owner.get(since="yesterday"))
    wrong = owner.get(since="whenever")
    assert (wrong.status_code, "Invalid time" in text_of(wrong), 'value="whenever"' in wrong.text) == (400, True, True)


def test_a_past_version_has_its_date_and_author(rogue, owner):
    rogue.create("Slip")
    past = owner.get("page", id="Slip", as_of=rogue.commit)
    assert f"as rogue left it: {date.today()}" in text_of(past)
    assert f"/ui/change?commit={rogue.commit}" in links_in(past)
