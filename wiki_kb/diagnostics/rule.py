"""One declaration per rule: a function with a docstring, a code and a severity."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, TypeVar

from wiki_kb.formats.page import Page

Check = TypeVar("Check", bound=Callable[..., Iterable["Finding"]])


class Severity(IntEnum):
    ERROR = 0
    WARNING = 1
    INFORMATION = 2
    HINT = 3

    @property
    def label(self) -> str:
        return self.name.title()


@dataclass(frozen=True)
class Fix:
    """A tool call that mends a finding, once the agent has added the arguments in `needs`."""

    description: str
    tool: str
    arguments: dict[str, Any]
    needs: Sequence[str] = ()
    # Complete, takes nothing away and guesses at nothing, so `wiki-kb check --fix` may send it unasked.
    safe: bool = False
    # For a button, where the description does not suit one.
    label: str = ""
    # What to offer in its place where the finding stands for several pages.
    for_all_pages: "Fix | None" = None


@dataclass(frozen=True)
class Finding:
    message: str
    fixes: Sequence[Fix]
    # Tells apart the findings of one rule about one subject, wherever that subject is moved.
    key: str = ""
    # Findings of one rule that share a cause are listed as one. So are those that share a wider cause, if many do:
    # it is a clause, for the message.
    cause: str = ""
    wider_cause: str = ""


@dataclass(frozen=True)
class Rule:
    code: str
    severity: Severity
    # What the check is given: an "entity", a tree "group", or a document: a "page", "facet" or "entry".
    kinds: tuple[str, ...]
    check: Callable[..., Iterable[Finding]]

    @property
    def href(self) -> str:
        return "kms://diagnostics/" + self.code.replace(".", "/").replace("_", "-")

    @property
    def rationale(self) -> str:
        return inspect.getdoc(self.check) or ""

    @property
    def explanation(self) -> str:
        return f"# {self.code}\n\nSeverity: {self.severity.label}\n\n{self.rationale}\n"


RULES: dict[str, Rule] = {}
DOCUMENTS = ("page", "facet", "entry")
# Longer content is not repeated inside an action.
QUOTED_CHARS = 1_500
# The most findings that one rule makes of one page.
PER_PAGE = 100


def update(page: Page, description: str, section: str, label: str = "", **arguments: str) -> Fix:
    needs = [] if "content" in arguments else ["content"]
    return Fix(description, "wiki_update", {"page_id": page.path, "section": section, **arguments}, needs, label=label)


def rule(code: str, severity: Severity, *kinds: str) -> Callable[[Check], Check]:
    """Declare a rule. It may read only its subject and its RuleContext, which records each lookup."""

    def declare(check: Check) -> Check:
        RULES[code] = Rule(code, severity, kinds, check)
        return check

    return declare
