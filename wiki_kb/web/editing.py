"""Editing a page, and jotting down a note. Whatever goes wrong, the text comes back in its form."""

from contextlib import suppress
from datetime import datetime
from itertools import islice
from typing import Any

from wiki_kb import limits
from wiki_kb.catalog import call_tool
from wiki_kb.core.call import Call
from wiki_kb.core.edit import Edit
from wiki_kb.core.running import run_read, run_write
from wiki_kb.core.store import Store
from wiki_kb.errors import ConflictError, InvalidInputError, WikiError
from wiki_kb.formats.encoding import content_hash, decode, unix_newlines
from wiki_kb.formats.merge import MergeConflictError, merge_file
from wiki_kb.formats.names import numbered, one_line, slug, words
from wiki_kb.toolkit.replies import shown_warnings
from wiki_kb.web.diffs import compare
from wiki_kb.web.titles import title_of
from wiki_kb.web.view import (
    TEXT,
    WEB,
    Notice,
    Parameters,
    View,
    check,
    notice_of,
    reader_zone,
    status_of,
    url,
    use,
)

INBOX = "inbox"
_VERSIONS_SEARCHED = 50
_NAME_CHARS = 40


def editor(call: Call, asked: Parameters) -> View:
    check("wiki_get", page_id=asked["id"])
    data = call.data(path := call.locate(asked["id"]))
    file = decode(data)
    if file.problem or len(file.text) > limits.CONTENT_CHARS:
        why = file.problem or f"it has more than {limits.CONTENT_CHARS:,} characters"
        raise InvalidInputError(f"{path} cannot be edited here: {why}. Use an editor.")
    form = Parameters({"id": path, "hash": content_hash(data), TEXT: file.text})
    return View("edit", _values(form) | {"title": title_of(call, path)})


def new_note(call: Call, asked: Parameters) -> View:
    return View("edit", _values(Parameters(folder=INBOX)))


def _values(form: Parameters, problem: str = "") -> dict[str, Any]:
    return {"form": form, "title": form["id"], "problem": problem, "conflict": None}


def refused(form: Parameters, error: WikiError) -> View:
    return View("edit", _values(form, error.worded(WEB.wording)), status_of(error))


def save_page(store: Store, form: Parameters) -> Notice | View:
    arguments = {"path": form["id"], "content": form[TEXT], "expected_hash": form["hash"]}
    try:
        reply = call_tool(store, WEB, "wiki_write", arguments)
    except WikiError as error:
        with suppress(WikiError):
            if isinstance(error, ConflictError) and (view := run_read(store, WEB, lambda c: _conflict(c, form)).value):
                return view
        return refused(form, error)
    text = "The page is saved." if "commit" in reply else "There was nothing to change."
    return notice_of(text, reply, url("page", id=form["id"]))


def _conflict(call: Call, form: Parameters) -> View | None:
    """Both texts, and in the editor their merge where the changes do not overlap."""
    path, mine = form["id"], unix_newlines(form[TEXT])
    if (data := call.read(path)) is None:
        problem = "This page was moved or deleted while you edited it. Save again to create it anew with your text."
        return View("edit", _values(Parameters(form, hash=""), problem), 409)
    if content_hash(data) == form["hash"]:
        return None
    theirs, opened, merged = decode(data).text, _version_opened(call, path, form["hash"]), None
    if opened is not None:
        with suppress(MergeConflictError):
            merged = merge_file(path, opened.encode(), mine.encode(), theirs.encode())
    again = Parameters({**form, "hash": content_hash(data), TEXT: merged.decode() if merged else mine})
    conflict = {
        "merged": merged is not None,
        "mine": mine,
        "theirs": theirs,
        "diff": compare(path, (mine if opened is None else opened).encode(), path, theirs.encode(), brief=True),
        "from_mine": opened is None,
    }
    return View("edit", _values(again) | {"title": title_of(call, path), "conflict": conflict}, 409)


def _version_opened(call: Call, path: str, wanted: str) -> str | None:
    """A write commits a hand edit before it changes the file, so the version is nearly always in history."""
    for commit, then in islice(call.store.history.of_page(path), _VERSIONS_SEARCHED):
        if (data := call.store.objects.file(commit.id, then)) is not None and content_hash(data) == wanted:
            return decode(data).text
    return None


def save_note(store: Store, form: Parameters) -> Notice | View:
    """The date in its name dates it, so the note needs no frontmatter."""
    text, title = unix_newlines(form[TEXT]).strip("\n"), one_line(form["title"])
    subject = (title or text.lstrip().partition("\n")[0])[:_NAME_CHARS]
    name = f"{datetime.now(reader_zone(form)):%Y-%m-%d}-{slug(subject) if words(subject) else 'note'}"
    stem = f"{form['folder'].strip('/')}/{name}".lstrip("/")

    def write(edit: Edit) -> str:
        paths = (f"{each}.md" for each in numbered(stem))
        path = next(path for path in paths if not edit.exists(path))
        content = "\n\n".join(filter(None, [title and f"# {title}", text])) + "\n"
        return str(use(edit, "wiki_write", path=path, content=content).result["page_path"])

    try:
        if not (text.strip() or title):
            raise InvalidInputError("The note is empty.")
        outcome = run_write(store, WEB, write)
    except WikiError as error:
        return refused(form, error)
    return Notice("The note is saved.", outcome.commit, shown_warnings(outcome.warnings), url("page", id=outcome.value))
