"""Documents, and server-memory's graph."""

import io
import json
import os

import pypdf
import pytest
from exports import DAY, NOON, lines, zipped
from importing import PERSON, counts, import_content, import_paths, source
from made_up_secrets import TOKEN
from pypdf.generic import DictionaryObject, NameObject, StreamObject
from support import files, put, unchanged

from wiki_kb import InvalidInputError
from wiki_kb.catalog import call_tool
from wiki_kb.formats.imported import as_plain_text


def pdf(*pages, password=None):
    writer = pypdf.PdfWriter()
    writer.add_metadata({"/Title": "Firing log", "/CreationDate": "D:20250102030405"})
    for text in pages:
        page, content = writer.add_blank_page(200, 200), StreamObject()
        font = DictionaryObject({NameObject("/Subtype"): NameObject("/Type1")})
        fonts = DictionaryObject({NameObject("/F"): font})
        page[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): fonts})
        content.set_data(f"BT /F 9 Tf ({text}) Tj ET".encode())
        page.replace_contents(content)
    if password:
        writer.encrypt(password)
    writer.write(buffer := io.BytesIO())
    return buffer.getvalue()


def epub(**more):
    package = """<package xmlns="http://www.idpf.org/2007/opf" xmlns:dc="http://purl.org/dc/elements/1.1/">
        <metadata><dc:title>陶艺</dc:title><dc:date>2019-05-06</dc:date></metadata>
        <manifest><item id="a" href="a.xhtml"/><item id="b" href="b%20c.xhtml"/></manifest>
        <spine><itemref idref="b"/><itemref idref="a"/></spine></package>"""
    container = '<container><rootfiles><rootfile full-path="o/p.opf"/></rootfiles></container>'
    chapters = {"o/a.xhtml": "<p>Second</p>", "o/b c.xhtml": '<?xml version="1.0"?><h1>First</h1>'}
    return zipped({"META-INF/container.xml": container, "o/p.opf": package, **chapters, **more})


DOCX = zipped(
    {
        "word/document.xml": '<document xmlns="http://schemas.openxmlformats.org/wordprocessingml/2006/main"><body>'
        f"<p><r><t>Key {TOKEN} &lt;b&gt;</t></r></p></body></document>"
    }
)
HTML = """<!doctype html><head><title>Glazes</title><meta property="article:published_time" content="2024-02-03T10:00">
<link rel="canonical" href="https://example.com/glazes"><script>track()</script><body><nav>Menu</nav><main><h2>釉</h2>
<p>Write &lt;script&gt; or [[x]]. <img src="https://example.com/pixel" alt="A pot"> <a href="javascript:a()">Go</a></p>
<table><tr><td>Cone</td></tr><tr><td>6</td></tr></table></main><footer>Legal</footer>"""


def test_each_kind_of_document_becomes_a_dated_source(wiki, root, tmp_path):
    note = "这是我们烧窑的记录，请大家仔细阅读并且保存下来。"
    documents = {"a.PDF": pdf("# Bisque", "", "Glaze"), "b.docx": DOCX, "c.epub": epub(), "d.html": HTML}
    documents |= {"e/notes 2023-04-05.txt": note.encode("gbk"), "f.zip": zipped({"../../g.md": "# Slip\n[[x]]"})}
    for name, content in {**documents, "h.png": b"\x89PNG\0", ".env": "KEY=1", "scan.pdf": pdf("")}.items():
        os.utime(put(tmp_path / "papers", name, content), (NOON, NOON))
    report = import_paths(wiki, "files", tmp_path / "papers")
    assert counts(report) == {"imported": 6, "redacted": 1, "skipped": 2}
    pages = {path.removeprefix("raw/files/"): source(wiki, path) for path in report["paths"]}
    assert pages["2024-02-03-glazes.md"].frontmatter.text("url") == "https://example.com/glazes"
    assert pages.pop(next(name for name in pages if name.endswith("-slip.md"))).body == "# Slip\n[[x]]"
    assert {name: page.body for name, page in pages.items()} == {
        "2025-01-02-firing-log.md": "## Page 1\n\n\\# Bisque\n\n## Page 3\n\nGlaze",
        f"{DAY}-b.md": "Key REDACTED \\<b>",
        "2019-05-06-陶艺.md": "# First\n\nSecond",
        "2024-02-03-glazes.md": "## 釉\n\nWrite \\<script> or \\[[x]]. A pot Go\n\n| Cone |\n| --- |\n| 6 |",
        "2023-04-05-notes-2023-04-05.md": note,
    }
    with unchanged(root):
        assert counts(import_content(wiki, "files", note + "\r\n", "copy.txt")) == {"already_present": 1}
        assert import_paths(wiki, "files", tmp_path)["imported"] == 0
    assert counts(import_content(wiki, "files", pdf("A later edition"), "a.PDF")) == {"imported": 1}


@pytest.mark.parametrize(
    ("text", "markdown"),
    [
        ("C:\\Users\\<name>", "C:\\Users\\\\\\<name>"),
        ("[1]: https://a.example", "[1]\\: https://a.example"),
        ("<\x01b>", "\\<b>"),
    ],
)
def test_plain_text_stays_text(text, markdown):
    assert as_plain_text(text) == markdown


def test_a_document_that_cannot_be_read_fails_with_the_cause(wiki):
    locked = '<encryption><CipherReference URI="o/a.xhtml"/></encryption>'
    failures = [
        ("scan.pdf", pdf(""), "OCR"),
        ("locked.pdf", pdf("Text", password="p"), "has a password"),
        ("cut.pdf", pdf("Text")[:200], "damaged"),
        ("old.docx", b"\xd0\xcf\x11\xe0", "not a real .docx"),
        ("locked.epub", epub(**{"META-INF/encryption.xml": locked}), "DRM"),
        ("sheet.xlsx", zipped({"xl/workbook.xml": ""}), "not a PDF"),
        ("photo.jpg", bytes(range(256)) * 8 + bytes(200), "not a PDF"),
        ("app.html", "<script>start()</script>", "no text"),
    ]
    for name, content, cause in failures:
        with pytest.raises(InvalidInputError, match=f"{name}: .*{cause}"):
            import_content(wiki, "files", content, name)


def entity(name, kind, *observations):
    return {"type": "entity", "name": name, "entityType": kind, "observations": list(observations)}


def relation(start, label, end):
    return {"type": "relation", "from": start, "to": end, "relationType": label}


GRAPH = [
    relation("Kiln_Operator", "works_at", "Apple"),
    entity("Kiln_Operator", "Person", "Likes [[tea]]\n## Timeline", f"Key: {TOKEN}", "- 5 degrees is too cold"),
    entity("Apple", "organization", "Makes phones"),
    entity("apple", "fruit", "Is red"),
    {"type": "entity", "entityName": "../窑", "observations": None},
    relation("apple", "grows | ripens in", "Orchard"),
]


def test_a_graph_becomes_pages_with_facts_and_relations(wiki, root):
    before = files(root)
    glued = json.dumps(GRAPH[0]) + lines(*GRAPH[1:], '{"type": "enti', entity("", "thing"))
    report = import_content(wiki, "server-memory", glued, "memory.json")
    assert counts(report) == {"imported": 5, "redacted": 1, "skipped": 2}
    operator = source(wiki, "people/kiln-operator.md")
    assert operator.facts == ["Likes \\[[tea]] ## Timeline", "Key: REDACTED", "- 5 degrees is too cold"]
    assert [(operator.relation(link), link.target) for link in operator.links] == [("works_at", "entities/apple")]
    fruit = source(wiki, "entities/apple-2.md")
    assert (fruit.title, fruit.facts, fruit.tags) == ("apple (2)", ["Is red"], ["fruit"])
    assert [link.target for link in fruit.links] == ["entities/orchard"] and "entities/窑.md" in files(root)
    assert wiki.wiki_diagnostics(code="page.broken_link") == []
    with unchanged(root):
        whole = {"entities": GRAPH[4:0:-1], "relations": [GRAPH[0], GRAPH[5]]}
        assert counts(import_content(wiki, "server-memory", json.dumps(whole, indent=2))) == {"already_present": 5}
    call_tool(wiki.wiki._store, PERSON, "wiki_undo", {})
    assert {path: data for path, data in files(root).items() if path != "registry.json"} == before


def test_a_graph_adds_to_the_pages_that_exist_and_leaves_notes_alone(wiki, root):
    wiki.create("Apple", key_facts=["Makes phones", "Written by hand"])
    put(root, "Orchard.md", "My own note")
    graph = lines(entity("Apple", "company", "Makes phones", "Makes watches"), relation("Apple", "owns", "Orchard"))
    assert counts(import_content(wiki, "server-memory", graph, "memory.jsonl")) == {"imported": 1, "updated": 1}
    assert source(wiki, "entities/apple.md").facts == ["Makes phones", "Written by hand", "Makes watches"]
    assert files(root)["Orchard.md"] == b"My own note"


@pytest.mark.parametrize(
    ("html", "markdown"),
    [
        ("10<sup>6</sup> or 10<sup>−3</sup> m<sup>2</sup>, 2<sup>n+1</sup>", "10^6 or 10^−3 m^2, 2^(n+1)"),
        ("The 2<sup>nd</sup> Kiln<sup>®</sup><sup><a href='#n'>[1]</a></sup>", "The 2nd Kiln®[1]"),
        ("<p>a</p><p> </p><div><p>b</p></div><pre>one\n\n\ntwo</pre>", "a\n\nb\n\n```\none\n\n\ntwo\n```"),
        ("<pre>\n  ```\n  x\n  ```\n</pre>", "````\n  ```\n  x\n  ```\n````"),
        ("<ul><li>a<li>b<ul><li>c<li>d</ul><li>e</ul>", "- a\n- b\n  - c\n  - d\n- e"),
        ("<table><thead><tr><th>a<th>b<tbody><tr><td>1<td><p>2</table>", "| a | b |\n| --- | --- |\n| 1 | 2 |"),
        pytest.param("<p><b>a</b>" * 1000, "\n\n".join(["**a**"] * 1000), id="many unclosed paragraphs"),
        ('<ol start="9"><li>a<ol><li>b<li>c</ol><li>d</ol>', "9. a\n   1. b\n   2. c\n10. d"),
        ('<ol start="²"><li>a</ol>', "1. a"),
        ("<table><tbody><tr><td>a<tbody><tr><td>b</table>", "| a |\n| --- |\n| b |"),
        ("<table><tr><td>a|b<td colspan=²><pre>c\n|d</pre></table>", "| a\\|b | `c \\|d` |\n| --- | --- |"),
        ("Hello! New!<a href='https://a.example/b (c)'>Go</a>", "Hello! New\\![Go](https://a.example/b%20%28c%29)"),
        ("<a href='https://a.example'>[1]</a>", "[\\[1\\]](https://a.example)"),
        ("[<a href='https://a.example'>1</a>]", "\\[[1](https://a.example)]"),
        ("<a href='https://a.example'><h2>Card</h2><p>Text</p></a>", "## Card\n\nText\n\n<https://a.example>"),
        ("<span>&lt;</span>div>, a[0]<span>(1)</span> and 1 <span>&lt;</span> 2", "\\<div>, a[0]\\(1) and 1 < 2"),
        ("A ` sign, <code>&lt;b></code>, <b>C:\\dir\\</b>", "A \\` sign, `<b>`, **C:\\dir\\\\**"),
        ("<video src='a.mp4' poster='https://a.example/p.png'>A film</video>", "A film"),
        ("<dl><dt>Term<dd><p>One<p>Two</dl>", "Term\n\nOne\n\nTwo"),
        ("<del><p>Wrong</p><p>Too</p></del> <s>Old</s>", "~~Wrong~~\n\n~~Too~~\n\n ~~Old~~"),
        ("<p> # One</p><p><b></b>[1]<span>: https://a.example</span>", "\\# One\n\n[1]\\: https://a.example"),
        ("<ul>You need:<li>clay<li>water</ul>", "You need:\n- clay\n- water"),
        ("<code>a</code><span><code>b</code></span>", "`a` `b`"),
        ('<ul><li>a<ol start="5"><li>b<li>c</ol></ul>', "- a\n\n  5. b\n  6. c"),
        ("<b><p>One</p><p>Two</p></b>", "One\n\nTwo"),
        ("<code>a<br>&lt;b></code><code><pre>c</pre></code>", "```\na\n<b>\n```\n\n```\nc\n```"),
    ],
)
def test_html_keeps_its_meaning(wiki, html, markdown):
    assert source(wiki, import_content(wiki, "files", html, "a.html")["paths"][0]).body == markdown
