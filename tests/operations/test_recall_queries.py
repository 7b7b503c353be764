"""The brief, the timeline and the filters that they share with search."""

import pytest
from support import put


@pytest.mark.parametrize(("words", "times"), [(3, 1), (300, 1), (1_900, 2)])
def test_the_brief_repeats_a_pinned_pages_event_only_if_it_was_cut(wiki, root, words, times):
    event = "Moved to Leeds" + " far" * words
    put(root, "Me.md", f"---\npinned: true\n---\nI throw pots.\n\n## Timeline\n\n- **2026-03-14** | {event}\n")
    assert wiki.wiki_brief(max_tokens=3_000).count("Moved to Leeds") == times
