"""Finding entries that say the same thing, exactly and without comparing every pair.

Similarity is the share of two entries' words that both have. To reach a threshold they must share
one of their few rarest words, so only entries that do are compared.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, islice
from math import ceil, floor
from sqlite3 import Row

from wiki_kb.formats.entry import Fields, disagree
from wiki_kb.index.cache import Database
from wiki_kb.index.entries import in_category
from wiki_kb.index.reader import Reader

DEFAULT_THRESHOLD = 0.85
# Counting a word's entries stops here, since all that matters is which words are rare.
_COMMON = 100
# Keeps rounding from losing a pair that is exactly at the threshold.
_SLACK = 1e-9


@dataclass(frozen=True)
class Duplicate:
    path: str
    similarity: float


@dataclass(frozen=True)
class _Entry:
    path: str
    words: frozenset[str]
    nesting: Fields


def near_duplicates(db: Database, path: str, limit: int = 5) -> list[Duplicate]:
    """Up to `limit` entries that dedup would pair with the one at `path`. None for a page that is no entry."""
    row = db.execute("SELECT path, category, words, nesting FROM entries WHERE path = ?", (path,)).fetchone()
    return _closest(db, row["category"], _entry(row), limit) if row else []


def duplicate_groups(reader: Reader, category: str, threshold: float) -> dict[str, list[Duplicate]]:
    """Each survivor with its duplicates. The entry with the most nesting fields survives, then the oldest."""
    condition, parameters = in_category(category)
    rows = reader.rows(
        "SELECT path, category, words, nesting, -(SELECT count(*) FROM json_each(nesting)) AS fewer_fields, "
        f"ifnull(date, 'none') AS day, length(logical) AS size, logical FROM entries WHERE {condition}",
        parameters,
        ["category", "fewer_fields", "day", "size", "logical", "path"],
    )
    groups: dict[str, list[Duplicate]] = {}
    for _, of_category in groupby(rows, key=lambda row: row["category"]):
        for survivor, duplicate in _pairs([_entry(row) for row in of_category], threshold):
            groups.setdefault(survivor, []).append(duplicate)
    return groups


def _entry(row: Row) -> _Entry:
    return _Entry(row["path"], frozenset(row["words"].split()), json.loads(row["nesting"]))


def _similarity(one: _Entry, other: _Entry) -> float:
    shared = len(one.words & other.words)
    return 0 if disagree(one.nesting, other.nesting) else shared / (len(one.words) + len(other.words) - shared)


def _fewest_shared(size: int, threshold: float) -> int:
    return ceil(size * threshold - _SLACK)


def _largest_partner(size: int, rank: int, threshold: float) -> int:
    """The most words that a duplicate can have, if it lacks this entry's `rank` rarest words."""
    return floor((size - rank) * (1 + threshold) / threshold - size + _SLACK)


def _closest(db: Database, category: str, entry: _Entry, limit: int) -> list[Duplicate]:
    scored = (Duplicate(other.path, _similarity(entry, other)) for other in _candidates(db, category, entry))
    found = islice((each for each in scored if each.similarity >= DEFAULT_THRESHOLD), limit)
    return sorted(found, key=lambda each: (-each.similarity, each.path))


def _candidates(db: Database, category: str, entry: _Entry) -> Iterator[_Entry]:
    size, seen = len(entry.words), {entry.path}
    smallest = _fewest_shared(size, DEFAULT_THRESHOLD)
    rarest = db.execute(
        "SELECT value FROM json_each(?) ORDER BY (SELECT count(*) FROM "
        "(SELECT 1 FROM entry_words WHERE category = ? AND word = value LIMIT ?)), length(value) DESC, value LIMIT ?",
        (json.dumps(list(entry.words)), category, _COMMON, size - smallest + 1),
    ).fetchall()
    for rank, (word,) in enumerate(rarest):
        for row in db.execute(
            "SELECT path, words, nesting FROM entry_words AS found CROSS JOIN entries USING (doc) "
            "WHERE found.category = ? AND word = ? AND size BETWEEN ? AND ?",
            (category, word, smallest, _largest_partner(size, rank, DEFAULT_THRESHOLD)),
        ):
            if row["path"] not in seen:
                seen.add(row["path"])
                yield _entry(row)


def _pairs(entries: list[_Entry], threshold: float) -> Iterator[tuple[str, Duplicate]]:
    """Match each entry with the closest survivor before it. Likeness to another duplicate never counts."""
    frequency = Counter(word for entry in entries for word in entry.words)
    rarity = {word: rank for rank, word in enumerate(sorted(frequency, key=frequency.__getitem__))}
    # Under each rare word: the survivors that have it, by their size and the largest partner that it allows them.
    survivors: dict[str, dict[tuple[int, int], list[int]]] = defaultdict(lambda: defaultdict(list))
    for number, entry in enumerate(entries):
        size = len(entry.words)
        rarest = sorted(entry.words, key=rarity.__getitem__)[: size - _fewest_shared(size, threshold) + 1]
        reach = {word: _largest_partner(size, rank, threshold) for rank, word in enumerate(rarest)}
        candidates: set[int] = set()
        for word, largest in reach.items():
            for (other_size, other_largest), numbers in survivors[word].items():
                if other_size <= largest and size <= other_largest:
                    candidates.update(numbers)
        scores = ((_similarity(entry, entries[other]), -other) for other in candidates)
        similarity, earliest = max(scores, default=(0, 0))
        if similarity >= threshold:
            survivor = entries[-earliest]
            survivor.nesting.update(entry.nesting)  # It gains these fields, so later duplicates must agree with them.
            yield survivor.path, Duplicate(entry.path, similarity)
        else:
            for word, largest in reach.items():
                survivors[word][size, largest].append(number)
