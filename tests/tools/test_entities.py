import json

import pytest
from support import files, git, put, unchanged

from wiki_kb import DamagedFileError, NotFoundError, ReadOnlyError


def test_similar_names_stay_apart_and_title_words_are_no_aliases(wiki):
    names = ["Apache Kafka", "Apache", "Apache Kafka Streams", "Apache Kafkas"]
    ids = [wiki.entity_register(name=name, type="entity")["id"] for name in names]
    assert len(set(ids)) == 4
    assert "entity_merge" in wiki.warnings
    wiki.create("Lantern (Dashboard)")
    assert [entity["aliases"] for entity in wiki.entity_list()] == [
        *([name.lower()] for name in names),
        ["lantern (dashboard)", "lantern-dashboard"],
    ]


def test_registering_a_name_again_adds_its_aliases(wiki):
    first = wiki.entity_register(name="PostgreSQL", type="entity", aliases=["pg"])
    again = wiki.entity_register(name="postgresql", type="entity", aliases='["Postgres"]')
    assert (again["id"], again["existed"], again["aliases"]) == (first["id"], True, ["postgresql", "pg", "postgres"])
    assert wiki.entity_register(name="pg", type="entity")["id"] == first["id"] and not wiki.commit
    assert wiki.entity_register(name="Paul Graham", type="person", aliases=["PG"])["aliases"] == ["paul graham"]
    assert first["id"] in wiki.warnings
    assert [entity["canonical_name"] for entity in wiki.entity_list(type="person")] == ["Paul Graham"]


@pytest.mark.parametrize(
    ("name", "expected", "match"),
    [
        ("APACHE  kafka", "Apache Kafka", "exact"),
        ("卡夫卡", "Apache Kafka", "exact"),
        ("Apache Kafak", "Apache Kafka", "fuzzy"),
        ("kafka", "Apache Kafka", "fuzzy"),
        ("Kafka Apache", "Apache Kafka", "fuzzy"),
        ("青鸟", "青鸟助手", "fuzzy"),
    ],
)
def test_resolve_says_how_it_matched(wiki, name, expected, match):
    wiki.entity_register(name="Apache Kafka", type="entity", aliases=["卡夫卡"])
    wiki.entity_register(name="青鸟助手", type="entity")
    found = wiki.entity_resolve(name=name)
    assert (found["canonical_name"], found["match"], found["score"] == 1) == (expected, match, match == "exact")
    assert wiki.entity_resolve(name="Zeppelin") is None


def test_a_page_joins_the_entity_that_has_its_name(wiki):
    entity = wiki.entity_register(name="Kiln", type="entity")
    assert wiki.wiki_create(name="Kiln", type="entity", description="x")["entity_id"] == entity["id"]


def test_merge_moves_names_and_links_and_can_be_undone(wiki, root):
    old = wiki.wiki_create(name="Beacon", type="entity", description="x", aliases=["BB"])["entity_id"]
    new = wiki.wiki_create(name="Lantern", type="entity", description="x")["entity_id"]
    wiki.create("Ops", content="See [[beacon]], [[BB|the board]] and [[beacon#Key Facts]].")
    before = files(root)
    merged = wiki.entity_merge(id1=old, id2="Lantern")
    assert (merged["success"], merged["merged_id"], merged["into_id"]) == (True, old, new)
    assert {wiki.entity_resolve(name=name)["id"] for name in (old, "bb", "Beacon")} == {new}
    summary = wiki.wiki_get(page_id="ops")["executive_summary"]
    assert summary == "See [[lantern]], [[lantern|the board]] and [[beacon#Key Facts]]."
    assert wiki.wiki_get(page_id=old)["title"] == "Lantern"
    assert json.loads((root / "registry.json").read_text())["entities"][new]["related_pages"] == ["entities/beacon.md"]
    wiki.wiki_undo()
    assert files(root) == before


def test_the_registry_keeps_a_persons_keys_and_layout(wiki, root):
    wiki.create()
    data = json.loads((root / "registry.json").read_text()) | {"mine": ["注"]}
    put(root, "registry.json", "\ufeff" + json.dumps(data, indent=4, ensure_ascii=False).replace("\n", "\r\n"))
    wiki.entity_register(name="Clay", type="entity")
    saved = (root / "registry.json").read_bytes().decode()
    assert saved.startswith('\ufeff{\r\n    "version": 1,') and '"mine": [\r\n        "注"' in saved


@pytest.mark.parametrize(
    "damage",
    [
        "",
        '{"entities": {',
        "[]",
        "{}",
        '{"entities": {"e": 1}}',
        '{"entities": {}, "entities": {}}',
        "[" * 100_000,
        b"\xff\x00\xfe",
    ],
    ids=range(8),
)
def test_a_damaged_registry_is_never_overwritten(wiki, root, damage):
    wiki.create()
    sound = wiki.commit
    put(root, "registry.json", damage)
    with unchanged(root), pytest.raises(DamagedFileError, match=f"git checkout {sound[:12]} -- registry.json"):
        wiki.create("Clay")
    assert wiki.entity_resolve(name="kiln")["match"] == "exact" and "damaged" in wiki.warnings
    assert wiki.found("kiln") == ["entities/kiln.md"]
    assert wiki.check("registry")["status"] == "error"
    wiki.wiki_append_timeline(page_id="kiln", event="Pages can still be written")
    git(root, "checkout", sound[:12], "--", "registry.json")
    assert wiki.create("Clay")


def test_a_newer_format_opens_read_only(wiki, root):
    wiki.create()
    put(root, "registry.json", '{"format": 2, "things": []}')
    assert wiki.wiki_get(page_id="kiln")["title"] == "Kiln"
    with unchanged(root), pytest.raises(ReadOnlyError, match="newer format"):
        wiki.wiki_append_timeline(page_id="kiln", event="x")


def test_a_great_many_aliases_do_not_overfill_a_reply(wiki):
    wiki.entity_register(name="Kiln", type="entity", aliases=[f"{n} {'x' * 150}" for n in range(400)])
    for shown in (wiki.reply["result"], wiki.entity_resolve(name="Kiln"), wiki.entity_list()[0]):
        assert len(str(shown)) < 30_000 and "registry.json" in shown["more_aliases"]


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("entity_register", {"name": "Ann", "type": "person"}),
        ("kms_create_entity", {"names": ["Ann"], "definition": "A potter"}),
    ],
)
def test_a_hand_written_page_becomes_its_entitys_page(wiki, root, tool, arguments):
    page = put(root, "people/ann.md", "# Ann\n")
    assert wiki.entity_resolve(name="Ann") is None and "entity_register" in wiki.warnings
    entity = wiki.wiki.call(tool, **arguments)["result"]
    assert wiki.wiki_get(page_id=entity["id"])["page_path"] == "people/ann.md"
    assert (wiki.entity_resolve(name="Ann")["type"], page.read_text()) == ("person", "# Ann\n")


def test_an_entity_is_told_how_to_reach_a_page_written_later(wiki, root):
    entity = wiki.entity_register(name="Clay", type="entity")
    put(root, "Clay.md", "")
    with pytest.raises(NotFoundError, match=r"entity_register ties it to Clay\.md"):
        wiki.wiki_get(page_id=entity["id"])
    wiki.entity_register(name="Clay", type="entity")
    assert wiki.wiki_get(page_id=entity["id"])["page_path"] == "Clay.md"
