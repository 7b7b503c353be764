"""The store's own words that a typed word may stand for: longer ones that it starts, and ones a slip away."""

import json
from string import ascii_lowercase

from rapidfuzz import process
from rapidfuzz.distance import OSA

from wiki_kb.index.cache import Database

_MOST = 8
_SHORTEST_PREFIX = 3
_SHORTEST_TYPO = 4
_TWO_SLIPS_FROM = 9
_LAST_CHARACTER = "\U0010ffff"


def completions(db: Database, word: str) -> list[str]:
    if len(word) < _SHORTEST_PREFIX or not word.isalpha():
        return []
    query = "SELECT word FROM words WHERE word > ? AND word < ? ORDER BY length(word), word LIMIT ?"
    return [row[0] for row in db.execute(query, (word, word + _LAST_CHARACTER, _MOST))]


def corrections(db: Database, word: str) -> list[str]:
    """Nearest first. Numbers and codes have none: a near one is another thing."""
    if len(word) < _SHORTEST_TYPO or not word.isalpha():
        return []
    slips = 2 if len(word) >= _TWO_SLIPS_FROM else 1
    # Only words with the same initial are scanned. A slip in the initial itself has few enough forms to look up.
    other_initials = [word[1:], word[1] + word[0] + word[2:]]
    other_initials += [letter + rest for letter in ascii_lowercase for rest in (word, word[1:])]
    known = db.execute(
        """SELECT group_concat(word, ' ') FROM (
            SELECT word FROM words WHERE word > ? AND word < ? AND length(word) BETWEEN ? AND ?
            UNION ALL SELECT word FROM words WHERE word IN (SELECT value FROM json_each(?)))""",
        (word[0], word[0] + _LAST_CHARACTER, len(word) - slips, len(word) + slips, json.dumps(other_initials)),
    ).fetchone()[0]
    near = process.extract(word, (known or "").split(), scorer=OSA.distance, score_cutoff=slips, limit=_MOST)
    return [match[0] for match in near if match[0] != word]
