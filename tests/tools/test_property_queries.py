"""`where`, `sort` and `fields`."""

import os
from datetime import date, datetime, timedelta

import pytest
from support import Agent, put

from wiki_kb.errors import InvalidInputError

NOTES = {
    "a": "---\nOwner: Dana\ndue: 2026-12-01\nsize: 9\nstate: '[[Active]]'\npeople: [Ann, Bo]\ndone: true\n---\n[[b]]",
    "b": "---\nowner: '[[people/Dana|the boss]]'\ndue: 3 March 2027\nsize: 10\nstate: [[Active]]\n---\n- [ ] Sow",
    "c": "---\nowner: Émile\ndue: 2027-01-01T09:30:00Z\nsize: '2.50'\nplan: {cost: 3}\ntags: x, y\n---\n[[b]] [[a]]",
    "d": "---\nowner:\ndue: someday\nsize: large\ndue date: 2026/1/5\nnote: 'a, size=3'\n---\n```\n- [ ] Code\n```",
    "e": "owner:: [[Ann]], [[Dana]]\ndue:: [[Jul 14th, 2021]]\nstate:: #active\n\n- TODO Water\n- LATER Weed\n- [[e]]",
    "2026-03-04": "Plain",
}


@pytest.fixture(scope="module")
def vault(tmp_path_factory):
    root = tmp_path_factory.mktemp("properties")
    for name, text in NOTES.items():
        put(root, f"{name}.md", text + "\n")
    os.utime(root / "a.md", (0, datetime(2020, 5, 6, 7, 8, 9).timestamp()))
    agent = Agent(root)
    yield agent
    agent.close()


def listed(wiki, **arguments):
    return " ".join(page["id"] for page in wiki.wiki_list(**arguments)).replace("2026-03-04", "_")


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ("OWNER = dana", "a b e"),
        ("owner=[[Dana]]", "a b e"),
        ("owner==ÉMILE", "c"),
        ("owner＝'the boss'", "b"),
        ("owner!=Dana", "_ c d"),
        ("owner", "a b c d e"),
        ('owner=""', "_ d"),
        ('owner!=""', "a b c e"),
        ("state=active", "a b e"),
        ("people=bo", "a"),
        ("people!=bo", "_ b c d e"),
        ("tags=#y", "c"),
        ("done=True", "a"),
        ("plan.cost>2", "c"),
        ("size>9", "b"),
        ("size<=9.0", "a c"),
        ("size=2.5", "c"),
        ("size>a", "d"),
        ("due<2027-01-01", "a e"),
        ("due<=2027-01-01", "a c e"),
        ("due>2027-01-01", "b"),
        ("due>=Jan 1, 2027", "b c"),
        ("due=2027-01-01", "c"),
        ("due>2027-01-01 9:00", "b c"),
        ("due=2027", "b c"),
        ("due=2027-03", "b"),
        ("due date<2026-01-06", "d"),
        ("owner=dana, size>9", "b"),
        ("owner=dana AND size<10", "a"),
        ('note="a, size=3"', "d"),
        ("owner=x' OR 1 --", ""),
        (["owner=dana", "due>2025-01-01"], "a b"),
        ("file.date=2026-03", "_"),
        ("file.changed<30d", "a"),
        ("file.open_tasks", "b e"),
        ("file.open_tasks>1", "e"),
        ("file.backlinks=0", "_ c d e"),
        ("file.backlinks>=2", "b"),
    ],
)
def test_where(vault, where, expected):
    assert listed(vault, where=where) == expected
    assert vault.reply["total"] == len(expected.split())
    assert not vault.warnings


@pytest.mark.parametrize(
    ("sort", "expected"),
    [
        ("due", "e a c b d _"),
        ("-due", "b c a e d _"),
        ("Size desc", "b a c d _ e"),
        ("state, -size", "b a e c d _"),
        ("-file.backlinks", "b a _ c d e"),
        ("-title", "_ e d c b a"),
    ],
)
def test_sort_holds_across_pages_of_a_reply(vault, sort, expected):
    first = listed(vault, sort=sort, limit=4)
    assert f"{first} {listed(vault, sort=sort, cursor=vault.reply['next_cursor'])}" == expected
    assert "next_cursor" not in vault.reply


def test_fields_come_as_they_were_typed(vault):
    fields = ["owner", "People", "size", "done", "file.date", "file.changed", "file.backlinks", "file.open_tasks"]
    (page,) = vault.wiki_list(path="a", fields=fields)
    values = ["Dana", ["Ann", "Bo"], 9, True, None, "2020-05-06T07:08:09", 1, 0]
    assert page["fields"] == dict(zip(fields, values, strict=True))
    assert "fields" not in vault.wiki_list()[0]


@pytest.mark.parametrize("arguments", [{"where": ["onwer=Dana"]}, {"sort": "-onwer"}, {"fields": "onwer, size"}])
def test_a_key_that_no_page_has_is_named_with_near_ones(vault, arguments):
    vault.wiki_list(**arguments)
    assert "No page has the property 'onwer'. Did you mean: owner" in vault.warnings


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("ownr=", "no value.*Did you mean: owner"),
        ("=Dana", "no key"),
        ("owner: Dana", "no known operator.*owner"),
        ("size=>3", "no known operator"),
        ("owner~=Dana", "no known operator"),
        ("!owner", "no known operator"),
        ("size=1 or size=2", "each alternative"),
        ("due<03/04/2027", "day first or month first"),
        ("due<2027-02-30", "not a date that exists"),
        ("file.date>soon", "is a date"),
        ("file.backlinks>many", "is a number"),
    ],
)
def test_a_malformed_condition_is_refused(vault, where, message):
    with pytest.raises(InvalidInputError, match=message):
        vault.wiki_list(where=[where])


def test_answers_follow_edits(wiki, root):
    put(root, "late.md", f"---\ndue: {date.today() - timedelta(1)}\n---\n[[Pond]] [[next]]\n")
    put(root, "next.md", f"---\ndue: {date.today()}\n---\n")
    assert (listed(wiki, where="due<today"), listed(wiki, where="file.backlinks")) == ("late", "next")
    put(root, "water.md", "---\naliases: [Pond]\n---\n")
    assert listed(wiki, where="file.backlinks=1") == "next water"
    (root / "late.md").unlink()
    assert (listed(wiki, where="due<today"), listed(wiki, where="file.backlinks")) == ("", "")


def test_sources_are_listed_under_raw_only(wiki, root):
    put(root, "raw/old.md", "---\ndate: 2020-01-02\nurl: https://example.org/a\n---\n[[note]]\n")
    put(root, "raw/chats/new.md", "---\ndate: 2021-01-02\n---\nText\n")
    put(root, "note.md", "---\ndate: 2020-05-05\n---\nFrom [[raw/old]] #beds/north\n")
    assert (listed(wiki, where="date"), listed(wiki, where="file.backlinks")) == ("note", "")
    assert (listed(wiki, path="raw/chats"), listed(wiki, path="raw", sort="file.date")) == ("new", "old new")
    (source,) = wiki.wiki_list(path="raw/", where="date<2021", fields=["url"])
    assert (source["type"], source["fields"]) == ("source", {"url": "https://example.org/a"})
    assert listed(wiki, path="raw", where="file.backlinks=0") == "new"
    assert (listed(wiki, tag="beds"), listed(wiki, tag="bed")) == ("note", "")
