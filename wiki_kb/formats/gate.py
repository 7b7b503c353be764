"""The quality gate."""

from wiki_kb.formats.names import one_line
from wiki_kb.formats.page import SUMMARY, Page
from wiki_kb.formats.timeline import split_source

SUMMARY_CHARS = 50
KEY_FACTS = 2


def summary_length(page: Page) -> int:
    return len(one_line(split_source(page.part(SUMMARY))[0]))


def gate_failures(page: Page) -> list[str]:
    """What keeps a page from being active."""
    missing = []
    if (length := summary_length(page)) < SUMMARY_CHARS:
        missing.append(f"The summary has {length} of the {SUMMARY_CHARS} characters that it needs")
    if (count := len(page.facts)) < KEY_FACTS:
        missing.append(f"Key Facts has {count} of the {KEY_FACTS} list items that it needs")
    return missing
