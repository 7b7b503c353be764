"""Importing from the web page, and the list of sources."""

import json

import pytest
from support import eventually, files, subjects, unchanged
from web_support import form_in, link_named, text_of, visiting

MESSAGES = [{"sender": "human", "text": "Why does my glaze craze?"}, {"sender": "assistant", "text": "It shrinks."}]
EXPORT = [{"uuid": "c1", "name": "Crazing", "created_at": "2026-03-14T09:00:00Z", "chat_messages": MESSAGES}]


@pytest.fixture
def owner(root, wiki):
    with visiting(root) as visitor:
        yield visitor


def upload(owner, *uploads, form=None):
    """The screen that follows the one with the progress."""
    form = form or form_in(owner.get("sources"), "import")
    started = owner.http.post(
        "/ui/import", data=form, files=[("files", each) for each in uploads], follow_redirects=False
    )
    if started.status_code != 303:
        return started
    address = started.headers["location"]
    return eventually(lambda: "refresh" not in (reply := owner.http.get(address)).headers and reply)


def test_an_export_is_recognised_imported_once_and_listed_with_what_cites_it(root, wiki, owner):
    form, export = form_in(owner.get("sources"), "import"), ("conversations.json", json.dumps(EXPORT))
    for _ in range(2):
        assert "Imported 1, updated 0" in text_of(upload(owner, export, form=form))
    assert len([subject for subject in subjects(root) if "import" in subject]) == 1
    (path,) = (path for path in files(root) if path.startswith("raw/"))
    assert "Crazing" in text_of(owner.get("sources", uncited="yes"))
    wiki.create("Glaze", content=f"It crazes: [[{path}]]")
    assert link_named(owner.get("sources", q="craze"), "Glaze") == "/ui/page?id=entities/glaze.md"
    assert "Crazing" not in text_of(owner.get("sources", uncited="yes"))
    assert "Why does my glaze craze?" in text_of(owner.follow(owner.get("sources"), "Crazing"))


def test_documents_keep_their_names_but_choose_no_path(root, owner):
    shown = text_of(upload(owner, ("../../窑炉手册.txt", "先预热。"), ("Broken.pdf", "no PDF")))
    assert "Imported 1" in shown and "Skipped Broken.pdf" in shown
    assert ["窑炉手册" in path and path.startswith("raw/") for path in files(root)] == [True]


def test_a_long_name_keeps_its_start_and_its_kind(root, wiki, owner):
    minutes = "2024-03-05 Minutes of the meeting on buying a second gas kiln for the yard"
    upload(owner, (f"{minutes}.txt", "We agreed."), ("窑" * 200 + ".html", "<p><b>Hot</b></p>"))
    first, second = ((root / path).read_text(encoding="utf-8") for path in sorted(files(root)))
    assert f"title: {minutes}\ndate: 2024-03-05" in first and "**Hot**" in second


def test_what_cannot_be_imported_says_why(root, owner):
    with unchanged(root):
        assert "no export that can be read" in text_of(upload(owner, ("a.json", "[1")))
        form = form_in(owner.get("sources"), "import")
        wrong = text_of(upload(owner, ("a.json", json.dumps(EXPORT)), form=form | {"kind": "codex"}))
        assert wrong.count("Nothing was imported") == 1 and "wiki-kb-" not in wrong
        assert upload(owner, ("a.txt", "Text"), form=form | {"token": "old"}).status_code == 403


def test_only_an_upload_may_be_larger_than_a_request(owner):
    def status(address, size):
        return owner.http.post(address, headers={"Content-Length": str(size)}).status_code

    assert [status("/ui/import", 2**31), status("/ui/import", 2**33), status("/ui/note", 2**31)] == [403, 413, 413]


def test_the_pages_script_gets_the_address_of_the_progress_and_leaves_the_notice_unread(owner):
    form, script = form_in(owner.get("sources"), "import"), {"Prefer": "respond-async"}
    started = owner.http.post("/ui/import", data=form, files={"files": ("a.txt", "Preheat.")}, headers=script)
    assert started.status_code == 202
    eventually(lambda: "Imported 1" in text_of(owner.http.get(started.headers["location"])))
