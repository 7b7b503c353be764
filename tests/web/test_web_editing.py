"""Editing a page and jotting down a note in the web page."""

import html
import re
from datetime import date

import pytest
from support import git, put, unchanged
from web_support import text_of, visiting


@pytest.fixture
def owner(root, wiki):
    with visiting(root) as visitor:
        yield visitor


def typed_in(reply):
    """The editor's text, as a browser has it."""
    return html.unescape(re.search(r"(?s)<textarea[^>]*>\n(.*?)</textarea>", reply.text)[1]).replace("\r\n", "\n")


def save(owner, editor, text):
    return owner.submit(editor, "edit", text=text.replace("\n", "\r\n"))


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("gbk", "\n")])
def test_an_edit_changes_one_word_and_no_other_byte(root, owner, encoding, newline):
    text = "\n  青瓷釉需要还原焰，烧成温度很高。 </textarea> &amp;  \n\n".replace("\n", newline)
    path = put(root, "people/笔记.md", text.encode(encoding))
    editor = owner.get("edit", id="笔记")
    assert "The page is saved" in text_of(save(owner, editor, typed_in(editor).replace("还原", "氧化")))
    assert path.read_bytes() == text.replace("还原", "氧化").encode(encoding)
    assert git(root, "log", "-1", "--format=%an") == "web"


def test_changes_that_do_not_overlap_are_combined_for_a_second_look(root, wiki, owner):
    path = wiki.create(content="It burns gas.")
    editor = owner.get("edit", id=path)
    wiki.wiki_append_timeline(page_id=path, event="Relined", source="log")
    with unchanged(root):
        conflict = save(owner, editor, typed_in(editor).replace("gas", "wood"))
    assert (conflict.status_code, "has both changes" in text_of(conflict)) == (409, True)
    save(owner, conflict, typed_in(conflict))
    page = wiki.wiki_get(page_id=path)
    assert (page["executive_summary"], "Relined" in page["timeline"]) == ("It burns wood.", True)


def test_a_conflict_shows_both_texts_and_loses_neither(root, wiki, owner):
    path = put(root, "Note.md", "It burns gas.\n")
    editor = owner.get("edit", id="Note")
    put(root, "Note.md", "It burns coal.\n")
    conflict = save(owner, editor, "It burns wood.\n")
    assert typed_in(conflict) == "It burns wood.\n"
    assert "The page as it is now It burns coal." in text_of(conflict)
    save(owner, conflict, typed_in(conflict))
    assert (path.read_text(), git(root, "show", "HEAD~:Note.md")) == ("It burns wood.\n", "It burns coal.")


def test_whatever_refuses_a_save_gives_the_text_back(root, wiki, owner):
    path = wiki.create()
    editor = owner.get("edit", id=path)
    with unchanged(root):
        refusals = [save(owner, editor, "No timeline"), owner.submit(editor, "edit", text="No timeline", token="old")]
    assert [(each.status_code, typed_in(each)) for each in refusals] == [(400, "No timeline"), (403, "No timeline")]
    wiki.wiki_delete(page_id=path)
    gone = save(owner, editor, "Mine\n")
    assert "moved or deleted" in text_of(gone)
    save(owner, gone, typed_in(gone))
    assert (root / path).read_text() == "Mine\n"


def test_text_survives_the_end_of_a_login(root, monkeypatch):
    monkeypatch.setenv("MCP_API_KEY", "5ecret")
    with visiting(root) as stranger:
        reply = stranger.http.post("/ui/note", data={"text": "A long thought"})
    assert (reply.status_code, typed_in(reply)) == (401, "A long thought")


def test_a_quick_note_is_dated_and_never_replaces_another(root, wiki, owner):
    for text in ("买釉料\r\n- [ ] cobalt", "买釉料"):
        owner.submit(owner.get("note"), "note", text=text)
    owner.submit(owner.get("note"), "note", text="Body", title="../Kiln: log", folder="kiln/")
    today = date.today()
    assert (root / f"inbox/{today}-买釉料.md").read_text(encoding="utf-8") == "买釉料\n- [ ] cobalt\n"
    assert (root / f"kiln/{today}-kiln-log.md").read_text() == "# ../Kiln: log\n\nBody\n"
    assert len(wiki.wiki_timeline(since="today")) == 3
    with unchanged(root):
        assert "The note is empty" in text_of(owner.submit(owner.get("note"), "note", text=" "))
        assert typed_in(owner.submit(owner.get("note"), "note", text="Kept", folder="../out")) == "Kept"
