"""The frontmatter key `conflicts`: the pairs of texts that a sync kept both of, until somebody chooses."""

import json
import re
from typing import Any, NamedTuple

from wiki_kb.formats.encoding import content_hash
from wiki_kb.formats.frontmatter_edit import copy_key
from wiki_kb.formats.page import Page
from wiki_kb.formats.page_edit import without_empty_frontmatter

CONFLICTS = "conflicts"


class Rivals(NamedTuple):
    """Two texts that follow one another in the body, or two values of a frontmatter `key`, which holds the first."""

    first: Any
    second: Any
    key: str = ""

    @property
    def id(self) -> str:
        return content_hash(_yaml(self).encode())[:8]

    def span(self, page: Page) -> tuple[int, int] | None:
        """Where the two texts stand."""
        pattern = re.compile(rf"{re.escape(str(self.first))}\s*{re.escape(str(self.second))}")
        return found.span() if (found := pattern.search(page.text, page.body_start)) else None

    def is_open(self, page: Page) -> bool:
        """Whoever has rewritten either one has settled the matter."""
        if self.key:
            return bool(page.frontmatter.values.get(self.key) == self.first)
        return self.span(page) is not None


def recorded(page: Page) -> list[Rivals]:
    """Empty too where the key is the owner's own, with something else in it."""
    items = page.frontmatter.values.get(CONFLICTS)
    if not isinstance(items, list) or not all(isinstance(i, dict) and {"first", "second"} <= i.keys() for i in items):
        return []
    return [Rivals(item["first"], item["second"], str(item.get("key", ""))) for item in items]


def with_record(page: Page, rivals: list[Rivals]) -> Page:
    """Record those that are still open, and no others."""
    if not recorded(page) and (not rivals or CONFLICTS in page.frontmatter.values):
        return page
    items = [{key: value for key, value in each._asdict().items() if value or key != "key"} for each in rivals]
    lines = dict.fromkeys(
        f"  - {_yaml(item)}\n" for item, each in zip(items, rivals, strict=True) if each.is_open(page)
    )
    text = copy_key(page.text, CONFLICTS, f"---\n{CONFLICTS}:\n{''.join(lines)}---\n" if lines else "")
    return without_empty_frontmatter(Page(text, page.path))


def without_settled(page: Page) -> Page:
    """Drop the records whose texts an edit has rewritten."""
    rivals = recorded(page)
    return page if all(each.is_open(page) for each in rivals) else with_record(page, rivals)


def with_value(page: Page, key: str, value: Any) -> Page:
    return Page(copy_key(page.text, key, f"---\n{key}: {_yaml(value)}\n---\n"), page.path)


def _yaml(value: Any) -> str:
    """JSON is YAML on one line, once the characters that YAML forbids or takes for line breaks are escaped."""
    text = json.dumps(value, ensure_ascii=False)
    return re.sub("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]", lambda found: f"\\u{ord(found[0]):04x}", text)
