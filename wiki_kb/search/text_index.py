"""The tables of search: passages, the full-text index over them, names as terms, and the words for spelling."""

import re
import secrets
import sys
from array import array
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import NamedTuple

from wiki_kb import limits
from wiki_kb.formats.names import stem_of
from wiki_kb.formats.note_facts import note_date
from wiki_kb.formats.page import SKELETON, Page
from wiki_kb.index.cache import Database
from wiki_kb.index.recording import WordList
from wiki_kb.search import word_forms
from wiki_kb.search.analysis import inner_words, is_unspaced, run_of, spaced, stems, terms, tokens
from wiki_kb.search.passages import Coverage, Field, Passage, passages_of

FIELD_WEIGHTS = (3.0, 1.5, 1.2, 1.0, 0.8, 1.0, 0.12, 1.5, 1.5)
_COLUMNS = ", ".join(field.name.lower() for field in Field)
_VALUES = ", ".join("?" * len(Field))
# What follows the name proper in "Mercury (planet)", "Accel - a venture firm" and "Kiln · Firing".
_QUALIFIER = re.compile(r"\s*[(（].*|(?: [-–—·|] |: |：|, ).*")
_SPELLED = WordList("INSERT OR IGNORE INTO words VALUES (?)", lambda word: 4 <= len(word) < 30 and word.isalpha())
# Enough of a page to tell which languages its new words are in.
_ALWAYS_ANALYSED = 100
# The terms of a passage, and how many words it has.
_Analysed = tuple[str, int]
_MOST_COUNTED = 4_000
_counted: dict[tuple[int, str], int] = {}

_SCHEMA = [
    """CREATE TABLE passages (
        doc INTEGER, position INTEGER, field INTEGER, heading TEXT, text TEXT, date TEXT, source TEXT, coverage INTEGER,
        link_share REAL, PRIMARY KEY (doc, position))""",
    # All that scoring needs of a page, in one row. `Candidate` says what each column holds.
    """CREATE TABLE page_terms (
        doc INTEGER PRIMARY KEY, length INTEGER, note_date TEXT, has_uncovered INTEGER, fields BLOB, dates TEXT,
        sizes BLOB, terms TEXT)""",
    f"""CREATE VIRTUAL TABLE text USING fts5 ({_COLUMNS}, content = '', tokenize = "ascii tokenchars '+#'")""",
    """CREATE TABLE name_terms (
        doc INTEGER, run TEXT, head TEXT, name TEXT, whole INTEGER, PRIMARY KEY (doc, run)) WITHOUT ROWID""",
    "CREATE INDEX name_terms_by_head ON name_terms (head, run)",
    # Words are never removed, so a reader checks that some page still has the one that it picks.
    "CREATE TABLE words (word TEXT PRIMARY KEY) WITHOUT ROWID",
    *word_forms.SCHEMA,
    "CREATE TABLE text_totals (pages INTEGER, length INTEGER, revision INTEGER)",
    "INSERT INTO text_totals VALUES (0, 0, 0)",
]


class Totals(NamedTuple):
    pages: int
    length: int
    # Differs after any change to any page, by any process.
    revision: int


class TextIndex:
    def __init__(self) -> None:
        self.schema = _SCHEMA

    def add(self, db: Database, doc: int, page: Page) -> None:
        _store(db, doc, page, [], {})

    def replace(self, db: Database, doc: int, page: Page) -> None:
        """As `remove` and then `add`, but of a long page only the passages that are new are analysed."""
        old = stored_passages(db, doc)
        searched = (text for _, text in _with_searched_text(old[1:]))
        _store(db, doc, page, old, dict(zip(searched, _forget(db, doc)[1:], strict=True)))

    def remove(self, db: Database, doc: int) -> None:
        _forget(db, doc)
        db.execute("DELETE FROM passages WHERE doc = ?", (doc,))


def _store(db: Database, doc: int, page: Page, old: list[Passage], analysed: dict[str, _Analysed]) -> None:
    """`old` are the passages that the table still has."""
    passages, runs, texts, words = list[Passage](), list[str](), list[str](), set[str]()
    sizes, end, length = array("I"), 0, 0
    for position, (passage, searched) in enumerate(_searched(page)):
        if position < _ALWAYS_ANALYSED or (known := analysed.get(searched)) is None:
            found, inner = tokens(searched), inner_words(searched)
            words.update(found, inner)
            texts.append(searched)
            known = spaced(stems(found + inner)), len(found)
        run, count = known
        passages.append(passage)
        runs.append(run)
        sizes.extend((end := end + len(run) + 1, count))
        # An assistant's long answers must not dilute the few words of the user.
        length += int(count * FIELD_WEIGHTS[passage.field]) if passage.field is Field.ASSISTANT else count
    # SQLite takes a plain number several times as quickly as a member of an enumeration.
    rows = [
        (doc, at, int(new.field), new.heading, new.text, new.date, new.source, int(new.coverage), new.link_share)
        for at, (new, was) in enumerate(zip_longest(passages, old))
        if new and new != was
    ]
    db.executemany("INSERT OR REPLACE INTO passages VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
    if len(old) > len(passages):
        db.execute("DELETE FROM passages WHERE doc = ? AND position >= ?", (doc, len(passages)))
    fields, dates = bytes(passage.field for passage in passages), ",".join(passage.date for passage in passages)
    has_uncovered = any(passage.coverage != Coverage.COVERED for passage in passages)
    row = (doc, length, str(note_date(page) or ""), has_uncovered, fields, dates, bytes(sizes), "|".join([*runs, ""]))
    db.execute("INSERT INTO page_terms VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)
    db.execute(f"INSERT INTO text (rowid, {_COLUMNS}) VALUES (?, {_VALUES})", (doc, *_columns(fields, runs)))
    db.executemany("INSERT OR IGNORE INTO name_terms VALUES (?, ?, ?, ?, ?)", ((doc, *n) for n in _names(page)))
    _SPELLED.add(db, words)
    word_forms.file_words(db, texts, words)
    _count(db, 1, length)


def _forget(db: Database, doc: int) -> list[_Analysed]:
    """Remove all but a page's passages, and return what each was analysed to."""
    if not (row := db.execute("SELECT fields, terms, length, sizes FROM page_terms WHERE doc = ?", (doc,)).fetchone()):
        return []
    runs = row["terms"].split("|")[:-1]
    # The index keeps no copy of the text, so it must be told which terms to forget.
    query = f"INSERT INTO text (text, rowid, {_COLUMNS}) VALUES ('delete', ?, {_VALUES})"
    db.execute(query, (doc, *_columns(row["fields"], runs)))
    for table in ("page_terms", "name_terms"):
        db.execute(f"DELETE FROM {table} WHERE doc = ?", (doc,))
    _count(db, -1, -row["length"])
    return list(zip(runs, array("I", row["sizes"])[1::2], strict=True))


def totals(db: Database) -> Totals:
    return Totals(*db.execute("SELECT * FROM text_totals").fetchone())


def as_match(run: str) -> str:
    """A run of terms in the syntax of FTS5. Terms hold no quotation marks, so none can become an operator."""
    return f'"{run}"' + ("" if run.endswith(" ") else "*")


def count_pages(db: Database, match: str) -> int:
    count: int = db.execute("SELECT count(*) FROM text WHERE text MATCH ?", (match,)).fetchone()[0]
    return count


def count_pages_once(db: Database, revision: int, match: str) -> int:
    """The commonest words take longest to count, and come up most often. A revision is of one state of one cache."""
    if (count := _counted.get((revision, match))) is None:
        if len(_counted) >= _MOST_COUNTED:
            _counted.clear()
        count = _counted[revision, match] = count_pages(db, match)
    return count


def stored_passages(db: Database, doc: int, position: int | None = None) -> list[Passage]:
    """In order of position, or the one at `position`. The first holds the page's names."""
    query = """SELECT field, heading, text, date, source, coverage, link_share FROM passages
        WHERE doc = ? AND position BETWEEN ? AND ? ORDER BY position"""
    bounds = (0, sys.maxsize) if position is None else (position, position)
    return [Passage(*row) for row in db.execute(query, (doc, *bounds))]


def _searched(page: Page) -> Iterator[tuple[Passage, str]]:
    """Each passage with the text that finds it. A heading counts once, with the first passage under it."""
    names = "\n".join([page.title, *page.aliases])
    known, stem = {*tokens(names), *inner_words(names)}, stem_of(page.path)
    from_file = [word for word in tokens(stem) + inner_words(stem) if word not in known]
    yield Passage(Field.NAMES, "", names), " ".join([names, *from_file])
    yield from _with_searched_text(passages_of(page))


def _with_searched_text(passages: Iterable[Passage]) -> Iterator[tuple[Passage, str]]:
    above = ""
    for passage in passages:
        is_turn = passage.field in (Field.USER, Field.ASSISTANT)
        heading = "" if is_turn or passage.heading in (above, *SKELETON) else passage.heading
        event_source = passage.source if passage.field == Field.TIMELINE else ""
        yield passage, f"{heading}\n{passage.date} {passage.text}\n{event_source}"
        above = passage.heading


def _names(page: Page) -> Iterator[tuple[str, str, str, bool]]:
    whole = [name for name in (page.title, *page.aliases) if len(name) <= limits.NAME_CHARS]
    for name in dict.fromkeys([*whole, *(_QUALIFIER.sub("", name) for name in whole)]):
        if found := terms(name):
            # A text is looked up by its terms and pairs of terms. A CJK term is a pair already.
            head = found[0] if is_unspaced(found[0]) or any(map(is_unspaced, found[1:2])) else " ".join(found[:2])
            yield run_of(found), head, name, name in whole


def _columns(fields: bytes, runs: list[str]) -> list[str]:
    columns: list[list[str]] = [[] for _ in FIELD_WEIGHTS]
    for field, passage_terms in zip(fields, runs, strict=True):
        columns[field].append(passage_terms)
    return ["".join(column) for column in columns]


def _count(db: Database, pages: int, length: int) -> None:
    # A statement that may touch several rows opens a savepoint, at which FTS5 writes out all that it has gathered.
    query = "UPDATE text_totals SET pages = pages + ?, length = length + ?, revision = ? WHERE rowid = 1"
    db.execute(query, (pages, length, secrets.randbits(63)))
