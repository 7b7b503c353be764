"""How Logseq names its files: a page's name with signs escaped, and a journal's date in the owner's format."""

import re
from contextlib import suppress
from datetime import date
from functools import lru_cache
from urllib.parse import unquote

from wiki_kb.formats.dates import MONTHS, WEEKDAYS, month_number

_DATE_PART = re.compile(r"(yyyy|M{1,4}|do|dd?|E{1,4})")
_RESERVED = re.compile(r'[<>:"\\|?*#]|%(?=[0-9a-fA-F]{2})|^\.')


def page_name(stem: str) -> str:
    """`garden___pond` holds the page `garden/pond`."""
    return unquote(stem.replace("___", "/"))


def escaped_name(name: str) -> str:
    return _RESERVED.sub(lambda sign: f"%{ord(sign[0]):02X}", name).replace("/", "___")


def written_date(day: date, pattern: str) -> str:
    """`pattern` is as in Logseq's settings, such as `MMM do, yyyy`."""
    month, weekday = MONTHS[day.month - 1].title(), WEEKDAYS[day.weekday()].title()
    ending = "th" if 11 <= day.day <= 13 else {1: "st", 2: "nd", 3: "rd"}.get(day.day % 10, "th")
    parts = {
        "yyyy": f"{day.year:04}",
        "MMMM": month,
        "MMM": month[:3],
        "MM": f"{day.month:02}",
        "M": str(day.month),
        "do": f"{day.day}{ending}",
        "dd": f"{day.day:02}",
        "d": str(day.day),
        "EEEE": weekday,
    }
    return _DATE_PART.sub(lambda part: parts.get(part[0], weekday[:3]), pattern)


def read_date(text: str, pattern: str) -> date | None:
    """The day that `pattern` spells as exactly this text, letter case aside."""
    if not (match := _expression(pattern).fullmatch(text)):
        return None
    typed = {part[0]: value for part, value in zip(_DATE_PART.findall(pattern), match.groups(), strict=True)}
    with suppress(KeyError, ValueError):
        day = date(int(typed["y"]), month_number(typed["M"]), int(typed["d"]))
        return day if written_date(day, pattern).lower() == text.lower() else None
    return None


@lru_cache(maxsize=16)
def _expression(pattern: str) -> re.Pattern[str]:
    digits = r"(\d\d?)"
    parts = {"yyyy": r"(\d{4})", "MM": digits, "M": digits, "dd": digits, "d": digits, "do": digits + "[a-z]{2}"}
    pieces = enumerate(_DATE_PART.split(pattern))
    return re.compile(
        "".join(parts.get(piece, "([a-z]{3,9})") if number % 2 else re.escape(piece) for number, piece in pieces),
        re.IGNORECASE,
    )
