"""The quality gate."""

from wiki_kb.formats.names import one_line
from wiki_kb.formats.page import SUMMARY, Page

SUMMARY_CHARS = 50
KEY_FACTS = 2


def shortfalls(page: Page) -> list[str]:
    """What keeps a page from being active."""
    missing = []
    if (length := len(one_line(page.part(SUMMARY)))) < SUMMARY_CHARS:
        missing.append(f"The summary has {length} characters and needs {SUMMARY_CHARS} or more")
    if (count := len(page.facts)) < KEY_FACTS:
        missing.append(f"Key Facts has {count} list item{'' if count == 1 else 's'} and needs {KEY_FACTS} or more")
    return missing
