"""The short cut for plain frontmatter reads it exactly as the YAML parser does."""

import yaml
from hypothesis import example, given, settings
from hypothesis import strategies as st

from wiki_kb.formats import yaml_values

PIECES = [*"a1 ,:#\"'-[]{}*&!?.\\\té\u00a0\u2028", "true", "null", "1.10", "  ", ": ", "x", "b c", "\n"]
TEXT = st.lists(st.sampled_from(PIECES), max_size=3).map("".join)
SHAPES = [
    " a{}",
    " {}b",
    " a{}b",
    ' "{}"',
    " [a{}]",
    " [a, 1{}]",
    " []",
    "\n- a{}",
    "\n  - 1\n  - a{}",
    "\n - a\n{}- b",
    "{}",
]
ENTRY = st.builds(
    lambda key, shape, text: f"{key}:{shape.format(text)}\n",
    st.sampled_from(["a", "1", "b-c"]),
    st.sampled_from(SHAPES),
    TEXT,
)


@settings(max_examples=600)
@given(st.lists(ENTRY, min_size=1, max_size=2).map("".join))
@example("tags:\n  - a\n   - b\n")
@example("title: a\n  b\n")
def test_it_agrees_with_the_parser(text):
    if (simple := yaml_values._simple_mapping(text)) is not None:
        assert repr(simple) == repr(yaml_values.node_value(yaml.compose(text, Loader=yaml.SafeLoader)))


def test_it_takes_the_usual_frontmatter():
    text = 'title: "Kiln: gas"\nurl: https://example.org/a\ntags: [a, 2]\naliases:\n  - Big oven\ndue:\n'
    assert list(yaml_values._simple_mapping(text).values()) == [
        *("Kiln: gas", "https://example.org/a", ["a", 2], ["Big oven"], None)
    ]


def test_emoji_and_rare_characters_are_written_as_they_are():
    text = "Kiln: 🔥 𠮷 \\U0001F525"
    assert yaml_values.render(text) == '"Kiln: 🔥 𠮷 \\\\U0001F525"'
    assert yaml.safe_load(yaml_values.render(text)) == text
