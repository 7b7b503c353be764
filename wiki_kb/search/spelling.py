"""The store's own words that a typed word may stand for: longer ones that it starts, and ones that it is a typo of."""

import json
from string import ascii_lowercase

from rapidfuzz import process
from rapidfuzz.distance import OSA

from wiki_kb.index.cache import Database, starting_with

_MOST = 8
_SHORTEST_PREFIX = 3
_SHORTEST_TYPO = 4
_TWO_EDITS_FROM = 9


def completions(db: Database, word: str) -> list[str]:
    if len(word) < _SHORTEST_PREFIX or not word.isalpha():
        return []
    query = "SELECT word FROM words WHERE word > ? AND word < ? ORDER BY length(word), word LIMIT ?"
    return [row[0] for row in db.execute(query, (*starting_with(word), _MOST))]


def corrections(db: Database, word: str) -> list[str]:
    """Nearest first. Numbers and codes have none: a near one is another thing."""
    if len(word) < _SHORTEST_TYPO or not word.isalpha():
        return []
    edits = 2 if len(word) >= _TWO_EDITS_FROM else 1
    # Only words with the same initial are scanned. A typo in the initial itself has few enough forms to look up.
    other_initials = [word[1:], word[1] + word[0] + word[2:]]
    other_initials += [letter + rest for letter in ascii_lowercase for rest in (word, word[1:])]
    known = db.execute(
        """SELECT group_concat(word, ' ') FROM (
            SELECT word FROM words WHERE word > ? AND word < ? AND length(word) BETWEEN ? AND ?
            UNION ALL SELECT word FROM words WHERE word IN (SELECT value FROM json_each(?)))""",
        (*starting_with(word[0]), len(word) - edits, len(word) + edits, json.dumps(other_initials)),
    ).fetchone()[0]
    near = process.extract(word, (known or "").split(), scorer=OSA.distance, score_cutoff=edits, limit=_MOST)
    return [match[0] for match in near if match[0] != word]
