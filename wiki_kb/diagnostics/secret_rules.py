"""The rule about secrets. It is the only one that applies to sources."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice

from wiki_kb.diagnostics.context import RuleContext
from wiki_kb.diagnostics.rule import DOCUMENTS, PER_PAGE, Finding, Fix, Severity, rule
from wiki_kb.formats.entity import Entity
from wiki_kb.formats.markdown import line_number
from wiki_kb.formats.page import Page
from wiki_kb.formats.secrets import REDACTED, find_secrets
from wiki_kb.formats.sources import is_source

_ADVICE = "Tell the owner to revoke it and to run `wiki-kb forget -`, since the history keeps it even after an edit."


@rule("page.secret", Severity.WARNING, *DOCUMENTS, "source", "entity")
def secret(context: RuleContext, subject: Page | Entity) -> Iterator[Finding]:
    """A file or a definition holds something shaped like a key, a token or a private key, which every agent, backup
    and remote can then read. An edit leaves it in the history: only `wiki-kb forget` removes it from there."""
    if isinstance(subject, Entity):
        yield from _in_definition(subject)
        return
    seen = Counter[str]()
    for found in islice(find_secrets(subject.text), PER_PAGE):
        seen[found.kind] += 1
        message = f"Line {line_number(subject.text, found.start)} holds what looks like {found.kind}. {_ADVICE}"
        yield Finding(message, [_fix(subject, found.start)], f"{found.kind} {seen[found.kind]}")


def _fix(page: Page, offset: int) -> Fix:
    if is_source(page.path) or not page.body_start <= offset < page.truth_end:
        return Fix("Read it, and ask a person to remove it.", "wiki_get", {"page_id": page.path})
    arguments = {"page_id": page.path, "section": "body", "content": REDACTED, "replace_all": True}
    return Fix("Meanwhile, take it out of the page.", "wiki_update", arguments, ["old_text"])


def _in_definition(entity: Entity) -> Iterator[Finding]:
    # An entity with a page repeats that page's description, which has a finding of its own.
    if not entity.primary_page and (found := next(find_secrets(entity.definition), None)):
        fix = Fix("Meanwhile, rewrite the definition.", "kms_update_entity", {"id": entity.id}, ["definition"])
        yield Finding(f"The definition holds what looks like {found.kind}. {_ADVICE}", [fix])
