import json
from contextlib import closing, suppress
from random import Random

import anyio
import pytest
from made_up_secrets import TOKEN
from mcp import Client
from random_calls import NAMES, REFUSALS, random_call
from support import FACTS, SUMMARY, Agent, files, put

from wiki_kb import InvalidInputError
from wiki_kb.catalog import offered
from wiki_kb.diagnostics import engine
from wiki_kb.diagnostics.rule import RULES
from wiki_kb.server.protocol import create_server
from wiki_kb.server.worker import Worker


def entity(wiki, name="Clay"):
    return wiki.kms_create_entity(names=[name], definition="A thing")["id"]


def facet(wiki, title="Clay · Plasticity", content="It bends.", entities=("Clay",), mount="Clay"):
    for name in entities:
        entity(wiki, name)
    wiki.kms_create_knowledge(title=title, knowledge_type="aspect", entities=list(entities), content=content)
    if mount:
        with suppress(*REFUSALS):
            wiki.kms_create_index(parent_ref="/", title=mount)
        wiki.kms_link_orphans(parent_ref=f"/{mount}", knowledge_titles=[title])


def by_hand(path, text, *pages):
    return lambda wiki: [put(wiki.root, name, text if name == path else "") for name in (path, *pages)]


def event(wiki, **more):
    wiki.create()
    wiki.wiki_append_timeline(page_id="kiln", event="Fired", **more)


def thinned(wiki):
    wiki.create(content=SUMMARY, key_facts=FACTS, status="active")
    wiki.wiki_update(page_id="kiln", section="facts", content="")


def person(wiki):
    """The text of a page in our schema, titled Gas Kilns."""
    text = (wiki.root / wiki.create("Gas Kilns")).read_text(encoding="utf-8")
    wiki.wiki_undo()
    return text.replace("type: entity", "type: person")


ENTRY = "## source\nThe kiln trips its breaker at full power\n## fix\nUse the other circuit"
TRIGGERS = [
    ("entity.no_nomenclature", lambda wiki: wiki.kms_update_entity(id=entity(wiki), names=[])),
    ("entity.empty_definition", lambda wiki: wiki.entity_register(name="Clay", type="entity")),
    ("entity.missing_zh_nomenclature", entity),
    ("entity.likely_duplicate", lambda wiki: [entity(wiki, name) for name in ("Postgres", "PostgreSQL")]),
    ("entity.likely_duplicate", lambda wiki: [entity(wiki, name) for name in ("灰度发布策略", "灰度发布的策略")]),
    ("index.empty_leaf", lambda wiki: wiki.kms_create_index(parent_ref="/", title="A/B")),
    (
        "index.excessive_children",
        by_hand("tree.md", "".join(f"- [[{n}]]\n" for n in "abcdefg"), *(f"{n}.md" for n in "abcdefg")),
    ),
    (
        "index.inconsistent_prefixes",
        lambda wiki: [facet(wiki, f"{name} · Use", entities=[name], mount="All") for name in "ABC"],
    ),
    ("index.duplicate_sibling_titles", by_hand("tree.md", "- A\n  - [[a]]\n- A\n  - [[b]]\n", "a.md", "b.md")),
    ("index.duplicate_sibling_titles", by_hand("tree.md", "- [[a]]\n- [[a]]\n", "a.md")),
    ("index.broken_mount", by_hand("tree.md", "- A\n  - [[gone]]\n")),
    ("knowledge.internal_nested", lambda wiki: facet(wiki, content="## **Wet**\nsoft\n### 干\nhard")),
    ("knowledge.bold_as_heading", lambda wiki: facet(wiki, content="**Wet**\nsoft\n**干燥：** \nhard")),
    ("knowledge.vague_title", lambda wiki: facet(wiki, "Clay · Overview")),
    ("knowledge.vague_title", lambda wiki: facet(wiki, "Clay · 基本概念")),
    ("knowledge.joined_facets", lambda wiki: facet(wiki, "Clay · Drying and firing")),
    ("knowledge.joined_facets", lambda wiki: facet(wiki, "Clay · 干燥与烧制")),
    ("knowledge.title_missing_entity_prefix", lambda wiki: facet(wiki, "Plasticity")),
    ("knowledge.orphan", lambda wiki: facet(wiki, mount="")),
    ("knowledge.empty_content", lambda wiki: facet(wiki, content="")),
    ("knowledge.no_entities", lambda wiki: facet(wiki, entities=[])),
    ("page.broken_link", lambda wiki: wiki.create(content="Fires [[Clay]].")),
    ("page.broken_link", lambda wiki: facet(wiki, content="Holds [[Water]].")),
    ("page.broken_link", by_hand("a.md", "See [it](gone/b.md).")),
    ("page.broken_link", by_hand("a.md", "---\ndescription: Of [[Clay]]\n---\nText")),
    ("page.broken_link", lambda wiki: wiki.create(content="Uses [[TCP/IP]].")),
    ("page.broken_link", lambda wiki: wiki.create(content="见[[粘土，瓷土#烧制|这里]]。")),
    ("page.broken_link", by_hand("a.md", "[[old/n#Top|it]] and [[old/n#Top|it]]", "new/n.md")),
    ("page.ambiguous_link", lambda wiki: [by_hand("b/n.md", "", "c c/n.md")(wiki), facet(wiki, content="[[n]] [[n]]")]),
    ("page.ambiguous_link", by_hand("a.md", "[[n]] and [[n]], [x](n.md)", "b/n.md", "c/n.md")),
    ("page.bad_frontmatter", by_hand("a.md", "---\n# kept\nplan: phase: two\n---\nText")),
    ("page.secret", lambda wiki: wiki.create(content=f"Log in with {TOKEN}.")),
    ("page.bad_frontmatter", by_hand("a.md", "---\ntitle: Open\n\nText")),
    (
        "page.damaged_skeleton",
        by_hand(
            "concepts/a.md", "---\ntype: concept\n---\n## Key Facts\n- a\n## Timeline- **2026-01-01** | Page created"
        ),
    ),
    ("page.below_quality_gate", thinned),
    ("page.conflict", by_hand("a.md", "<<<<<<< HEAD\nOne\n=======\nTwo\n>>>>>>> other\n")),
    ("page.conflict", by_hand("a (conflicted copy 2026-04-12).md", "Text", "a.md")),
    ("page.missing_source", by_hand("a.md", "See [[raw/log#^1]].", "raw/2026/log.md")),
    ("page.unsourced_event", event),
    ("page.stale_summary", lambda wiki: event(wiki, source="log")),
    ("page.likely_duplicate", lambda wiki: [wiki.create(name) for name in ("Gas Kilns", "Kiln, gas")]),
    ("page.likely_duplicate", lambda wiki: [put(wiki.root, "people/k.md", person(wiki)), wiki.create("Kiln, gas")]),
    ("entry.near_duplicate", lambda wiki: [wiki.knowledge_write(category="fixes", content=ENTRY) for _ in "12"]),
]
WITH_CHOICES = ("likely_duplicate", "_link", "no_nomenclature", "empty_leaf", "prefixes", "quality_gate")
CHOICES = [(code, trigger) for code, trigger in TRIGGERS if code.endswith(WITH_CHOICES)]
# What an agent would supply where an action says that it needs something.
SUPPLIED = {
    "definition": "A thing",
    "description": "A thing",
    "full": "粘土",
    "source": "log",
    "content": "- It reaches 1,300 degrees\n- It burns gas, and plenty of it",
    "new_title": "Clay · Shrinkage",
    "new_group_title": "Some",
    "child_titles": ["a", "b", "c"],
    "entities": ["Water"],
    "names": ["Something else"],
    "lang": "en",
    "old_text": TOKEN,
    "entity_id": "Other",
    "page_id": "Other",
    "knowledge_titles": ["Other"],
}


def test_every_rule_has_a_trigger():
    assert {code for code, _ in TRIGGERS} == RULES.keys()


@pytest.mark.parametrize(("code", "trigger"), TRIGGERS, ids=[code for code, _ in TRIGGERS])
def test_a_rules_first_action_resolves_it_and_fixes_settle(open_wiki, monkeypatch, code, trigger):
    if "zh" in code:
        monkeypatch.setenv("WIKI_LANGUAGES", "en,zh")
    wiki = open_wiki()
    if code == "knowledge.no_entities":
        entity(wiki, "Water")
    trigger(wiki)

    async def mend():
        async with Client(create_server(Worker(wiki.wiki._store), offered())) as client:

            async def send(tool, arguments):
                result = await client.call_tool(tool, arguments)
                assert not result.is_error, result.content[0].text
                return result.structured_content

            finding, *_ = (await send("wiki_diagnostics", {"code": code}))["result"]
            assert finding["code_description"]["href"] == RULES[code].href
            resolved = []
            for _ in range(5):
                action = finding["suggested_actions"][0]
                reply = await send(
                    action["tool"], action["arguments"] | {name: SUPPLIED[name] for name in action.get("needs", [])}
                )
                resolved += [each["code"] for each in reply["diagnostics"]["resolved"]]
                if not (left := (await send("wiki_diagnostics", {}))["result"]):
                    assert code in resolved and not any(reply["diagnostics"]["totals"].values())
                    return
                finding = left[0]
            pytest.fail(f"The fixes do not settle: {left}")

    anyio.run(mend)


@pytest.mark.parametrize(("code", "trigger"), CHOICES, ids=[code for code, _ in CHOICES])
def test_every_other_action_resolves_it_too(wiki, code, trigger):
    wiki.create("Other")
    trigger(wiki)
    finding, *_ = wiki.wiki_diagnostics(code=code)
    for action in finding["suggested_actions"][1:]:
        needed = {name: SUPPLIED[name] for name in action.get("needs", [])}
        reply = wiki.wiki.call(action["tool"], **action["arguments"], **needed)
        assert finding["message"] in [each["message"] for each in reply["diagnostics"]["resolved"]], action
        wiki.wiki_undo()


def test_a_link_is_offered_whole_and_each_repeat_in_turn(wiki):
    wiki.create(content="[[Gone#Top|one]], then [two](gone.md#top) and [[Gone|three]]")
    offered = [f["suggested_actions"][1]["arguments"] for f in wiki.reply["diagnostics"]["new"]]
    assert [each["old_text"] for each in offered] == ["[[Gone#Top|one]]", "[two](gone.md#top)"]
    wiki.wiki_update(**offered[0], content="one")
    (finding,) = wiki.reply["diagnostics"]["new"]
    assert finding["suggested_actions"][1]["arguments"]["old_text"] == "[[Gone|three]]"


def test_groups_that_cannot_be_fused_can_be_parted(wiki):
    by_hand("tree.md", "- A\n  - [[a|T]]\n- a\n  - [[b|T]]\n", "a.md", "b.md")(wiki)
    (finding,) = wiki.wiki_diagnostics()
    wiki.kms_move_index(**finding["suggested_actions"][1]["arguments"], new_parent_path="/A")
    assert wiki.wiki_diagnostics() == []


def test_an_edit_in_people_comes_last_and_says_whose_it_is(wiki, root):
    put(root, "people/ann.md", "[[Gone]]")
    (finding,) = wiki.wiki_diagnostics()
    assert ["a person" in action["description"] for action in finding["suggested_actions"]] == [False, False, True]


@pytest.mark.parametrize(
    ("name", "title", "offered"),
    [("粘土", "粘土的可塑性", "粘土 · 可塑性"), ("Clay", "Clayware", "Clay · Clayware"), ("Clay", "Clay:", None)],
)
def test_a_new_title_names_its_entity_once(wiki, name, title, offered):
    facet(wiki, title, entities=[name], mount="")
    (finding,) = wiki.wiki_diagnostics(code="knowledge.title_missing_entity_prefix")
    assert finding["suggested_actions"][0]["arguments"].get("new_title") == offered


def test_what_only_looks_like_a_fault_is_left_alone(wiki, root):
    facet(wiki, "Clay · 自定义饱和度", "```\n# one\n# two\n**bold**\n[[x]]\n```\n**a** and **b**\n\n# Just one")
    wiki.kms_create_knowledge(
        title="Clay · Water and heat", knowledge_type="relation", entities=["Clay"], content="[[Clay]]"
    )
    wiki.kms_link_orphans()
    put(
        root,
        "notes/Friend.md",
        "---\ntype: person\nstatus: active\n---\n**Bold**\n# A\n# B\n![[a.png]]\n## Timeline\n- 2026-01-01 Met",
    )
    put(root, "a.png", "")
    put(root, "Daily.md", "---\ncreated: {{date}} {{time}}\n---\n[[{{yesterday}}]] %% [[Later]] %% <!-- [[Old]] -->")
    put(root, "entities/acme.md", "---\ntype: entity\nstatus: active\n---\n# Acme\n\n## Summary\nA firm.\n## Notes")
    for name in ("Python 3.11", "Python 3.12", "Glaze", "Glare"):
        wiki.create(name)
    assert wiki.wiki_diagnostics() == []


def test_a_write_reports_only_its_own_doing(wiki, root):
    put(root, "a.md", "".join(f"[[Page {number}]] " for number in range(3)))
    wiki.create("Page 1", content="".join(f"[[Other {number}]] " for number in range(12)))
    diagnostics = wiki.reply["diagnostics"]
    assert [each["message"] for each in diagnostics["resolved"]] == ["[[Page 1]] in 'a' leads nowhere."]
    assert (len(diagnostics["new"]), diagnostics["omitted"]) == (10, {"new": 2})
    assert diagnostics["totals"] == {"Error": 0, "Warning": 14, "Information": 0, "Hint": 0}
    assert len(wiki.wiki_diagnostics(path="entities/", severity="WARNING", limit=5)) == 5 and wiki.reply["total"] == 12
    assert len(wiki.wiki_diagnostics(path="a", code="page")) == 2
    wiki.wiki_undo()
    assert len(wiki.reply["diagnostics"]["new"]) == 1


def test_locations(wiki):
    facet(wiki, "Clay · Overview")
    facet(wiki, "Clay · Colour", mount="")
    wiki.kms_create_index(parent_ref="Clay", title="Empty")
    located = {each["code"]: each["location"] for each in wiki.wiki_diagnostics()}
    assert located == {
        "knowledge.vague_title": "Root > Clay > Clay · Overview [knowledge]",
        "knowledge.orphan": "(orphan) Clay · Colour",
        "index.empty_leaf": "Root > Clay > Empty",
    }
    assert len(wiki.wiki_diagnostics(path="/Clay")) == 2


def test_reads_run_no_rule_and_an_append_reruns_one_page(wiki, monkeypatch):
    for name in NAMES:
        wiki.create(name, content="[[Kiln]]")
    checked, real = [], engine.check
    monkeypatch.setattr(
        engine, "check", lambda scene, subject, *rest: checked.append(subject) or real(scene, subject, *rest)
    )
    wiki.wiki_get(page_id="kiln")
    wiki.wiki_diagnostics()
    wiki.wiki_append_timeline(page_id="kiln", event="Fired")
    assert checked == ["file:entities/kiln.md"]


def test_the_timeline_wins_until_the_summary_is_rewritten(wiki, root):
    def stale():
        return wiki.wiki_get(page_id="kiln")["stale_summary"]

    page = root / wiki.create(content=f"{SUMMARY} [[Clay]]", key_facts=FACTS)
    wiki.create("Clay")
    wiki.wiki_review(page_id="kiln")
    assert not stale()
    page.write_text(page.read_text() + "- 2026-01-01 Added by hand\n")
    wiki.wiki_rename(page_id="Clay", new_name="Earth")
    assert stale() and "page.stale_summary" in wiki.warnings
    page.write_text(page.read_text().replace("insulated", "heated"))
    assert not stale()
    wiki.wiki_append_timeline(page_id="kiln", event="Cracked")
    wiki.wiki_update(page_id="kiln", section="summary", content="Cracked now")
    assert not stale()
    wiki.wiki_undo()
    assert stale()
    wiki.wiki_review(page_id="kiln", summary_holds=True)
    assert [each["code"] for each in wiki.reply["diagnostics"]["resolved"]] == ["page.stale_summary"] and not stale()


def test_rules_can_be_turned_off(open_wiki, monkeypatch):
    monkeypatch.setenv("WIKI_DISABLED_RULES", "page.stale_summary, index")
    wiki = open_wiki()
    wiki.kms_create_index(parent_ref="/", title="Empty")
    event(wiki, source="log")
    assert wiki.reply["diagnostics"]["new"] == wiki.wiki_diagnostics() == []
    assert not wiki.wiki_get(page_id="kiln")["stale_summary"]
    monkeypatch.setenv("WIKI_DISABLED_RULES", "page.stale")
    with pytest.raises(InvalidInputError, match=r"WIKI_DISABLED_RULES.*page\.stale_summary"):
        open_wiki()


def random_kms_call(wiki, random):
    one, other = random.sample(NAMES, 2)
    title, place = f"{one} · {random.choice(['Use', 'Overview'])}", random.choice(["/", f"/{other}"])
    calls = [
        *[("kms_create_entity", {"names": [one], "definition": "x"})] * 2,
        ("kms_create_entity", {"names": [f"Earthenware{random.choice(['', 's', 'd'])}"], "definition": "x"}),
        ("kms_update_entity", {"id": one, "names": [f"{other} two"] * random.randrange(2)}),
        ("kms_delete_entity", {"id": one}),
        *[
            (
                "kms_create_knowledge",
                {"title": title, "knowledge_type": "aspect", "entities": [one], "content": f"[[{other}]]"},
            )
        ]
        * 3,
        ("kms_rename_knowledge", {"current_title": title, "new_title": f"{other} · Use"}),
        ("kms_delete_knowledge", {"title": title}),
        *[("kms_create_index", {"parent_ref": place, "title": one})] * 2,
        ("kms_link_orphans", {}),
        ("kms_link_orphans", {"parent_ref": place, "knowledge_titles": [one]}),
        ("kms_delete_index", {"title": title}),
        ("kms_move_index", {"index_path": f"/{one}", "new_parent_path": place}),
        ("kms_merge_subtree", {"sub_root_title": one, "target_parent_title": place}),
        ("knowledge_write", {"category": "fixes", "content": f"{ENTRY} [[{one}]]"}),
        ("knowledge_dedup", {"dry_run": False}),
    ]
    tool, arguments = random.choice(calls)
    with suppress(*REFUSALS):
        wiki.wiki.call(tool, **arguments)


@pytest.mark.parametrize("seed", range(4))
def test_incremental_diagnostics_equal_a_full_run(open_wiki, root, tmp_path, seed):
    random, agents = Random(seed), [open_wiki(), open_wiki()]
    for round_number in range(4):
        for _ in range(30):
            random.choice([random_call, random_kms_call, random_kms_call])(random.choice(agents), random)
        name = random.choice(NAMES)
        put(root, f"{round_number}/{name}.md", f"[[{random.choice(NAMES)}]]")
        put(root, "tree.md", files(root).get("tree.md", b"") + f"- [[{name}]]\n".encode())
        for path, content in files(root).items():
            put(tmp_path / f"copy{round_number}", path, content)
        with closing(Agent(tmp_path / f"copy{round_number}")) as fresh:
            assert agents[0].wiki_diagnostics(limit=1000) == fresh.wiki_diagnostics(limit=1000) != []


def test_correcting_a_repeated_link_changes_only_the_links(wiki, root):
    page = put(root, "Page.md", "A hierarchy; see [[Tag]]. Searching [[Tag]] works.\n")
    put(root, "Tags.md", "")
    meant, _, correct, _ = wiki.wiki_diagnostics()[0]["suggested_actions"]
    wiki.wiki.call(correct["tool"], **correct["arguments"], content="labels")
    assert page.read_text() == "A hierarchy; see labels. Searching labels works.\n"
    wiki.wiki_undo()
    wiki.wiki.call(meant["tool"], **meant["arguments"])
    assert page.read_text() == "A hierarchy; see [[Tags|Tag]]. Searching [[Tags|Tag]] works.\n"

    put(root, "Page.md", "Type `[[Tag]]` for it.\nSee [[Tag]].\n")
    meant, _, correct, _ = wiki.wiki_diagnostics()[0]["suggested_actions"]
    assert correct["arguments"]["old_text"] == "See [[Tag]]." and "all of `old_text`" in correct["description"]
    wiki.wiki.call(meant["tool"], **meant["arguments"])
    assert page.read_text() == "Type `[[Tag]]` for it.\nSee [[Tags|Tag]].\n"


def test_an_imported_id_is_not_offered_as_a_name(wiki, root):
    nameless = {"canonical_name": "21111111-1111-4111-8111-111111111111", "names": [], "definition": "A thing"}
    put(root, "registry.json", json.dumps({"entities": {"ent_1": nameless}}))
    assert wiki.wiki_diagnostics()[0]["suggested_actions"][0]["needs"] == ["lang", "full"]


def test_no_action_writes_a_wikilink_that_cannot_hold_its_path(wiki, root):
    for path in ("x [1]/n.md", "y/n.md"):
        put(root, path, "")
    put(root, "Page.md", "[[n]]")
    odd, plain = wiki.wiki_diagnostics()[0]["suggested_actions"]
    assert (odd["needs"], plain["arguments"]["content"]) == (["content"], "[[y/n|n]]")


@pytest.mark.parametrize("names", [("Backlink", "Backlinks"), ("Backlinks", "Backlink")])
def test_the_fuller_of_two_namesakes_stays_and_a_profile_gets_actions_that_it_can_send(wiki, names):
    full = wiki.create(names[0], content="All the pages that link to this one, with the words around each link.")
    wiki.create(names[1])
    assert "call wiki_merge" in wiki.warnings
    (finding,) = wiki.wiki_diagnostics()
    assert finding["suggested_actions"][0]["arguments"]["into"] == full

    async def listed():
        async with Client(create_server(Worker(wiki.wiki._store), offered("core"))) as client:
            return (await client.call_tool("wiki_diagnostics", {})).structured_content["result"][0]

    assert [action["tool"] for action in anyio.run(listed)["suggested_actions"]] == ["wiki_update"] * 2


def test_a_repeated_listing_follows_a_change_that_keeps_the_count(wiki, open_wiki, root):
    other = open_wiki()
    for target in ("Anagama", "Bisque"):
        put(root, "a.md", f"See [[{target}]].\n")
        other.wiki_diagnostics()
        for _ in range(2):
            (listed,) = wiki.wiki_diagnostics(code="page.broken_link")
            assert target in listed["message"]
    assert wiki.wiki_diagnostics(code="page.broken_link", severity="hint") == []
