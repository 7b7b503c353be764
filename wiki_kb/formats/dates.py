"""Dates as people spell them."""

import re
import unicodedata
from datetime import date, datetime, time, timedelta, tzinfo

from wiki_kb.errors import InvalidInputError

# The standard library's names follow the locale.
MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?"
_AGO = re.compile(r"(\d{1,5}) ?(m|min|minute|h|hour|d|day|w|week)s?(?: ago)?")
_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_DAYS_AGO = {"today": 0, "今天": 0, "yesterday": 1, "昨天": 1}
_SPELLINGS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"(?P<year>\d{4}) ?[-/._年] ?(?P<month>\d{1,2}) ?[-/._月] ?(?P<day>\d{1,2})(?!\d)[日号]?",
        r"(?P<year>\d{4})(?P<month>[01]\d)(?P<day>[0-3]\d)(?!\d)",
        _DAY + r"\.?[ -](?P<month>[a-z]{3,9})\.?,?[ -](?P<year>\d{4})",
        r"(?P<month>[a-z]{3,9})\.? " + _DAY + r",? (?P<year>\d{4})",
        r"(?P<day>\d{1,2})[-/.](?P<either>\d{1,2})[-/.](?P<year>\d{4})",
    )
]


def narrowed(text: str) -> str:
    """With ordinary characters for full-width ones, and every offset as it was."""
    if text.isascii():
        return text
    return "".join(narrow if len(narrow := unicodedata.normalize("NFKC", c)) == 1 else c for c in text)


def leading_date(text: str) -> tuple[date, int] | None:
    """The date that `text` starts with, and its length.

    Raises ValueError for a date that does not exist, or whose day and month could be either way round.
    """
    text = narrowed(text[:40])
    for spelling in _SPELLINGS:
        if not (match := spelling.match(text)):
            continue
        day = int(match["day"])
        if other := match.groupdict().get("either"):
            month, day = sorted((day, int(other)))
            if month != day and day <= 12:
                raise ValueError(f"{match[0]!r} could be day first or month first; write it as YYYY-MM-DD")
        elif not (month := month_number(match["month"])) and not match["month"].isdigit():
            continue
        try:
            return date(int(match["year"]), month, day), match.end()
        except ValueError:
            raise ValueError(f"{match[0]!r} is not a date that exists; write it as YYYY-MM-DD") from None
    return None


def month_number(month: str) -> int:
    """Of digits, or of the start of an English name. 0 for any other word."""
    if month.isdecimal():
        return int(month)
    return next((number for number, name in enumerate(MONTHS, 1) if name.startswith(month.lower())), 0)


def whole_date(text: str) -> date | None:
    try:
        found = leading_date(text)
    except ValueError as error:
        raise InvalidInputError(f"Invalid date: {error}.") from None
    return found[0] if found and found[1] == len(text) else None


def parse_time(text: str, *, end_of_day: bool = False, zone: tzinfo | None = None) -> datetime:
    """A time, a date or an age such as `2h`. Without an offset it is in `zone`, or else the server's local time."""
    if ago := _AGO.fullmatch(text.lower()):
        return datetime.now().astimezone() - timedelta(**{_UNITS[ago[2][0]]: int(ago[1])})
    days_ago = _DAYS_AGO.get(text.lower())
    day = whole_date(text) if days_ago is None else datetime.now(zone).date() - timedelta(days_ago)
    try:
        parsed = datetime.combine(day, time.max if end_of_day else time.min) if day else datetime.fromisoformat(text)
        return parsed.replace(tzinfo=parsed.tzinfo or zone).astimezone()
    except (ValueError, OverflowError, OSError):
        raise InvalidInputError(
            f"Invalid time: {text!r}. Use a date (2026-04-12), a time (2026-04-12T09:30:00Z) or an age (30m, 2h, 7d)."
        ) from None
