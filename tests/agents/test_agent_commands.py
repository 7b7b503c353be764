"""`wiki-kb ingest` and `wiki-kb ask`."""

import json
import re
import shutil

import pytest
from fake_model import Raw, call, facet, held, models_fixture  # noqa: F401
from hypothesis import given, settings
from hypothesis import strategies as st
from support import eventually
from typer.testing import CliRunner

from wiki_kb.agents.ingest import split_text
from wiki_kb.cli.main import app
from wiki_kb.errors import InvalidInputError

BOOK = "# 陶瓷\r\n" + "".join(f"## 第{number}章\r\n\r\n{'窑很热。' * 1500}\r\n\r\n" for number in (1, 2))


def command(root, *arguments):
    return CliRunner().invoke(app, [*map(str, arguments), "--root", str(root)], catch_exceptions=False)


@pytest.fixture
def book(tmp_path):
    (path := tmp_path / "手册.txt").write_bytes(BOOK.encode("gbk"))
    return path


def test_ingest_keeps_the_source_and_a_second_run_finishes_what_failed(models, wiki, root, book):
    model = models.add({"Part 1": [facet("窑 · 温度"), "Done."], "Part 2": [facet("窑 · 燃料"), Raw(400)]})
    first = command(root, "ingest", book)
    assert first.exit_code == 1
    assert "手册, part 1: merged into /手册" in first.stderr
    assert re.search("part 2: failed in /手册, part 2.*HTTP 400", first.stderr)
    assert (root / "raw" / "手册.md").read_bytes() == book.read_bytes()
    assert model.about("Part 2")[0].said[0].startswith("Part 2 of 2 of raw/手册.md, under: 陶瓷 > 第2章\n\n## 第2章")

    model.scripts = {"Part 2": [call("kms_update_knowledge", title_ref="窑 · 燃料", content="柴。"), "Done."]}
    second = command(root, "ingest", book)
    assert (second.exit_code, len(model.about("Part 1"))) == (0, 2)
    assert [child["title"] for child in wiki.kms_local()["children"]] == ["手册"]
    assert wiki.kms_subtree_knowledge(path="/手册")["count"] == 2
    fuel = wiki.kms_get_knowledge(title="窑 · 燃料")
    assert (fuel["content"].strip(), fuel["source_document_id"], fuel["source_chunk_idx"]) == ("柴。", "raw/手册.md", 1)

    for run in (second, first):
        assert command(root, *run.stdout.partition("wiki-kb ")[2].split()).exit_code == 0
    assert wiki.kms_local()["children"] == []
    assert [path.name for path in (root / "raw").iterdir()] == ["手册.md"]


def test_the_facets_themselves_say_what_an_ingest_has_filed(models, wiki, root, book):
    model = models.add({"Part 1": [facet("窑 · 温度"), "Done."], "Part 2": [facet("窑 · 燃料"), "Done."]})
    assert command(root, "ingest", book).exit_code == 0
    asked = len(model.requests)
    wiki.kms_rename_knowledge(current_title="窑 · 燃料", new_title="窑 · 木柴")
    assert "filed already: 2" in command(root, "ingest", book).stderr
    shutil.rmtree(root / ".wiki-kb" / "jobs")
    assert "filed already: 2" in command(root, "ingest", book).stderr
    assert len(model.requests) == asked
    (root / "raw" / "手册.md").unlink()
    book.write_text("Another book")
    assert "filed already: 0" in command(root, "ingest", book).stderr


def test_ctrl_c_cancels_an_ingest_and_a_namesake_in_raw_is_kept(models, root, book, monkeypatch):
    def press_ctrl_c(_job):
        eventually(lambda: model.requests)
        raise KeyboardInterrupt

    model = models.add([held()])
    monkeypatch.setattr("wiki_kb.cli.agents._follow", press_ctrl_c)
    (root / "raw").mkdir(parents=True)
    (root / "raw" / "手册.md").write_bytes(b"Another book")
    done = command(root, "ingest", book, "--json")
    assert (done.exit_code, json.loads(done.stdout)["result"]["status"]) == (130, "cancelled")
    assert [(root / "raw" / name).read_bytes() for name in ("手册.md", "手册-2.md")] == [
        b"Another book",
        book.read_bytes(),
    ]


@pytest.mark.parametrize(
    ("data", "complaint"),
    [(None, "Cannot read"), (b" \n", "empty"), (b"%PDF-1.7", "not plain text"), (b"Kilns.", "no model provider")],
)
def test_an_ingest_that_cannot_run_creates_nothing(root, tmp_path, data, complaint):
    if data:
        (tmp_path / "source").write_bytes(data)
    with pytest.raises(InvalidInputError, match=complaint):
        command(root, "ingest", tmp_path / "source")
    assert not root.exists()


@settings(max_examples=50)
@given(st.lists(st.sampled_from(["# A\n", "## B\n", "\n", "word ", "窑。", "```\n", "x" * 40])).map("".join))
def test_splitting_loses_nothing(text):
    pieces = [piece for _, piece in split_text(text, 30)]
    assert "".join(pieces) == text
    assert all(0 < len(piece) <= 30 for piece in pieces)


def test_ask_prints_the_answer_as_text_with_its_sources(models, wiki, root):
    path = wiki.create("Kiln")
    models.add([call("wiki_search", query="kiln"), call("kms_get_knowledge", title=path), "Hot\x1b[2J [[Kiln]]."])
    assert command(root, "ask", "How", "hot?").stdout == f"Hot\ufffd[2J [[Kiln]].\n\nSources:\n  Kiln ({path})\n"


def test_each_piece_has_the_headings_above_it():
    text = "# A\n\none one\n\n## B\n\ntwo two\n\n## C\n\nsix six\n\n# D\n\nten ten\n"
    assert [trail for trail, _ in split_text(text, 20)] == ["A", "A > B", "A > C", "D"]
