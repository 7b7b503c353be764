"""Reading in the web page: notes as they are written, their files, properties, and time."""

import re

import pytest
from support import Agent, Server, put
from web_support import Visitor, link_named, links_in, text_of, visiting, write_pottery

PLAN = "# Plan\n\n## Timeline\n\n### Phase 1\n\n- Dig\n- Pour\n\n### Phase 2\n\n- Build\n\n## Budget\n\nSmall\n"


@pytest.fixture(scope="module")
def owner(tmp_path_factory):
    root = tmp_path_factory.mktemp("browsing") / "wiki"
    put(root, "Plan.md", f'---\nowner: Dana\ndue: 2027-01-05\nsee: ["[[Celadon]]", https://a.invalid]\n---\n{PLAN}')
    put(root, "Order.md", "---\nowner: dana\ndue: 2026-11-01\n---\nCobalt\n")
    for day in ("2019-03-14", "2019-03-20", "2020-01-01"):
        put(root, f"journal/{day}.md", f"Fired on {day}\n")
    for path in ("pics/pot.png", "pics/sign.svg", "page.html", "Manual.pdf", ".obsidian/pot.png", "id.key"):
        put(root, path, "<script>alert(1)</script>")
    (root / "pics/out.png").symlink_to(put(root.parent, "private.png", "private"))
    (root / "pics/hidden.png").symlink_to(root / ".obsidian/pot.png")
    write_pottery(root)
    with visiting(root) as visitor:
        visitor.root = root
        yield visitor


def test_a_note_with_a_timeline_heading_is_drawn_as_it_is_written(owner):
    assert "Timeline Phase 1 Dig Pour Phase 2 Build Budget Small" in text_of(owner.get("page", id="Plan"))


def test_properties_show_links_and_a_facets_entities_by_name(owner):
    plan = owner.get("page", id="Plan")
    assert {"/ui/page?id=concepts/celadon.md", "https://a.invalid"} <= set(links_in(plan)) and "[[" not in text_of(plan)
    facet = owner.get("page", id="Pyrometric cone · Placement")
    assert "entitiesPyrometric cone" in text_of(facet) and "ent_" not in text_of(facet)
    assert link_named(facet, "facets") == "/ui/tree"


def test_entries_go_by_their_words_and_counts_follow_the_filter(owner):
    entry = owner.follow(owner.get("search", q="damper"), "Open the damper before lighting")
    assert "<h1>Open the damper before lighting the burners.</h1>" in entry.text
    assert link_named(entry, "pitfalls") == "/ui/category?name=pitfalls"
    assert "severity high 1 low 1" in text_of(owner.get("category", name="pitfalls", q="tool:kiln"))


def test_diagnostics_offer_a_person_the_editor_and_no_advice_for_agents(owner):
    reply = owner.get("diagnostics", code="page.broken_link")
    assert link_named(reply, "Edit the page") == "/ui/edit?id=concepts/stoneware.md"
    assert "Create the page" not in reply.text


def test_pages_are_filtered_and_sorted_by_property(owner):
    shown = text_of(owner.get("pages", where="owner=DANA; due<2028", sort="-due"))
    assert re.findall(r"due: (\S+)", shown) == ["2027-01-05", "2026-11-01"]
    wrong = owner.get("pages", where="=Dana")
    assert (wrong.status_code, 'value="=Dana"' in wrong.text) == (400, True)


def test_the_calendar_leads_to_a_days_events(owner):
    year = owner.follow(owner.get("timeline"), "2019")
    assert re.findall(r'title="(.*?): 1 event"', year.text) == ["2019-03-14", "2019-03-20"]
    day = text_of(owner.http.get(next(link for link in links_in(year) if "2019-03-14&" in link)))
    assert "Fired on 2019-03-14" in day and "Fired on 2019-03-20" not in day
    assert "firing 41" in text_of(owner.get("timeline", query="burners"))
    wrong = owner.get("timeline", since="2019-02-30")
    assert (wrong.status_code, 'value="2019-02-30"' in wrong.text) == (400, True)


def test_the_brief_is_shown_as_agents_get_it(owner):
    agent = Agent(owner.root)
    assert " ".join(agent.wiki_brief(max_tokens=400).split()) in text_of(owner.get("brief", max_tokens=400))
    agent.close()


@pytest.mark.parametrize(
    ("path", "kind", "disposition"),
    [
        ("pics/pot.png", "image/png", "inline"),
        ("pics/sign.svg", "image/svg+xml", "inline"),
        ("Manual.pdf", "application/pdf", "inline"),
        ("page.html", "application/octet-stream", "attachment"),
    ],
)
def test_an_attachment_cannot_run_script(owner, path, kind, disposition):
    headers = owner.get("file", path=path).headers
    assert (headers["content-type"], headers["x-content-type-options"]) == (kind, "nosniff")
    assert headers["content-disposition"].startswith(disposition)
    assert headers["content-security-policy"].startswith("default-src 'none'")
    assert ("sandbox" in headers["content-security-policy"]) == (kind != "application/pdf")


@pytest.mark.parametrize(
    "path",
    [".obsidian/pot.png", "pics/hidden.png", "pics/out.png", "../private.png", "id.key", ".git/config", "a\0.png", ""],
)
def test_nothing_hidden_or_outside_is_served(owner, path):
    reply = owner.get("file", path=path)
    assert reply.status_code in (400, 404) and "text/html" in reply.headers["content-type"]


def test_logseqs_properties_stand_beside_the_text(root):
    put(root, "pages/Cards.md", "type:: [[Feature]]\nplatforms:: [[Desktop]]\n\n- A card\n")
    put(root, "pages/Desktop.md", "- A platform\n")
    with visiting(root) as visitor:
        reply = visitor.get("page", id="Cards")
    assert "::" not in text_of(reply) and "A card" in text_of(reply)
    assert '<dt>platforms</dt><dd class="prose"><a ' in reply.text


def test_one_cause_is_listed_once_and_one_button_mends_it_everywhere(root):
    put(root, "Celadon glaze.md", "Green\n")
    notes = [put(root, f"{name}.md", "See [[Celadon-glaze]].\n") for name in "ABC"]
    with visiting(root) as visitor:
        listing = visitor.get("diagnostics", code="page.broken_link")
        assert listing.text.count('class="finding"') == 1 and "in 2 other page(s)" in text_of(listing)
        visitor.submit(listing, "fix")
    assert all("[[Celadon glaze" in note.read_text() for note in notes)


def test_search_leads_to_the_sources_with_a_link(root):
    put(root, "raw/chat.md", "# A chat\n\nTenmoku breaks to rust on a rim.\n")
    with visiting(root) as visitor:
        visitor.get("sources", q="rim")  # The advice does not wait for the sources to be indexed.
        pages = visitor.get("search", q="tenmoku")
        assert "Nothing found" in text_of(pages) and "Search again" not in text_of(pages)
        found = visitor.follow(pages, "Include them")
        assert "/ui/page?id=raw/chat.md" in links_in(found) and 'name="sources"' in found.text
        assert link_named(found, "Pages only") == "/ui/search?q=tenmoku"


def test_the_folder_is_named_only_after_the_login(root):
    with Server(root, env={"MCP_API_KEY": "a-long-enough-key"}) as server:
        assert str(root) not in Visitor(server).get().text
        assert str(root) in text_of(Visitor(server, "a-long-enough-key").get())
