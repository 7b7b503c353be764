"""The dates that a search keeps to, and the times that its question names."""

from dataclasses import dataclass
from datetime import date, timedelta

from wiki_kb.errors import InvalidInputError
from wiki_kb.formats.periods import Phrase, Window, day_of, time_phrases, window_of
from wiki_kb.index.cache import Database
from wiki_kb.index.event_tables import WHOLE_NOTE
from wiki_kb.search.analysis import STOP_WORDS, cjk_pieces, is_unspaced, plain, stems, tokens
from wiki_kb.search.query import quoted_spans, run_for
from wiki_kb.search.text_index import as_match, count_pages

# A question with no other words than these asks for everything that a time holds.
_ANY_EVENT = """
    happen occur change update new news event activity go going went gone done get got work up take took place
    anything everything something all thing stuff show list tell give summarize summarise summary recap review
    note log record write wrote written say said talk discuss decide please during over since between far lately
"""
_ANY_EVENT_STEMS = frozenset(stems(_ANY_EVENT.split()))
_ANY_CHINESE_EVENT = """
    发生 發生 事情 事件 变化 變化 变更 變更 改变 改變 改动 改動 更新 进展 進展 动态 動態 情况 情況 消息
    记录 記錄 笔记 筆記 总结 總結 回顾 回顧 列出 告诉 告訴 一下 讨论 討論 决定 決定 工作 内容 內容 期间 期間
    做 干 幹 忙 聊 改 事 新 们 們 都 过 過 些 啥 请 請 从 從 里 裡
"""
_YEARS_BACK = 10
_DAY = timedelta(1)


@dataclass(frozen=True)
class Timeframe:
    """Nothing dated outside `window` is read."""

    window: Window
    today: date
    # Whether what has no date is left out as well, as it is by `since` and `until` but not by `as_of`.
    dated_only: bool = False

    @classmethod
    def of(cls, since: str = "", until: str = "", as_of: str = "") -> "Timeframe":
        return cls(window_of(since, until, as_of), day_of(as_of), bool(since or until))

    def narrowed(self, window: Window) -> "Timeframe":
        return Timeframe(self.window.within(window), self.today, True)


@dataclass(frozen=True)
class AskedTimes:
    """What a question says of time."""

    windows: list[Window]
    # The words that name them.
    phrases: list[str]
    # Whether it asks about nothing in particular, as "What happened last week?" does.
    is_all: bool


def asked_times(databases: list[Database], question: str, timeframe: Timeframe) -> AskedTimes:
    """What stands in quotation marks is text to find, and so is an impossible date that some page has."""
    quoted, phrases, rest = quoted_spans(question), list[Phrase](), question
    for phrase in time_phrases(question, timeframe.today):
        typed = question[phrase.start : phrase.end]
        if any(start <= phrase.start < end for start, end in quoted):
            continue
        if not phrase.problem:
            phrases.append(phrase)
            rest = rest.replace(typed, " ")
        elif not any(count_pages(db, as_match(run_for(typed))) for db in databases):
            raise InvalidInputError(f"Invalid date in the query: {phrase.problem}. To find it as text, quote it.")
    # With `since` and no phrase, one word such as "update" is a keyword rather than a question.
    names_a_time = bool(phrases) or (timeframe.dated_only and (not question.isascii() or len(question.split()) > 1))
    is_all = names_a_time and not quoted and _has_no_subject(rest)
    phrases = [phrase for phrase in phrases if is_all or not phrase.is_vague]
    return AskedTimes(
        [_in_a_year_with_events(databases, phrase, timeframe).within(timeframe.window) for phrase in phrases],
        [question[phrase.start : phrase.end] for phrase in phrases],
        is_all,
    )


def span_of(windows: list[Window]) -> Window:
    starts, ends = zip(*windows, strict=True)
    return Window(min(starts) if all(starts) else None, max(ends) if all(ends) else None)


def pages_dated(db: Database, window: Window, most: int) -> int:
    query = "SELECT count(*) FROM (SELECT DISTINCT doc FROM events WHERE date BETWEEN ? AND ? LIMIT ?)"
    count: int = db.execute(query, (*window.bounds, most)).fetchone()[0]
    return count


def note_date_of(db: Database, doc: int) -> str:
    row = db.execute("SELECT date FROM events WHERE doc = ? AND position = ?", (doc, WHOLE_NOTE)).fetchone()
    return str(row[0]) if row else ""


def _has_no_subject(text: str) -> bool:
    words = [word for word in tokens(text) if word not in STOP_WORDS and not is_unspaced(word)]
    text = plain(text)
    for word in _ANY_CHINESE_EVENT.split():
        text = text.replace(word, " ")
    return _ANY_EVENT_STEMS.issuperset(stems(words)) and not any(cjk_pieces(text))


def _in_a_year_with_events(databases: list[Database], phrase: Phrase, timeframe: Timeframe) -> Window:
    """With no year, "in May" is the latest May, unless the store has nothing then and has something in another."""
    for years in (0, 1, *range(-1, -_YEARS_BACK, -1)) if phrase.lacks_year else ():
        first, last = phrase.window
        # Moving the day after the end keeps February whole, whether it has 28 days or 29.
        window = Window(first and _years_later(first, years), last and _years_later(last + _DAY, years) - _DAY)
        if any(pages_dated(db, window.within(timeframe.window), 1) for db in databases):
            return window
    return phrase.window


def _years_later(day: date, years: int) -> date:
    return date(day.year + years, day.month, 1) + timedelta(day.day - 1)
