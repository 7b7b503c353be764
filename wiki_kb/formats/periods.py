"""Stretches of time as people name them, in English and Chinese: "March 2026", "last week", "三天前"."""

import re
from collections.abc import Callable, Iterator
from datetime import date, timedelta
from functools import cache
from typing import NamedTuple

from wiki_kb.errors import InvalidInputError
from wiki_kb.formats.dates import WEEKDAYS, leading_date, month_number, narrowed


class Window(NamedTuple):
    """The days from `since` to `until`, both included. None leaves that end open."""

    since: date | None = None
    until: date | None = None

    @property
    def bounds(self) -> tuple[str, str]:
        """For comparing with ISO dates."""
        return (self.since or date.min).isoformat(), (self.until or date.max).isoformat()

    def within(self, other: "Window") -> "Window":
        starts, ends = (list(filter(None, pair)) for pair in zip(self, other, strict=True))
        return Window(max(starts, default=None), min(ends, default=None))

    def described(self) -> dict[str, str]:
        return {name: day.isoformat() for name, day in zip(self._fields, self, strict=True) if day}


class Phrase(NamedTuple):
    """The words from `start` to `end` of a text, which name a time."""

    start: int
    end: int
    # Open at both ends where there is a problem.
    window: Window
    problem: str = ""
    # As "recently" is, which may reach back any way.
    is_vague: bool = False
    # In how many days the same words name another time: 7 for "Friday", 365 for "March", and 0 for "March 2026".
    cycle: int = 0

    @property
    def lacks_year(self) -> bool:
        return self.cycle == 365


class _Days(NamedTuple):
    first: date
    last: date


_COUNTS = "one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_NUMBERS = {word: number for number, word in enumerate(_COUNTS, 1)}
_NUMBERS |= {"a": 1, "an": 1, "a couple of": 2, "couple of": 2, "a few": 3, "few": 3}
_NUMBERS |= {"几": 3, "幾": 3, "两": 2, "兩": 2}
_NUMBERS |= {"first": 1, "second": 2, "third": 3, "fourth": 4}
_DIGITS = "〇一二三四五六七八九"
_UNITS = {"d": "day", "w": "week", "天": "day", "日": "day", "月": "month", "季度": "quarter", "年": "year"}
_UNITS |= dict.fromkeys(("周", "週", "星期", "礼拜", "禮拜"), "week") | {"周末": "weekend", "週末": "weekend"}
_MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}
# How many days, weeks, months or years from the present one.
_STEPS = {"last": -1, "previous": -1, "this": 0, "current": 0, "next": 1, "this past": -1}
_STEPS |= {"上上": -2, "上": -1, "本": 0, "这": 0, "這": 0, "下": 1, "下下": 2}
_STEPS |= {"大前": -3, "前": -2, "昨": -1, "去": -1, "今": 0, "明": 1, "后": 2, "後": 2}
_STEPS |= {"day before yesterday": -2, "yesterday": -1, "last night": -1, "tomorrow": 1, "day after tomorrow": 2}

_PARTS = {
    "YEAR": r"(?P<year>(?:19|20)\d\d)",
    "MONTH": r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)",
    "DAY": r"(?P<day>[0-3]?\d)(?:st|nd|rd|th)?",
    "COUNT": rf"(?P<count>\d{{1,4}}|(?:a )?(?:couple of|few)|an?|{'|'.join(_COUNTS)})",
    "UNIT": r"(?P<unit>day|week|month|year)s?",
    "STEP": r"(?P<step>last|previous|this past|this|current|next)",
    "OFYEAR": r"(?:,? (?:of |in )?(?:(?P<year>(?:19|20)\d\d)|(?P<step>last|this|next) year))",
    "ZHYEAR": r"(?:(?P<year>(?:19|20)\d\d|[一二][〇零一二三四五六七八九]{3}) ?年|(?P<step>[前去今明])年)",
    "ZHCOUNT": r"(?P<count>\d{1,4}|[一二三四五六七八九十]{1,3}|[两兩几幾]) ?[个個]?",
    "ZHUNIT": r"(?P<unit>天|日|周|週|星期|礼拜|禮拜|月|年)",
    "ZHSTEP": r"(?P<step>上上|下下|[上本这這下])一?[个個]?",
}
# Without one of these before it, "may" is a verb, "Friday" a name and "2048" a number.
_LEAD = re.compile(
    r"\b(?:in|on|month of|during|since|from|after|before|until|till|between|through|early|mid|late)[ -]$"
)
_RANGE_LEAD = re.compile(r"\b(?:from|between) \S+(?: \S+){0,2} (?:and|to) $")
_RANGE = re.compile(r" ?(?:to|until|till|through|[-–—~到至]) ?")
_OPEN_BEFORE = re.compile(r"\b(?:(since|after|before|until|till|up to|as of)|(between)) (?:the )?$")
_OPEN_AFTER = re.compile("以来|以來|[之以][前后後]")
_SIDES = {"以来": "since", "以來": "since", "之前": "before", "以前": "before"}
_TIME_OF_DAY = re.compile(r"(?<=\d)[t ]\d\d?:\d\d[\d:.]*(?: ?(?:z|[+-]\d\d:?\d\d))?$")
_AGE = re.compile(r"(\d{1,4}) ?(d|w|day|week|month|year)s?")
_MOST_PHRASES = 8


def window_of(since: str = "", until: str = "", as_of: str = "") -> Window:
    """What the three arguments leave. Phrases in the first two count from `as_of`."""
    today = day_of(as_of)
    window = Window(
        period(since, today, "since").since if since else None, period(until, today, "until").until if until else None
    ).within(Window(None, today if as_of else None))
    if window.since and window.until and window.since > window.until:
        end = "as_of" if as_of and window.until == today else "until"
        raise InvalidInputError(f"Invalid dates: since ({window.since}) is after {end} ({window.until}).")
    return window


def day_of(as_of: str) -> date:
    """The day from which phrases count: the last one of `as_of`, or today."""
    return (period(as_of, date.today(), "as_of").until if as_of else None) or date.today()


def period(text: str, today: date, name: str = "date") -> Window:
    """The days of a text that names a time and nothing else. An age such as `7d` is the day that long ago."""
    typed = _TIME_OF_DAY.sub("", " ".join(_folded(text).split()))
    if age := _AGE.fullmatch(typed):
        typed = f"{age[1]} {_UNITS.get(age[2], age[2])} ago"
    typed = typed.removeprefix("in ").removeprefix("on ").removeprefix("the ")
    found = next((phrase for phrase in _phrases(typed, today, exact=True) if phrase[:2] == (0, len(typed))), None)
    if found and not found.problem:
        return found.window
    advice = "Use a day (2026-04-12), a month (2026-04), a year, or a phrase such as 'last week' or '3 days ago'"
    raise InvalidInputError(f"Invalid {name}: {found.problem if found else f'{text!r} is not a date. {advice}'}.")


def time_phrases(question: str, today: date) -> list[Phrase]:
    """Each time that a question names, with ranges ("from May to July") and open ends ("since May") joined up."""
    text = _folded(question)
    phrases, joined = _phrases(text, today, exact=False), list[Phrase]()
    while phrases:
        phrase = phrases.pop(0)
        before = _OPEN_BEFORE.search(text, max(phrase.start - 20, 0), phrase.start)
        gap = text[phrase.end : phrases[0].start] if phrases and not phrases[0].problem else ""
        after = _OPEN_AFTER.match(text, phrase.end)
        if phrase.problem:
            pass
        elif _RANGE.fullmatch(gap) or (gap == " and " and before and before[2]):
            last = phrases.pop(0)
            phrase = Phrase(phrase.start, last.end, _range(text, phrase, last))
        elif before and before[1]:
            phrase = Phrase(before.start(), phrase.end, _opened(phrase.window, before[1]))
        elif after:
            phrase = Phrase(phrase.start, after.end(), _opened(phrase.window, _SIDES.get(after[0], "after")))
        joined.append(phrase)
    return joined


def _range(text: str, first: Phrase, last: Phrase) -> Window:
    """An end that recurs is placed by the other, as in "from March to May 2024". Reversed ends change places."""
    since, until = first.window.since or date.min, last.window.until or date.max
    if since > until and first.cycle:
        since = _read_again(text, first, until).since or since
    elif since > until and last.cycle and since.year < date.max.year:
        until = _read_again(text, last, since + timedelta(last.cycle - 1)).until or until
    return Window(since, until) if since <= until else Window(last.window.since, first.window.until)


def _read_again(text: str, phrase: Phrase, today: date) -> Window:
    return next(iter(_phrases(text[phrase.start : phrase.end], today, exact=True)), phrase).window


def _opened(window: Window, side: str) -> Window:
    """What is "after the 3rd" may be later on that day, so a single day stays in. A month or a year does not."""
    if side == "since" or (side == "after" and window.since == window.until):
        return Window(window.since, None)
    if side == "after":
        return Window(window.until and window.until + timedelta(1), None)
    if side == "before" and window.since != window.until:
        return Window(None, window.since and window.since - timedelta(1))
    return Window(None, window.until)


def _folded(text: str) -> str:
    """In lower case and narrow characters, with every offset as it was."""
    # The lower case of İ is two characters.
    return narrowed(text).replace("İ", "I").lower()


def _phrases(text: str, today: date, *, exact: bool) -> list[Phrase]:
    """Where two overlap, the one that starts first counts, and then the longer."""
    found: list[Phrase] = []
    for phrase in sorted(_readings(text, today, exact), key=lambda phrase: (phrase.start, -phrase.end)):
        if not found or phrase.start >= found[-1].end:
            found.append(phrase)
    return found[:_MOST_PHRASES]


def _readings(text: str, today: date, exact: bool) -> Iterator[Phrase]:
    for pattern, read, needs_lead in _patterns(text.isascii()):
        for match in pattern.finditer(text):
            if needs_lead and not exact and not _has_lead(text, match):
                continue
            parts = {name: value for name, value in match.groupdict().items() if value}
            try:
                days = read(parts, today)
                # "Two weeks ago" is said of any day near that one.
                slack = timedelta(_slack(parts) if read is _ago and not exact else 0)
                window = Window(days.first - slack, min(days.last + slack, max(today, days.last)))
            except (ValueError, OverflowError) as error:
                # Eight digits that make no date are some other number.
                if exact or not match[0].isdigit():
                    problem = str(error) if read is _numeric else f"{match[0]!r} is not a date that exists"
                    yield Phrase(*match.span(), Window(), problem)
                continue
            lacks_year = read is _calendar and not parts.keys() & {"year", "step", "which"}
            cycle = 365 if lacks_year else 7 if read is _weekday and "step" not in parts else 0
            yield Phrase(*match.span(), window, is_vague=read is _recently, cycle=cycle)


def _has_lead(text: str, match: re.Match[str]) -> bool:
    return any(lead.search(text, max(match.start() - 40, 0), match.start()) for lead in (_LEAD, _RANGE_LEAD))


def _number(word: str) -> int:
    if word in _NUMBERS:
        return _NUMBERS[word]
    if word.isascii() and word.isalpha():
        return month_number(word)
    digits = word.replace("零", "〇").translate({ord(sign): str(value) for value, sign in enumerate(_DIGITS)})
    tens, ten, ones = digits.partition("十")
    return int(tens or 1) * 10 + int(ones or 0) if ten else int(digits)


def _month_start(day: date, months_later: int) -> date:
    year, month = divmod(day.year * 12 + day.month - 1 + months_later, 12)
    return date(year, month + 1, 1)


def _unit_around(day: date, unit: str, step: int = 0) -> _Days:
    """The day, week, month, quarter or year that holds `day`, or one so many steps from it. Weeks start on Monday."""
    if unit == "day":
        return _Days(day + timedelta(step), day + timedelta(step))
    if unit in ("week", "weekend"):
        monday = day + timedelta(7 * step - day.weekday())
        return _Days(monday + timedelta(5 if unit == "weekend" else 0), monday + timedelta(6))
    months = _MONTHS_IN[unit]
    first = _month_start(day, months * step - (day.month - 1) % months)
    return _Days(first, _month_start(first, months) - timedelta(1))


def _unit(parts: dict[str, str]) -> str:
    return _UNITS.get(unit := parts.get("unit", "day"), unit)


def _numeric(parts: dict[str, str], today: date) -> _Days:
    if not (found := leading_date(parts["date"])):
        raise ValueError(f"{parts['date']!r} is not a date that exists")
    return _Days(found[0], found[0])


def _calendar(parts: dict[str, str], today: date) -> _Days:
    """A day, month, quarter or year. Without a year, it is the latest that has begun."""
    unit = next((unit for unit in ("day", "month", "quarter") if unit in parts), "year")
    month = 3 * _number(parts["quarter"]) - 2 if unit == "quarter" else _number(parts.get("month", "1"))
    day = _number(parts.get("day", "1"))
    year = today.year - ((month, day) > (today.month, today.day))
    if "year" in parts:
        year = _number(parts["year"])
    elif "step" in parts:
        year = today.year + _STEPS[parts["step"]]
    elif "which" in parts:
        step = _STEPS[parts["which"]]
        year = today.year + (-(month >= today.month) if step < 0 else step * (month <= today.month))
    elif (month, day) == (2, 29):
        year -= year % 4
    return _unit_around(date(year, month, day), unit)


def _relative(parts: dict[str, str], today: date) -> _Days:
    return _unit_around(today, _unit(parts), _STEPS.get(parts.get("step", ""), 0))


def _ago(parts: dict[str, str], today: date) -> _Days:
    count, unit = _number(parts.get("count", "1")), _unit(parts)
    if unit in _MONTHS_IN:
        month = _unit_around(today, "month", -count * _MONTHS_IN[unit])
        day = month.first.replace(day=min(today.day, month.last.day))
    else:
        day = today - timedelta(count * (7 if unit == "week" else 1))
    return _Days(day, day)


def _slack(parts: dict[str, str]) -> int:
    vague = parts["count"].endswith(("few", "of", "几", "幾"))
    days = {"day": 1, "week": 7, "month": 30, "year": 365}[_unit(parts)]
    return days * 3 // 2 + 1 if vague else days // 2


def _past(parts: dict[str, str], today: date) -> _Days:
    return _Days(_ago(parts, today).first, today)


def _recently(parts: dict[str, str], today: date) -> _Days:
    return _past({"unit": "month"}, today)


def _weekday(parts: dict[str, str], today: date) -> _Days:
    """In English, "last Tuesday" is the latest before today. In Chinese, it is that of last week."""
    name, step = parts["weekday"], parts.get("step", "")
    number = WEEKDAYS.index(name) if name.isascii() else min("一二三四五六日天".index(name), 6)
    ahead = number - today.weekday()
    if not step:
        ahead = -(-ahead % 7)
    elif step.isascii() and _STEPS[step]:
        ahead = _STEPS[step] * (_STEPS[step] * ahead % 7 or 7)
    else:
        ahead += 7 * _STEPS[step]
    return _unit_around(today, "day", ahead)


_Reader = Callable[[dict[str, str], date], _Days]
_WEEKDAY = f"(?P<weekday>{'|'.join(WEEKDAYS)})"
_ENGLISH: list[tuple[str, _Reader]] = [
    (
        r"(?P<date>(?:19|20)\d\d(?:[-/._]\d\d?[-/._]\d\d?|\d{4})|\d\d?[-/.]\d\d?[-/.](?:19|20)\d\d)(?:[t_][\d:]+z?)?",
        _numeric,
    ),
    (r"YEAR[-/](?P<month>0\d|1[0-2])", _calendar),
    (r"MONTH\.? (?:the )?DAY(?!:)OFYEAR?", _calendar),
    (r"DAY\.?(?: of | |-)MONTH(?:\.?OFYEAR)?", _calendar),
    (r"MONTH\.?OFYEAR", _calendar),
    (r"(?P<which>last|this|next) MONTH", _calendar),
    (r"q(?P<quarter>[1-4])OFYEAR", _calendar),
    (r"YEAR[ -]?q(?P<quarter>[1-4])", _calendar),
    (r"(?P<quarter>first|second|third|fourth) quarterOFYEAR", _calendar),
    (r"(?P<step>day (?:before yesterday|after tomorrow)|yesterday|last night|tomorrow)", _relative),
    (r"today|tonight|this (?:morning|afternoon|evening)", _relative),
    (r"(?<!the )STEP (?P<unit>week|weekend|month|quarter|year)", _relative),
    (r"COUNT UNIT (?:ago|back)", _ago),
    (r"(?:past|the last|the previous) UNIT(?! of)", _past),
    (r"(?:past|last|previous) COUNT UNIT(?! of)", _past),
    (r"recently|lately", _recently),
    (rf"STEP {_WEEKDAY}", _weekday),
]
_AFTER_A_LEAD: list[tuple[str, _Reader]] = [
    ("MONTH", _calendar),
    ("YEAR", _calendar),
    (r"q(?P<quarter>[1-4])", _calendar),
    (_WEEKDAY, _weekday),
]
_ZH_MONTH = r"(?P<month>\d\d?|十[一二]?|[一二三四五六七八九]) ?月份?"
_CHINESE: list[tuple[str, _Reader]] = [
    (rf"(?:ZHYEAR的? ?)?{_ZH_MONTH}(?: ?(?P<day>\d\d?|[一二三四五六七八九十]{{1,3}}) ?[日号號])?", _calendar),
    (r"(?:ZHYEAR的?)?第?(?P<quarter>[1-4一二三四])季度", _calendar),
    (r"(?<![以之目提过過])ZHYEAR", _calendar),
    (r"(?<![以之目提如然最])(?P<step>大前|[前昨今明后後])[天日晚早]", _relative),
    (r"(?<![以晚早马馬线線一])ZHSTEP(?P<unit>周末|週末|周(?![期围边])|週|星期|礼拜|禮拜|月|季度)", _relative),
    (r"(?:ZHSTEP)?(?<![一两每])(?:周|週|星期|礼拜|禮拜)(?P<weekday>[一二三四五六日天])(?![共些直起])", _weekday),
    (r"(?!(?:19|20)\d\d)ZHCOUNTZHUNIT[之以]?前", _ago),
    (r"(?:最近|过去|過去|近|这|這|前)的?(?!一[个個]?[周週月年])ZHCOUNTZHUNIT", _past),
    (r"(?:最近|过去|過去|近)的?ZHCOUNTZHUNIT", _past),
    (r"最近|近期", _recently),
]


@cache
def _patterns(is_ascii: bool) -> list[tuple[re.Pattern[str], _Reader, bool]]:
    """Compiled on first use, since most commands read no time."""
    part = re.compile("|".join(sorted(_PARTS, key=len, reverse=True)))
    # Not inside a longer word, number, version or path.
    word = r"(?<![a-z0-9_#$])(?<![a-z0-9][-./])(?:{})(?![a-z0-9_%年]|[-./]\d)"
    kinds = [
        (word, _ENGLISH, False),
        (word, _AFTER_A_LEAD, True),
        (r"(?<!\d)(?:{})", [] if is_ascii else _CHINESE, False),
    ]
    return [
        (re.compile(frame.format(part.sub(lambda name: _PARTS[name[0]], pattern))), read, needs_lead)
        for frame, patterns, needs_lead in kinds
        for pattern, read in patterns
    ]
