from support import put


def test_facets_with_no_entity_are_grouped_by_the_start_of_their_titles(wiki, root):
    for number, title in enumerate(["Glaze · Faults", "Glaze · Recipes", "Odds and ends"]):
        put(root, f"facets/{number}.md", f"---\nkind: facet\ntitle: {title}\n---\nText.")
    wiki.kms_link_orphans()
    assert (root / "tree.md").read_text(encoding="utf-8").splitlines()[-5:] == [
        "- Glaze",
        "  - [[facets/0|Glaze · Faults]]",
        "  - [[facets/1|Glaze · Recipes]]",
        "- Unsorted",
        "  - [[facets/2|Odds and ends]]",
    ]
