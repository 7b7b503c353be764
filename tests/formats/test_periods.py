"""Times as people name them."""

from datetime import date

import pytest

from wiki_kb.errors import InvalidInputError
from wiki_kb.formats.periods import period, time_phrases, window_of

WEDNESDAY = date(2026, 4, 15)


def days(window):
    return " ".join(str(day or "open") for day in dict.fromkeys(window))


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        ("2026-03-14|20260314|2026/3/14|March 14, 2026|14th of March|Mar. 14|14.03.2026", "2026-03-14"),
        ("2026-03-14T23:30:00Z|2026年3月14日|三月十四号|２０２６－０３－１４", "2026-03-14"),
        ("2026-03|March 2026|in March|last month|last March|2026年3月|上个月|三月份", "2026-03-01 2026-03-31"),
        ("May|May last year|去年五月|二〇二五年5月", "2025-05-01 2025-05-31"),
        ("2025|last year|去年|2025年", "2025-01-01 2025-12-31"),
        ("Q1 2026|2026-Q1|last quarter|上季度|今年第一季度", "2026-01-01 2026-03-31"),
        ("Last  Week|上周|上個禮拜", "2026-04-06 2026-04-12"),
        ("last weekend|上周末", "2026-04-11 2026-04-12"),
        ("yesterday|last Tuesday|Tuesday|昨天|周二|本周二|1d", "2026-04-14"),
        ("上周二|8 days ago|八天前", "2026-04-07"),
        ("last Wednesday|7d|a week ago", "2026-04-08"),
        ("next Monday|下周一", "2026-04-20"),
        ("the past two weeks|last 14 days|最近两周", "2026-04-01 2026-04-15"),
        ("Feb 29", "2024-02-29"),
    ],
)
def test_a_value_is_read_as_its_days(texts, expected):
    assert {text: days(period(text, WEDNESDAY)) for text in texts.split("|")} == dict.fromkeys(
        texts.split("|"), expected
    )


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("What did we ship in March 2026?", "2026-03-01 2026-03-31"),
        ("Who called on 20260314?", "2026-03-14"),
        ("What broke two weeks ago?", "2026-03-29 2026-04-04"),
        ("What changed since March?", "2026-03-01 open"),
        ("Hosting before 2026", "open 2025-12-31"),
        ("Trips between March and May 2024", "2024-03-01 2024-05-31"),
        ("from 2026-01-05 to 2026-01-09", "2026-01-05 2026-01-09"),
        ("from 2026-01-09 to 2026-01-05", "2026-01-05 2026-01-09"),
        ("from October 2026 to March", "2026-10-01 2027-03-31"),
        ("from today to Friday", "2026-04-15 2026-04-17"),
        ("周一到周五", "2026-04-06 2026-04-10"),
        ("我们上周做了什么", "2026-04-06 2026-04-12"),
        ("2026年3月以来的变化", "2026-03-01 open"),
        ("从1月到3月的支出", "2026-01-01 2026-03-31"),
        ("在2026-03-14发生了什么", "2026-03-14"),
    ],
)
def test_a_question_names_a_window(question, expected):
    assert [days(phrase.window) for phrase in time_phrases(question, WEDNESDAY)] == [expected]


@pytest.mark.parametrize(
    "question",
    ["May I march?", "RSA 2048 keys", "order 20269999", "v2026.3.14", "the last week of the course", "以前天气很好"],
)
def test_other_words_and_numbers_name_none(question):
    assert time_phrases(question, WEDNESDAY) == []


@pytest.mark.parametrize("text", ["2026-02-30", "20261301", "June 31", "2026年13月", "3/4/2026", "2026-13", "soon"])
def test_an_impossible_or_unclear_date_is_refused(text):
    with pytest.raises(InvalidInputError, match="Invalid since: '"):
        window_of(since=text)


def test_the_three_arguments_make_one_window():
    assert days(window_of("2026-01", "2026-02")) == "2026-01-01 2026-02-28"
    assert days(window_of("last week", as_of="2026-04-15T09:00:00")) == "2026-04-06 2026-04-15"
    with pytest.raises(InvalidInputError, match="is after until"):
        window_of("2026-03", "2026-02")


def test_a_time_before_the_calendar_begins_is_a_problem():
    (phrase,) = time_phrases("2025 years ago", date(2026, 1, 5))
    assert "not a date that exists" in phrase.problem
