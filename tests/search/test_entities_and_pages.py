"""The registry and the pages each know of names that only the other has."""

from support import put


def test_a_vaults_page_is_suggested_for_a_name_that_the_registry_lacks(wiki, root):
    put(root, "people/Zoë Yew.md", "---\naliases: [The potter]\n---\nShe fires the kiln.\n")
    put(root, "people/张伟明.md", "陶艺师\n")
    wiki.create("Zoetrope")
    for name in ("the potter", "Zoe", "Yew, Zoe", "Zoe Yaw"):
        wiki.entity_resolve(name=name)
        assert "people/Zoë Yew.md" in wiki.warnings and "zoetrope" not in wiki.warnings, name
    assert wiki.kms_search_entity(keyword="伟明") == [] and "people/张伟明.md" in wiki.warnings
    assert wiki.entity_resolve(name="Nobody") is None and not wiki.warnings
    assert wiki.kms_search_entity(keyword="Zoetrope") and not wiki.warnings


def test_search_finds_an_entity_that_has_no_page(wiki, root):
    put(root, "note.md", "The shelves were swept.\n")
    names = [{"full": "Raku firing", "abbr": "RF"}, {"full": "乐烧"}]
    entity = wiki.kms_create_entity(names=names, definition="Pots leave the kiln while they glow")
    for query in ("raku firing", "RF", "什么是乐烧", "glowing pots", "Who taught us raku firing last spring?"):
        (hit,) = wiki.wiki_search(query=query)
        assert (hit["kind"], hit["entity_id"], hit["snippet"]) == ("entity", entity["id"], entity["definition"]), query
    assert wiki.found("raku", path="note") == wiki.found("pots of blue paint") == wiki.found('"pots glow"') == []

    wiki.kms_update_entity(id=entity["id"], definition="A quick way to crackle a glaze")
    assert (wiki.found("crackle"), wiki.found("glowing pots")) == (["registry.json"], [])
    path = wiki.create("Raku firing")
    assert wiki.found("raku firing") == [path]
