"""Giving new entries a name and a folder, and splitting the folders that they overfill."""

import hashlib
import os
import posixpath
from collections import Counter, defaultdict
from dataclasses import dataclass

from wiki_kb.core.call import errors_about
from wiki_kb.core.edit import Edit
from wiki_kb.errors import DamagedFileError, InvalidInputError
from wiki_kb.formats.entry import MERGED_FROM, fields_of
from wiki_kb.formats.entry_paths import SPLIT_SIGN, category_of, safe_name
from wiki_kb.formats.names import fold, stem_of
from wiki_kb.formats.page import Page
from wiki_kb.index.cache import starting_with
from wiki_kb.operations.relinking import Redirect, relink_moved, relink_others

FOLDER_ENTRIES = 50
# A field suits a split when its distinct values are this share of the entries.
_LEAST_VARIETY, _MOST_VARIETY = 0.05, 0.3
# Past this many folders side by side, a split goes by hash, which adds at most 16 more and then none.
_FIELD_FOLDERS = FOLDER_ENTRIES - 16
# No safe name holds an underscore, so this is never a field's.
_BY_HASH = f"_{SPLIT_SIGN}"


@dataclass(eq=False)
class PlacedEntry:
    """An entry on its way. A new one's page has no path."""

    page: Page
    name: str
    folder: str

    def __post_init__(self) -> None:
        named = ((safe_name(name), safe_name(value)) for name, value in fields_of(self.page).items())
        self.values = {name: value for name, value in named if name and value and name != safe_name(MERGED_FROM)}

    @property
    def path(self) -> str:
        return f"{self.folder}/{self.name}"


class Layout:
    """`add` the new entries, then `save`. Only then is each one's path final."""

    def __init__(self, edit: Edit) -> None:
        self._edit = edit
        self._entries: list[PlacedEntry] = []
        self._in_folder: dict[str, list[PlacedEntry]] = defaultdict(list)
        self._opened: set[str] = set()
        self._new_folders: dict[str, set[str]] = defaultdict(set)
        self._new_stems: set[tuple[str, str]] = set()

    def add(self, page: Page, folder: str, stem: str) -> PlacedEntry:
        entry = PlacedEntry(page, f"{stem}.md", folder)
        while (inner := self._split_folder_for(entry)) and not inner.startswith(_BY_HASH):
            entry.folder += f"/{inner}"
        entry.name = f"{self._free_stem(entry.folder, stem)}.md"
        self._entries.append(entry)
        self._settle(entry)
        return entry

    def save(self) -> None:
        pending = list(self._in_folder)
        while pending:
            pending += self._split_if_overfull(pending.pop())
        moving = (entry for entry in self._entries if entry.page.path not in ("", entry.path))
        self._move([entry for entry in moving if not self._edit.skips_ignored(entry.page.path)])
        for entry in self._entries:
            if entry.page.path:
                continue
            if not self._edit.store.folder.is_listed(entry.path):
                raise InvalidInputError(f"Nothing was written: WIKI_EXCLUDE hides {entry.path}, where the entry goes.")
            self._require_free(entry.path)
            self._edit.change.write(entry.path, entry.page.text.encode())

    def _require_free(self, path: str) -> None:
        try:
            os.fsencode(path)
        except UnicodeEncodeError:
            raise InvalidInputError(
                f"Nothing was written: this locale cannot spell the file name {path!a}. Set PYTHONUTF8=1."
            ) from None
        if self._edit.read(path) is not None:
            raise InvalidInputError(f"Nothing was written: an entry belongs at {path}. Rename the file that is there.")

    def _free_stem(self, folder: str, stem: str) -> str:
        """Doubling and then halving finds a free number in few steps, however many namesakes there are."""

        def numbered(number: int) -> str:
            return stem if number == 1 else f"{stem}-{number}"

        taken, free = 0, 1
        while self._is_taken(folder, numbered(free)):
            taken, free = free, free * 2
        while free - taken > 1:
            middle = (taken + free) // 2
            taken, free = (middle, free) if self._is_taken(folder, numbered(middle)) else (taken, middle)
        self._new_stems.add((category_of(f"{folder}/"), fold(numbered(free))))
        return numbered(free)

    def _is_taken(self, folder: str, stem: str) -> bool:
        """The names of pages and entities are taken too, or the entry would capture the links to them."""
        category = category_of(f"{folder}/")
        query = "SELECT pages.path FROM names JOIN pages USING (doc) LEFT JOIN entries USING (doc) "
        query += "WHERE key = ? AND ifnull(category, ?) = ?"
        return bool(
            (category, fold(stem)) in self._new_stems
            or self._edit.reader.any(query, (fold(stem), category, category))
            or self._edit.resolver.registry.find(stem)
            or self._edit.exists(f"{folder}/{stem}.md")
        )

    def _settle(self, entry: PlacedEntry) -> None:
        """Follow the splits that its folder has had."""
        while inner := self._split_folder_for(entry):
            entry.folder += f"/{inner}"
        self._in_folder[entry.folder].append(entry)

    def _split_folder_for(self, entry: PlacedEntry) -> str:
        for name, value in sorted(entry.values.items()):
            if self._has_entries_under(f"{entry.folder}/{name}{SPLIT_SIGN}{value}/"):
                return f"{name}{SPLIT_SIGN}{value}"
        return _hash_folder(entry) if self._has_entries_under(f"{entry.folder}/{_BY_HASH}") else ""

    def _has_entries_under(self, prefix: str) -> bool:
        query = "SELECT path FROM entries WHERE path BETWEEN ? AND ?"
        return self._edit.reader.any(query, starting_with(prefix))

    def _stored_in(self, folder: str) -> list[str]:
        query = "SELECT path FROM entries WHERE folder = ?"
        return (
            [] if folder in self._opened else [path for (path,) in self._edit.reader.rows(query, (folder,), ["path"])]
        )

    def _split_if_overfull(self, folder: str) -> list[str]:
        """Returns the folders that may be overfull now."""
        if len(self._stored_in(folder)) + len(self._in_folder[folder]) <= FOLDER_ENTRIES:
            return []
        self._edit.catch_up()
        for path in self._stored_in(folder):
            self._entries.append(PlacedEntry(self._edit.page(path), posixpath.basename(path), folder))
            self._in_folder[folder].append(self._entries[-1])
        self._opened.add(folder)
        if len(entries := self._in_folder[folder]) <= FOLDER_ENTRIES:
            return []
        field = _best_field(entries, _FIELD_FOLDERS - len(self._inner_folders(folder)))
        self._in_folder[folder] = []
        for entry in entries:
            if field and field not in entry.values:
                self._in_folder[folder].append(entry)
                continue
            inner = f"{field}{SPLIT_SIGN}{entry.values[field]}" if field else _hash_folder(entry)
            self._new_folders[folder].add(inner)
            entry.folder += f"/{inner}"
            self._settle(entry)
        return sorted({entry.folder for entry in entries})

    def _inner_folders(self, folder: str) -> set[str]:
        query = "SELECT folder, path FROM entries WHERE folder BETWEEN ? AND ?"
        rows = self._edit.reader.rows(query, starting_with(f"{folder}/"))
        names = (below[len(folder) + 1 :].partition("/")[0] for below, _ in rows)
        return self._new_folders[folder] | {name for name in names if SPLIT_SIGN in name}

    def _move(self, entries: list[PlacedEntry]) -> None:
        """A moved file keeps its bytes unless its own links need mending, so the write that made it can be undone."""
        edit = self._edit
        redirects = [Redirect(e.page.path, e.page.title, e.path, e.page.title, is_rename=True) for e in entries]
        saved = [edit.read(entry.page.path) or b"" for entry in entries]
        for redirect in redirects:
            relink_others(edit, redirect)
        # Links between the moved entries start again from the text as it was, and resolve by the earlier paths.
        texts = [relink_moved(edit, entry.page, own).text for entry, own in zip(entries, redirects, strict=True)]
        for entry, redirect, data, text in zip(entries, redirects, saved, texts, strict=True):
            if text != entry.page.text:
                try:
                    with errors_about(redirect.old_path):
                        data = edit.file(redirect.old_path).encode(text)
                except DamagedFileError as error:
                    edit.warn(f"{error.message} It moved to {entry.path} with its links as they were.")
            self._require_free(entry.path)
            edit.change.move(redirect.old_path, entry.path, data)
            if edit.resolver.registry.of_page(redirect.old_path):
                edit.registry.move_page(redirect.old_path, entry.path)


def _hash_folder(entry: PlacedEntry) -> str:
    """One of 16 folders, by the entry's name and its depth."""
    depth = entry.folder.count(f"/{_BY_HASH}")
    return _BY_HASH + hashlib.sha256(f"{depth}/{stem_of(entry.name)}".encode()).hexdigest()[0]


def _best_field(entries: list[PlacedEntry], most_folders: int) -> str:
    """The field that most entries have and that leaves the smallest largest group, or "" if none suits."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for entry in entries:
        for name, value in entry.values.items():
            counts[name][value] += 1
    suitable = [
        (max(*values.values(), len(entries) - values.total()), name)
        for name, values in counts.items()
        if _LEAST_VARIETY <= len(values) / len(entries) <= _MOST_VARIETY
        and len(values) <= most_folders
        and values.total() * 2 >= len(entries)
    ]
    return min(suitable)[1] if suitable else ""
