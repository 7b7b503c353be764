"""How the web page turns Markdown and diffs into HTML."""

import re
from contextlib import closing
from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import put

from wiki_kb.core.running import run_read
from wiki_kb.core.store import Store
from wiki_kb.formats.page import Page
from wiki_kb.settings import load_settings
from wiki_kb.web.diffs import ADDED, REMOVED, compare
from wiki_kb.web.markdown import Renderer
from wiki_kb.web.templating import marked
from wiki_kb.web.view import WEB

PIECES = [*"[]()<>!|\"'`*#^\\ \n", "[[", "]]", "](", "![", "\n> [!", "\n|-:|\n", "&#106;", "<script>", "Kiln"]
PIECES += [
    "javascript:",
    "JaVa\tScript:",
    "data:image/png;",
    "//",
    "https://a.invalid",
    " onclick=x",
    "[a]: ",
    "==",
    "%%",
    "^[",
    "&colon;",
]
TAGS = re.compile(
    "p|a|span|em|strong|s|code|pre|br|hr|ul|ol|li|blockquote|table|thead|tbody|tr|th|td|h[1-6]|mark|sup|div|section"
)
UUID = "60ab3eb7-c1e8-47ad-8a18-770896a10c5c"
LINES = st.lists(
    st.sampled_from(["", "a b", "a c", "-- a/x", "++ b/x", "@@ -1 +1 @@", "窑 火"]), min_size=1, max_size=20
)


@pytest.fixture(scope="module")
def html(tmp_path_factory):
    root = tmp_path_factory.mktemp("text")
    for path in (
        "notes/Kiln.md",
        "notes/C#.md",
        "a/Twin.md",
        "b/Twin.md",
        "青 瓷.md",
        "pics/pot.png",
        "Manual.pdf",
        "a.zip",
    ):
        put(root, path, "Text\n")
    put(root, "Glaze.md", "Mix it. ^mix\n\n## Dip\n\n- Count to three ^dip\n- Lift\n\n## Dry\n\n![[Glaze]] ![[Kiln]]\n")
    with closing(Store(load_settings(root=root))) as store:

        def rendered(text):
            page = Page(text, "notes/Here.md")
            return run_read(store, WEB, lambda call: str(Renderer(call, page).html(page.body))).value

        yield rendered


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[[kiln#Heat up|the kiln]]", '<a href="/ui/page?id=notes/Kiln.md#at-heat-up">the kiln</a>'),
        ("## Heat **up**", '<h2 id="at-heat-up">'),
        ("[[#^b1]]\n\nSaid. ^b1", '<a href="#at-b1">^b1</a></p>\n<p id="at-b1">Said.</p>'),
        ("[[C#]]", '<a href="/ui/page?id=notes/C%23.md">C#</a>'),
        ("[glaze](../青%20瓷.md)", '<a href="/ui/page?id=%E9%9D%92+%E7%93%B7.md">glaze</a>'),
        ("[[Twin]]", 'title="Several pages have this name" href="/ui/search?q=Twin"'),
        ("[[Nothing]]", 'title="No page has this name"'),
        ("`[[Kiln]]`", "<code>[[Kiln]]</code>"),
        ("|a|b|\n|-|-:|\n|[[Kiln|it]]|2|", 'Kiln.md">it</a></td>\n<td class="right">2</td>'),
        ("```\n|[[Kiln|it]]|\n```", "|[[Kiln|it]]|"),
        ("![[pot.png|100]]", '<img src="/ui/file?path=pics/pot.png" alt="pot.png" width="100" loading="lazy">'),
        ("![A pot](../pics/pot.png)", '<img src="/ui/file?path=pics/pot.png" alt="A pot" loading="lazy">'),
        ("![[lid.png]]", 'title="No file has this name">lid.png</a>'),
        ("![[Manual.pdf]]", '<iframe src="/ui/file?path=Manual.pdf"'),
        ("![[a.zip]]", '<a class="attachment" href="/ui/file?path=a.zip">a.zip</a>'),
        (
            "![[Glaze#Dip]]",
            '<h2 id="at-dip">Dip</h2>\n<ul>\n<li id="at-dip">Count to three</li>\n<li>Lift</li>\n</ul>\n</div>',
        ),
        ("![[Glaze#^mix]]", "Glaze › ^mix</a></p><p>Mix it.</p>\n</div>"),
        ("![[Glaze#^dip]]", "<ul>\n<li>Count to three</li>\n</ul>"),
        ("![[Glaze]]", 'Glaze.md">Glaze</a> <div class="embed"><p class="path"><a href="/ui/page?id=notes/Kiln.md">'),
        ("https://a.invalid/青瓷_(釉)，好", ">https://a.invalid/青瓷_(釉)</a>，好"),
        ("（https://a.invalid/b）和 README.md", ">https://a.invalid/b</a>）和 README.md"),
        ("打开**[[Kiln]]**。", "打开<strong><a"),
        ("按**“设置”**键，再按**确定。**OK", "按<strong>“设置”</strong>键，再按<strong>确定。</strong>OK"),
        ("2 * 3 * 4 和 a**.**b", "2 * 3 * 4 和 a**.**b"),
        ("> [!tip] Mind **the** heat", "<p><strong>Mind <strong>the</strong> heat</strong></p>"),
        ("---\nkind: entry\n---\none\ntwo", "one<br />\ntwo"),
        ("It is ==very *hot*== if a == b", "It is <mark>very <em>hot</em></mark> if a == b"),
        ("Shown%%hidden%%, `%%code%%`\n\n%%\nblock\n\n%%", "<p>Shown, <code>%%code%%</code></p>\n"),
        ("Hot[^a]\n\n[^a]: Cone ten", 'class="footnote-item"><p>Cone ten'),
        ("#glaze/青 and #[[two words]], not #1", '?tag=two+words">#two words</a>, not #1'),
        ("见https://a.invalid/x?y=1。", 'href="https://a.invalid/x?y=1">https://a.invalid/x?y=1</a>。'),
        ("[![badge](https://a.invalid/b.svg)](Kiln.md)", 'Kiln.md"><span class="image">Image: badge</span></a>'),
        ("> [!tip] Mind\n> the heat", '<blockquote class="callout">\n<p><strong>Mind</strong><br />'),
        (f"- Fire\n  id:: {UUID}\n  collapsed:: true\n\t- Cool", "<li>Fire\n<ul>\n<li>Cool</li>"),
        (f"- ## Fire\n  id:: {UUID}\n- collapsed:: true\n  Cool", "Fire</h2>\n</li>\n<li>Cool</li>"),
        ("- Pot\n  id:: 7\n  in:: [[Kiln]]", 'Pot<br />\nid: 7<br />\nin: <a href="/ui/page?id=notes/Kiln.md">'),
        ("- `a:: b`\n  ```\n  collapsed:: true\n  ```", "<code>a:: b</code><pre><code>collapsed:: true"),
        ("- [x] Fired", "<li>☑ Fired</li>"),
        ("[x](vbscript:y) <file:///etc>", "[x](vbscript:y) &lt;file:///etc&gt;"),
    ],
)
def test_markdown(html, text, expected):
    assert expected in html(text)


class Inspector(HTMLParser):
    def handle_starttag(self, tag, attributes):
        assert TAGS.fullmatch(tag)
        assert {name for name, _ in attributes} <= {"href", "class", "id", "title", "rel", "start"}
        assert dict(attributes).get("href", "#").lower().startswith(("#", "/ui/", "http://", "https://", "mailto:"))


@settings(max_examples=300)
@given(
    pieces=st.lists(st.sampled_from(PIECES), max_size=12),
    frame=st.sampled_from(["%s", "[a](%s)", "![a](%s)", "[[%s]]"]),
)
def test_no_text_becomes_active_markup(html, pieces, frame):
    Inspector().feed(html(frame % "".join(pieces)))


def test_marking_a_query_never_breaks_an_escape():
    assert marked("<b> & lamp, fired", "amp lt firing (") == "&lt;b&gt; &amp; lamp, <mark>fired</mark>"


def changed_words(old, new):
    rows = compare("a.md", old.encode(), "a.md", new.encode()).rows(0, 100)
    return [text for row in rows for text, changed in row.parts if changed]


def test_changed_words_are_marked_in_english_and_chinese_but_not_in_a_rewrite():
    assert changed_words("Fire it to cone six today", "Fire it to cone ten today") == ["six", "ten"]
    assert changed_words("青瓷需要还原焰烧成", "青瓷需要氧化焰烧成") == ["还原", "氧化"]
    assert changed_words("Fire it to cone six", "Wedge all reclaimed clay") == []


def test_a_brief_diff_hides_only_bookkeeping_and_never_everything():
    old, new = (f"---\nupdated: {day}\n---\nupdated: {day}\n".encode() for day in (1, 2))
    assert compare("a.md", old, "a.md", new, brief=True).count(ADDED) == 1
    assert compare("a.md", old, "a.md", old.replace(b"1", b"2", 1), brief=True).count(ADDED) == 1


@given(old=LINES, new=LINES)
def test_a_diff_accounts_for_every_line(old, new):
    own = compare("x", "\n".join([*old, ""]).encode(), "x", "\n".join([*new, ""]).encode())
    rows = [(row.kind, "".join(text for text, _ in row.parts)) for row in own.rows(0, 100)]
    assert rows == own.lines
    gone, come = ([text for own_kind, text in rows if own_kind == kind] for kind in (REMOVED, ADDED))
    assert sorted(old + come) == sorted(new + gone)
