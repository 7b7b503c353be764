"""Links resolve as they do in the vault's own editor."""

from datetime import date

import pytest
from support import files, git, put

from wiki_kb import ConflictError
from wiki_kb.formats.logseq import read_date, written_date


def vault(root, texts):
    for path, text in texts.items():
        put(root, path, text)


def targets(wiki, page):
    return [link["to"] for link in wiki.wiki_links(page_id=page) if link["direction"] == "out"]


def backlinks(wiki, page):
    return [link["from"] for link in wiki.wiki_links(page_id=page) if link["direction"] == "in"]


def broken(wiki):
    return sorted(each["message"].partition("]]")[0][2:] for each in wiki.wiki_diagnostics(code="page.broken_link"))


def test_only_a_missing_attachment_is_a_broken_link(wiki, root):
    present = ["book.fb2", "files/plan.drawio", "code/sum.py", "LICENSE", "img/Cafe\u0301 1.PNG", "docs/a.pdf"]
    vault(root, dict.fromkeys([*present, "Sketch.excalidraw.md", "site/about.md"], ""))
    links = (
        "[[book.fb2]] [[plan.drawio]] [s](../code/sum.py) [l](../LICENSE) ![[café 1.png|200]] ![[a.pdf#page=3]] "
        "[d](../docs/) [d](/docs) ![p](../img/Caf%C3%A9%201.PNG?raw=true) [a](../site/about.html) "
        "[o](../../outside.md) [h](../.github/x.md) [[{{title}}]] [[<% tp.file.title %>]] "
        "![[Sketch.excalidraw]] ![[gone.png]]"
    )
    put(root, "notes/Note.md", links)
    assert broken(wiki) == ["gone.png"]
    assert list(filter(None, targets(wiki, "Note"))) == ["Sketch.excalidraw.md"]
    put(root, "elsewhere/gone.png", "")
    (root / "book.fb2").unlink()
    assert broken(wiki) == ["book.fb2"]


def test_obsidian_prefers_the_root_then_the_nearest(wiki, root):
    pages = ["Plan.md", "beds/Plan.md", "beds/deep/Soil.md", "a/Soil.md", "a/Seed.md", "far/off/Seed.md"]
    vault(root, dict.fromkeys([*pages, "x/Tie.md", "y/Tie.md"], ""))
    put(root, "beds/north.md", "[[Plan]] [[Soil]] [[Seed]] [p](./Plan.md) [[Tie]]")
    assert targets(wiki, "north") == ["beds/Plan.md", None, None, None]
    assert len(wiki.wiki_diagnostics()) == 3
    (root / ".obsidian").mkdir()
    assert targets(wiki, "north") == ["Plan.md", "beds/deep/Soil.md", "a/Seed.md", "beds/Plan.md", None]
    assert [each["message"][:7] for each in wiki.wiki_diagnostics()] == ["[[Tie]]"]


def test_in_obsidian_a_missing_note_is_written_where_obsidian_looks(wiki, root):
    vault(root, {".obsidian/app.json": "{}", "beds/North.md": "[[Rain Barrel]]"})
    action = wiki.wiki_diagnostics()[0]["suggested_actions"][0]
    assert wiki.wiki.call(action["tool"], **action["arguments"], content="Full")["result"]["page_path"] == (
        "beds/Rain Barrel.md"
    )
    assert broken(wiki) == []


def test_a_move_leaves_each_link_on_its_own_page_in_obsidian(wiki, root):
    vault(root, {".obsidian/app.json": "{}", "a/Plan.md": "", "far/Plan.md": "", "a/Note.md": "[[Plan]] [p](Plan.md)"})
    wiki.wiki_rename(page_id="a/Plan.md", path="very/far/off/Plan.md")
    assert (root / "a/Note.md").read_text() == "[[very/far/off/Plan]] [p](../very/far/off/Plan.md)"


def test_logseq_namespaces_journals_and_unwritten_pages(wiki, root):
    pages = ["pages/garden___pond.md", "journals/2021_07_14.md", "pages/Why%3F.md"]
    vault(root, dict.fromkeys([*pages, "logseq/config.edn", "assets/a.png"], ""))
    text = "- [[Garden/Pond]] [[Jul 14th, 2021]] [[Why?]] [[Unwritten]] ![a](../assets/a.png) ![b](../assets/b.png)"
    put(root, "pages/Index.md", text)
    assert targets(wiki, "Index") == [*pages, None]
    assert [backlinks(wiki, page) for page in pages] == [["pages/Index.md"]] * 3
    assert broken(wiki) == ["../assets/b.png"]

    assert wiki.wiki_rename(page_id="garden/pond", new_name="garden/lake")["page_path"] == "pages/garden___lake.md"
    assert (root / "pages/Index.md").read_text() == text.replace("Garden/Pond", "garden/lake")

    config = ';; :journal/page-title-format "yyyy"\n{:journal/page-title-format "EEE, dd/MM/yyyy"}'
    vault(root, {"logseq/config.edn": config, "pages/Other.md": "[[Wed, 14/07/2021]] [[Thu, 14/07/2021]]"})
    assert targets(wiki, "Other") == ["journals/2021_07_14.md", None]
    assert backlinks(wiki, "journals/2021_07_14.md") == ["pages/Index.md", "pages/Other.md"]


@pytest.mark.parametrize(
    ("pattern", "text"),
    [
        ("MMM do, yyyy", "Mar 2nd, 2021"),
        ("do MMMM yyyy", "2nd March 2021"),
        ("EEEE, MM/dd/yyyy", "Tuesday, 03/02/2021"),
        ("yyyyMMdd", "20210302"),
        ("yyyy年MM月dd日", "2021年03月02日"),
    ],
)
def test_journal_titles(pattern, text):
    assert (written_date(date(2021, 3, 2), pattern), read_date(text, pattern)) == (text, date(2021, 3, 2))
    assert read_date(text.replace("2021", "0000"), pattern) is None


def test_a_tag_is_a_link_in_logseq_alone(wiki, root):
    vault(root, {"pages/Pond.md": "", "pages/Day.md": "- Dug it out #pond #mud"})
    assert targets(wiki, "Day") == []
    (root / "journals").mkdir()
    assert (targets(wiki, "Day"), backlinks(wiki, "Pond")) == (["pages/Pond.md"], ["pages/Day.md"])


def test_notes_about_logseq_make_no_graph(wiki, root):
    put(root, "logseq/Review.md", "[[Unwritten]]")
    assert broken(wiki) == ["Unwritten"]


def test_a_canvas_follows_a_rename_and_its_undo(open_wiki, root):
    canvas = (
        '{\r\n\t"nodes":[\r\n\t\t{"id":"1","type":"file","file":"Pond.md","subpath":"#Fish","x":1.50},\r\n'
        '\t\t{"id":"2","type":"text","text":"池 [[Pond|it]] \\"file\\":\\"Pond.md\\""},\r\n'
        '\t\t{"id":"3","type":"file","file":"old/Pond.md"}\r\n\t]\r\n}'
    )
    vault(root, {"Pond.md": "", "old/Pond.md": "", "map.canvas": canvas, "torn.canvas": "{", "new.canvas": ""})
    wiki = open_wiki()
    before = files(root)
    assert wiki.wiki_rename(page_id="Pond.md", new_name="Lake")["rewritten"] == ["map.canvas"]
    assert "torn.canvas" in wiki.warnings and "new.canvas" not in wiki.warnings
    moved = canvas.replace('"Pond.md",', '"Lake.md",').replace("[[Pond", "[[Lake")
    assert files(root)["map.canvas"].decode() == moved
    assert {"Lake.md", "map.canvas"} <= set(git(root, "show", "--name-only", "--format=").split())
    wiki.wiki_undo()
    assert files(root) == before

    wiki.wiki_rename(page_id="Pond.md", new_name="Lake")
    put(root, "map.canvas", moved.replace("1.50", "7"))
    wiki.wiki_undo()
    assert files(root)["map.canvas"].decode() == canvas.replace("1.50", "7")


def test_a_moved_page_keeps_the_picture_beside_it(wiki, root):
    vault(root, {"a/Note.md": "![[pic.png]] ![[one.png]]", "a/pic.png": "", "b/pic.png": "", "a/one.png": ""})
    moved = wiki.wiki_rename(page_id="Note", type="concept")["page_path"]
    assert (root / moved).read_text().endswith("![[a/pic.png]] ![[one.png]]")


def test_file_names_can_be_titles(open_wiki, monkeypatch):
    monkeypatch.setenv("WIKI_FILE_NAMES", "title")
    wiki = open_wiki()
    assert [wiki.create(name) for name in ("Rain Barrel", "A/B: why?")] == [
        "entities/Rain Barrel.md",
        "entities/A B why.md",
    ]
    assert [wiki.create(name)[9:] for name in ("C#", "C++", "C")] == ["C sharp.md", "C++.md", "C.md"]
    assert wiki.wiki_rename(page_id="Rain Barrel", new_name="Water Butt")["page_path"] == "entities/Water Butt.md"


def test_names_of_symbols_get_file_names(wiki):
    names = ["🦊", "🐸", "∞", "🦊 Notes", "🐸 Notes"]
    paths = [wiki.create(name) for name in names]
    assert paths == [f"entities/{stem}.md" for stem in ("fox-face", "frog-face", "infinity", "notes", "notes-2")]
    assert [wiki.wiki_get(page_id=name)["page_path"] for name in names] == paths
    with pytest.raises(ConflictError):
        wiki.create("🦊")
