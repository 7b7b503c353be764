"""YAML values, as they are read and written."""

import yaml

from wiki_kb.formats import yaml_values


def test_the_usual_frontmatter_is_read():
    text = 'title: "Kiln: gas"\nurl: https://example.org/a\ntags: [a, 2]\naliases:\n  - Big oven\ndue:\n'
    assert list(yaml_values.load(text).values()) == ["Kiln: gas", "https://example.org/a", ["a", 2], ["Big oven"], None]


def test_emoji_and_rare_characters_are_written_as_they_are():
    text = "Kiln: 🔥 𠮷 \\U0001F525"
    assert yaml_values.render(text) == '"Kiln: 🔥 𠮷 \\\\U0001F525"'
    assert yaml.safe_load(yaml_values.render(text)) == text
