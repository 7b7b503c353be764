"""Screens that show what agents recall: the timeline across pages, and the brief."""

import calendar
import math
from collections import Counter
from collections.abc import Mapping
from datetime import date
from itertools import groupby
from typing import NamedTuple

from wiki_kb.core.call import Call
from wiki_kb.errors import InvalidInputError
from wiki_kb.formats.periods import Window, window_of
from wiki_kb.operations.filters import page_filter
from wiki_kb.operations.timeline import events_about, events_by_day
from wiki_kb.search.context import estimate_tokens
from wiki_kb.web.titles import title_of
from wiki_kb.web.view import Listing, Parameters, View, check, listed, use

_SHADES = 4


class Day(NamedTuple):
    date: date
    events: int
    shade: int


class Month(NamedTuple):
    first: date
    events: int
    # From Monday on. None stands for a day of the month before.
    days: list[Day | None]


def timeline(call: Call, asked: Parameters) -> View:
    narrowing, problem = asked.only("tag", "path", "query"), ""
    check("wiki_timeline", **narrowing)
    only = page_filter(call, tag=asked["tag"], path=asked["path"])
    if asked["query"]:
        counts: Mapping[str, int] = Counter(e["date"] for e in events_about(call, Window(), only, asked["query"]))
    else:
        counts = events_by_day(call, Window(), only)
    try:
        window = window_of(asked["since"], asked["until"])
        events = listed(call, "wiki_timeline", asked, **narrowing, **asked.only("since", "until"))
    except InvalidInputError as error:
        window, events, problem = Window(), Listing([], 0, 0, False), error.message
    years = Counter[int]()
    for day, count in sorted(counts.items()):
        years[int(day[:4])] += count
    today = date.today()
    latest = max((year for year in years if year <= today.year), default=min(years, default=today.year))
    shown = window.until or window.since
    titles = {path: title_of(call, path) for path in {event["page_path"] for event in events.rows}}
    values = {
        "events": events,
        "days": [(date.fromisoformat(day), list(own)) for day, own in groupby(events.rows, lambda each: each["date"])],
        "titles": titles,
        "year": (year := shown.year if shown else latest),
        "years": years,
        "months": _months(year, counts),
        "window": window,
        "today": today,
        "narrowing": narrowing,
        "problem": problem,
    }
    return View("timeline", values, 400 if problem else 200)


def _months(year: int, counts: Mapping[str, int]) -> list[Month]:
    most = max((count for day, count in counts.items() if int(day[:4]) == year), default=1)

    def shaded(day: date) -> Day:
        # On a log scale, so that one busy day does not wash out the rest.
        count = counts.get(day.isoformat(), 0)
        return Day(day, count, math.ceil(_SHADES * math.log1p(count) / math.log1p(max(most, _SHADES))))

    months = []
    for month in range(1, 13):
        weekday, length = calendar.monthrange(year, month)
        days = [shaded(date(year, month, number)) for number in range(1, length + 1)]
        months.append(Month(days[0].date, sum(day.events for day in days), [*[None] * weekday, *days]))
    return months


def brief(call: Call, asked: Parameters) -> View:
    text = use(call, "wiki_brief", **asked.only("max_tokens", "path")).result
    return View("brief", {"brief": text, "tokens": estimate_tokens(text)})
