"""Asking the cache about properties: which pages meet a condition, in what order, and with what values."""

import json
import re
from collections.abc import Generator, Sequence
from datetime import date, datetime, timedelta
from typing import Any, NamedTuple

from wiki_kb.core.call import Call
from wiki_kb.errors import InvalidInputError
from wiki_kb.formats.conditions import Condition, MalformedConditionError, read_conditions
from wiki_kb.formats.dates import leading_date, parse_time
from wiki_kb.formats.names import fold
from wiki_kb.formats.property_values import Comparable, comparables
from wiki_kb.formats.suggestions import did_you_mean, near_matches
from wiki_kb.index.property_tables import DATE, OPEN_TASKS
from wiki_kb.search.candidates import Filter

CHANGED, BACKLINKS = "file.changed", "file.backlinks"
_DATES, _COUNTS = (DATE, CHANGED), (BACKLINKS, OPEN_TASKS)
# Each yields `doc`, `position`, `value` and `typed`, as the `properties` table does.
_NOT_FROM_TEXT = {
    CHANGED: "SELECT id AS doc, 0 AS position, changed AS value, json_quote(changed) AS typed FROM files",
    BACKLINKS: """SELECT files.id AS doc, 0 AS position, count AS value, count AS typed
        FROM backlink_counts JOIN files ON files.path = target""",
}
# SQLite puts every number before every text.
_IS_NUMBER = "value < ''"
_IS_DATE = "value BETWEEN '0' AND ':' AND value GLOB '[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]*'"
_IS_TEXT = f"value > '' AND NOT ({_IS_DATE})"
_KIND = f"CASE WHEN {_IS_NUMBER} THEN 0 WHEN {_IS_DATE} THEN 1 ELSE 2 END"
_PERIOD = re.compile(r"\d{4}(?:-(?:0[1-9]|1[0-2])(?:-\d\d(?:T[\d:]{8})?)?)?")
_AGE = re.compile(r"\d{1,5} ?[mhdw][a-z ]*")
_DAYS_FROM_TODAY = {"yesterday": -1, "today": 0, "tomorrow": 1}
_SORT_KEY = re.compile(r"([+-]?) ?(.*?)(?:[ :](asc|desc))?")
_MOST_SORT_KEYS = 4
_KEYS_SHOWN = 20


class SortKey(NamedTuple):
    key: str
    direction: str


class PropertyQueries:
    def __init__(self, call: Call) -> None:
        self._call = call
        self._db = call.db

    def meeting(self, where: Sequence[str]) -> list[Filter]:
        return [self._filter(condition) for text in where if text for condition in self._conditions(text)]

    def in_order(self, pages: str, only: Filter, sort: str) -> Generator[int, None, None]:
        """Numbers, then dates, then text, and last the pages with no value, whichever the direction."""
        first, *others = self._sort_keys(sort)
        rows, parameters = self._rows(first.key)
        ties: list[str] = []
        tie_parameters: list[Any] = []
        for key, direction in others:
            other_rows, other_parameters = self._rows(key)
            own = f"FROM ({other_rows}) WHERE doc = pages.doc AND position = 0 AND value != ''"
            ties += [f"(SELECT {_KIND} {own}) NULLS LAST", f"(SELECT value {own}) {direction}"]
            tie_parameters += other_parameters * 2
        order = ", ".join([*ties, "pages.path"])
        parameters = (*parameters, *only.parameters, *tie_parameters)
        # Each query walks the index of values, and so costs only as many rows as are taken from it.
        for kind in (_IS_NUMBER, _IS_DATE, _IS_TEXT):
            query = f"""SELECT pages.doc FROM ({rows}) AS own CROSS JOIN {pages} ON pages.doc = own.doc
                WHERE position = 0 AND {kind} AND {only.condition} ORDER BY value {first.direction}, {order}"""
            yield from (row[0] for row in self._db.execute(query, parameters))
        query = f"""SELECT doc FROM {pages}
            WHERE doc NOT IN (SELECT doc FROM ({rows}) WHERE position = 0 AND value != '')
            AND {only.condition} ORDER BY {order}"""
        yield from (row[0] for row in self._db.execute(query, parameters))

    def values(self, docs: Sequence[int], fields: Sequence[str]) -> dict[int, dict[str, Any]]:
        """As the pages spell them, under the caller's spelling of each key. None where a page has no such key."""
        found: dict[int, dict[str, Any]] = {doc: dict.fromkeys(fields) for doc in docs}
        for name in fields:
            rows, parameters = self._rows(fold(name))
            query = f"""SELECT json_group_array(json_array(own.doc, json(typed)))
                FROM json_each(?) AS wanted CROSS JOIN ({rows}) AS own ON own.doc = wanted.value AND position = 0"""
            for doc, value in json.loads(self._db.execute(query, (json.dumps(docs), *parameters)).fetchone()[0]):
                found[doc][name] = value
        return found

    def _conditions(self, text: str) -> list[Condition]:
        try:
            return read_conditions(text, self._is_key)
        except MalformedConditionError as error:
            key = re.search(r"\w[\w.-]*", text)
            raise InvalidInputError(error.message + self._near_keys(fold(key[0]) if key else "")) from None

    def _filter(self, condition: Condition) -> Filter:
        rows, parameters = self._rows(condition.key)
        is_negated = condition.operator == "!="
        if not condition.operator:
            test = Filter("value > 0" if condition.key in _COUNTS else "1")
        elif condition.operator in ("=", "!=") and not condition.value:
            test, is_negated = Filter("value != ''"), not is_negated
        else:
            test = _comparison(condition)
        return Filter(
            # The plus keeps SQLite to the other conditions' order, rather than sorting all that this one finds.
            f"+pages.doc {'NOT IN' if is_negated else 'IN'} (SELECT doc FROM ({rows}) WHERE {test.condition})",
            (*parameters, *test.parameters),
        )

    def _rows(self, key: str) -> Filter:
        if key == BACKLINKS:
            self._call.update_diagnostics()
        if key in _NOT_FROM_TEXT:
            return Filter(_NOT_FROM_TEXT[key])
        if not self._is_key(key):
            self._call.warn(f"No page has the property {key[:200]!r}.{self._near_keys(key)}")
        return Filter("SELECT * FROM properties WHERE key = ?", (key,))

    def _sort_keys(self, sort: str) -> list[SortKey]:
        typed = [part for part in map(_SORT_KEY.fullmatch, map(fold, sort.split(","))) if part]
        if len(typed) > _MOST_SORT_KEYS or not all(part[2] for part in typed):
            raise InvalidInputError(f"Invalid sort: {sort!r}. Name up to {_MOST_SORT_KEYS} keys, as in `status, -due`.")
        return [SortKey(part[2], "DESC" if part[1] == "-" or part[3] == "desc" else "ASC") for part in typed]

    def _is_key(self, key: str) -> bool:
        stored = self._db.execute("SELECT 1 FROM properties WHERE key = ?", (key,)).fetchone()
        return stored is not None or key in (*_DATES, *_COUNTS)

    def keys(self) -> list[str]:
        stored = [row[0] for row in self._db.execute("SELECT DISTINCT key FROM properties")]
        return list(dict.fromkeys([*_DATES, *_COUNTS, *stored]))

    def _near_keys(self, key: str) -> str:
        keys = self.keys()
        more = ", ..." if len(keys) > _KEYS_SHOWN else "."
        return did_you_mean(near_matches(key, keys)) or f" The keys are: {', '.join(keys[:_KEYS_SHOWN])}{more}"


def _comparison(condition: Condition) -> Filter:
    """A test of `value`. A number is compared only with numbers, a date with dates, and text with text."""
    operator = condition.operator.replace("!=", "=")
    values = comparables(condition.value)
    value, period = values[0], _period(condition, values[0])
    is_number = not isinstance(value, str)
    if (condition.key in _DATES and not period) or (condition.key in _COUNTS and not is_number):
        wanted = "a date, such as 2027-01-31, today or 7d" if condition.key in _DATES else "a number"
        raise MalformedConditionError(condition.typed, f"{condition.key} is {wanted}")
    tests = []
    if period:
        # A period holds all the moments that start with it.
        bounds = {"=": (period, f"{period}~"), "<": ("", period), "<=": ("", f"{period}~")}
        bounds |= {">": (f"{period}~", ":"), ">=": (period, ":")}
        tests.append(Filter(f"value >= ? AND value < ? AND {_IS_DATE}", bounds[operator]))
    if operator == "=":
        tests.append(Filter(f"value IN ({', '.join('?' * len(values))})", tuple(values)))
    elif is_number or not period:
        tests.append(Filter(f"value {operator} ? AND {_IS_NUMBER if is_number else _IS_TEXT}", (value,)))
    either = " OR ".join(f"({test.condition})" for test in tests)
    return Filter(either, tuple(parameter for test in tests for parameter in test.parameters))


def _period(condition: Condition, value: Comparable) -> str:
    """The year, month, day or moment that a value names, in ISO form."""
    text = str(value)
    if text in _DAYS_FROM_TODAY:
        return str(date.today() + timedelta(_DAYS_FROM_TODAY[text]))
    if text == "now":
        return datetime.now().isoformat(timespec="seconds")
    if condition.key in _DATES and _AGE.fullmatch(text):
        moment = parse_time(text).replace(tzinfo=None)
        return moment.isoformat(timespec="seconds") if condition.key == CHANGED else str(moment.date())
    if isinstance(value, str) and condition.operator not in ("=", "!="):
        try:
            leading_date(text)
        except ValueError as error:
            raise MalformedConditionError(condition.typed, str(error)) from None
    return text if _PERIOD.fullmatch(text) else ""
