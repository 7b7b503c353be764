"""Which pages a text names, by title or alias."""

import json
from itertools import pairwise
from typing import NamedTuple

from wiki_kb.index.cache import Database

# A name that more pages share than this points at none of them.
_NAMESAKES = 12


class Mention(NamedTuple):
    doc: int
    run: str
    name: str
    # False for a name without its qualifier, such as "Mercury" for "Mercury (planet)".
    whole: bool


def mentions_in(db: Database, terms: str) -> list[Mention]:
    """The names in a spaced text, leaving out one that is only there as part of a longer one."""
    words = terms.split()
    heads = json.dumps(list({*words, *map(" ".join, pairwise(words))}))
    rows = db.execute(
        "SELECT doc, run, name, whole FROM json_each(?) CROSS JOIN name_terms ON head = value WHERE instr(?, run)",
        (heads, terms),
    )
    by_run: dict[str, list[Mention]] = {}
    for row in rows:
        by_run.setdefault(row["run"], []).append(Mention(*row))
    found = []
    for run in sorted(by_run, key=lambda run: (-len(run), run)):
        if run in terms:
            terms = terms.replace(run, "|")
            namesakes = by_run[run]
            if len(namesakes) > _NAMESAKES:
                namesakes = [mention for mention in namesakes if mention.whole]
            found += namesakes if len(namesakes) <= _NAMESAKES else []
    return found


def names_of(db: Database, doc: int) -> list[Mention]:
    return [Mention(*row) for row in db.execute("SELECT doc, run, name, whole FROM name_terms WHERE doc = ?", (doc,))]
