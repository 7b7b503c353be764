"""What a property's value equals in a condition."""

import pytest

from wiki_kb.formats.property_values import comparables


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("[[people/Dana#Work|Dee]]", ["dana", "people/dana", "dee"]),
        ("Ask [[Dana]]", ["ask dana", "dana"]),
        ("[[C#]]", ["c#"]),
        ("![[kiln.png]]", ["kiln.png"]),
        ("[Kiln](https://example.org/Kiln_(oven))", ["kiln"]),
        ("[not a link]", ["[not a link]"]),
    ],
)
def test_a_link_is_read_as_it_is_in_a_page(value, expected):
    assert comparables(value) == expected
