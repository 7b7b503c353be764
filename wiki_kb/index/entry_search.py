"""Searching entries by words and `field:value`, all of which must match."""

import json
import re

from wiki_kb import limits
from wiki_kb.errors import InvalidInputError
from wiki_kb.formats.entry import character_pairs
from wiki_kb.formats.entry_paths import category_name
from wiki_kb.formats.names import fold
from wiki_kb.index.cache import Database, starting_with

_TERM = re.compile(
    r"""(?:(?P<name>["“][^"“”]+["”]|[^\s:"“]+):)?
        (?:["“](?P<quoted>[^"“”]+)["”]|'(?P<single>[^']+)'(?!\S)|(?P<bare>\S+))""",
    re.VERBOSE,
)
_MOST_TERMS = 100
# Any of a word's trigrams narrow the search, and the text itself then decides.
_TRIGRAMS_PER_WORD = 8


def matching_entries(db: Database, category: str, query: str) -> list[int]:
    """The entries that match, those in which the words occur most often first. No category means all."""
    words, filters = _terms(db, query)
    if not words and len(filters) == 1:
        return _with_value(db, category, *filters[0])
    source, conditions, parameters = "entries", ["instr(folded, ?)"] * len(words), list(words)
    if trigrams := [trigram for word in words for trigram in _trigrams(word)]:
        source = "entry_trigrams CROSS JOIN entries ON doc = entry_trigrams.rowid"
        conditions.append("entry_trigrams MATCH ?")
        parameters.append(" AND ".join(json.dumps(trigram, ensure_ascii=False) for trigram in trigrams))
    elif filters:
        source = "entry_fields AS first CROSS JOIN entries USING (doc)"
        conditions.append("first.name = ? AND first.key = ?")
        parameters += filters.pop()
    for name_and_value in filters:
        conditions.append("(SELECT key FROM entry_fields AS own WHERE own.doc = entries.doc AND name = ?) = ?")
        parameters += name_and_value
    if category:
        conditions.append("category = ?")
        parameters.append(category_name(category))
    # Taking a word out shortens the text by its length for each time that it occurs.
    counts = [f"(length(folded) - length(replace(folded, ?, ''))) / {len(word)}" for word in words]
    ranking = f"{' + '.join(counts)} DESC, " if counts else ""
    statement = f"SELECT doc FROM {source} WHERE {' AND '.join(conditions)} ORDER BY {ranking}entries.scope, path"
    return [doc for (doc,) in db.execute(statement, [*parameters, *words])]


def _with_value(db: Database, category: str, name: str, value: str) -> list[int]:
    """A lone filter often matches much of a category, so it is answered from one index, in one row."""
    query = (
        "SELECT json_group_array(doc) FROM "
        "(SELECT doc FROM entry_fields WHERE name = ? AND key = ? AND scope BETWEEN ? AND ? ORDER BY scope)"
    )
    bounds = starting_with(f"{category_name(category)}/" if category else "")
    return list(json.loads(db.execute(query, (name, value, *bounds)).fetchone()[0]))


def _terms(db: Database, query: str) -> tuple[list[str], list[tuple[str, str]]]:
    """The words and the filters. `12:30` or an address is a word, since no entry has such a field."""
    terms = list(_TERM.finditer(fold(query[: limits.QUERY_CHARS])))
    if len(query) > limits.QUERY_CHARS or len(terms) > _MOST_TERMS:
        raise InvalidInputError(
            f"The query is too long: the limits are {_MOST_TERMS} terms and {limits.QUERY_CHARS:,} characters."
        )
    words, filters = [], []
    for term in terms:
        name, value = (term["name"] or "").strip('"“”'), (term["quoted"] or term["single"] or term["bare"]).strip()
        if name and db.execute("SELECT 1 FROM entry_fields WHERE name = ?", (name,)).fetchone():
            filters.append((name, value))
        elif name or value:
            words.append(term[0] if name else value)
    if not words and not filters:
        raise InvalidInputError("The query is empty. Give words, or a filter such as tool:docker.")
    return list(dict.fromkeys(words)), filters


def _trigrams(word: str) -> list[str]:
    if len(word) == 2:
        return [f"{pair} " for pair in character_pairs(word)]
    found = (word[start : start + 3] for start in range(len(word) - 2))
    # What JSON would escape is left out, so that quoting needs no escapes.
    plain = [trigram for trigram in found if trigram.isprintable() and not {'"', "\\"} & set(trigram)]
    return plain[:: len(plain) // _TRIGRAMS_PER_WORD + 1]
