"""Taking in a knowledge-db store: a folder for each category, and a Markdown file for each entry."""

import os
from collections import Counter
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import TypedDict

from wiki_kb.core.call import Caller
from wiki_kb.core.edit import Edit
from wiki_kb.core.running import Outcome, run_write
from wiki_kb.core.store import Store
from wiki_kb.errors import DamagedFileError, InvalidInputError, NotFoundError
from wiki_kb.formats.encoding import decode
from wiki_kb.formats.entry import fields_of, new_entry, recorded_date
from wiki_kb.formats.entry_paths import ROOT, category_of, safe_name
from wiki_kb.formats.frontmatter_edit import set_key
from wiki_kb.formats.names import is_markdown, slug, stem_of
from wiki_kb.formats.page import Page
from wiki_kb.operations.entry_layout import Layout
from wiki_kb.operations.entry_queries import every_entry
from wiki_kb.storage.folder import Folder
from wiki_kb.storage.message import Action


class ImportCounts(TypedDict):
    imported: int
    already_present: int


def read_store(source: Path) -> tuple[dict[str, Page], dict[str, str]]:
    """The marked entries by their paths in the source, and the reason for each file that is left out."""
    if not source.is_dir():
        raise NotFoundError(f"{source} is not a folder. Name the store itself, such as ~/.hermes/knowledge.")
    folder = Folder(source.resolve())
    entries, skipped = {}, {}
    for path, status in sorted(folder.scan(everything=True)):
        try:
            entries[path] = _read_entry(folder, path, status)
        except (DamagedFileError, InvalidInputError) as error:
            skipped[path] = str(error)
    return entries, skipped


def import_entries(store: Store, caller: Caller, source: Path, entries: dict[str, Page]) -> Outcome[ImportCounts]:
    """Add, in one commit, the entries whose text their category does not hold yet."""
    root, source = store.settings.root, source.resolve()
    if root.is_relative_to(source) or (
        source.is_relative_to(root) and store.folder.is_listed(source.relative_to(root).as_posix())
    ):
        raise InvalidInputError(f"{source} overlaps the wiki, so each entry would be in it twice. Move it out first.")

    def work(edit: Edit) -> ImportCounts:
        edit.catch_up()
        present = Counter((entry.category, entry.body) for entry in every_entry(edit))
        layout, imported = Layout(edit), 0
        for path, page in entries.items():
            folder = "/".join([ROOT, *filter(None, map(safe_name, path.split("/")[:-1]))])
            if present[key := (category_of(f"{folder}/"), page.body)]:
                present[key] -= 1
                continue
            layout.add(page, folder, slug(stem_of(path)) if safe_name(stem_of(path)) else "entry")
            imported += 1
        layout.save()
        edit.change.record(Action.IMPORT, name=f"{imported} from knowledge-db")
        return {"imported": imported, "already_present": len(entries) - imported}

    return run_write(store, caller, work)


def _read_entry(folder: Folder, path: str, status: os.stat_result) -> Page:
    if not is_markdown(path):
        raise DamagedFileError("it is a linked or unreadable folder")
    if not category_of(f"{ROOT}/{path}"):
        raise DamagedFileError("it is not in a category's folder")
    file = decode(folder.read(path) or b"")
    if file.problem:
        raise DamagedFileError(file.problem)
    # knowledge-db records no date, so the file's time is the only one there is.
    page = _marked(Page(file.text), date.fromtimestamp(status.st_mtime))
    if not fields_of(page):
        raise DamagedFileError("it has no `## field` with a value")
    return page


def _marked(page: Page, modified: date) -> Page:
    """Sound frontmatter gains the mark. Any other stays, as text below ours."""
    own = page.frontmatter
    if own.values and not own.problem and own.text("kind").lower() in ("", "entry"):
        with suppress(DamagedFileError):
            text = set_key(page.text, "kind", "entry")
            return Page(text if recorded_date(page) or own.text("created") else set_key(text, "created", modified))
    return new_entry(page.text, modified)
