"""What the settings of a vault's own editor say about its links, and about which files are notes."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass

from wiki_kb.formats.logseq import read_date, written_date
from wiki_kb.formats.names import stem_of

OBSIDIAN, LOGSEQ = "obsidian", "logseq"
_JOURNAL_TITLE = "MMM do, yyyy"
_EDN_STRING = r'"((?:[^"\\]|\\.)*)"'
_EDN_COMMENT = re.compile(rf"({_EDN_STRING})|;[^\n]*")


@dataclass(frozen=True)
class Editor:
    # Empty for a plain folder.
    name: str = ""
    # These three are Logseq's.
    journal_folder: str = "journals"
    journal_file: str = "yyyy_MM_dd"
    journal_title: str = _JOURNAL_TITLE

    def journal_path(self, title: str) -> str | None:
        """Where the journal with this title would be, less its extension."""
        if self.name != LOGSEQ:
            return None
        day = read_date(title, self.journal_title) or read_date(title, _JOURNAL_TITLE)
        return f"{self.journal_folder}/{written_date(day, self.journal_file)}" if day else None

    def journal_titles(self, path: str) -> set[str]:
        """A graph whose owner has changed the format still has links in Logseq's own."""
        day = read_date(stem_of(path), self.journal_file) if self.name == LOGSEQ else None
        return {written_date(day, pattern) for pattern in (self.journal_title, _JOURNAL_TITLE)} if day else set()


def logseq_editor(config: str) -> Editor:
    config, usual = _without_comments(config), Editor()

    def setting(key: str) -> str:
        found = re.search(rf":{key}\s+{_EDN_STRING}", config)
        return found[1] if found else ""

    return Editor(
        LOGSEQ,
        setting("journals-directory").strip("/") or usual.journal_folder,
        setting("journal/file-name-format") or usual.journal_file,
        setting("journal/page-title-format") or setting("date-formatter") or usual.journal_title,
    )


def hidden_by_logseq(config: str) -> list[re.Pattern[str]]:
    """`:hidden` lists files and folders, from the graph's root."""
    listed = re.search(rf":hidden\s*\[((?>(?:{_EDN_STRING}|[\s,])*))\]", _without_comments(config))
    paths = (path.strip("/") for path in re.findall(_EDN_STRING, listed[1] if listed else ""))
    return [re.compile(f"^{re.escape(path)}(?:/|$)") for path in paths if path]


def excluded_by_obsidian(config: str) -> list[re.Pattern[str]]:
    """Each of the "Excluded files" is the start of a path, or a regular expression between slashes."""
    try:
        filters = json.loads(config)["userIgnoreFilters"]
    except (ValueError, LookupError, TypeError, RecursionError):
        return []
    patterns = []
    for typed in filters if isinstance(filters, list) else []:
        if isinstance(typed, str) and (typed := typed.strip()):
            is_expression = len(typed) > 2 and typed[0] == typed[-1] == "/"
            with suppress(re.error):
                patterns.append(re.compile(typed[1:-1] if is_expression else f"^{re.escape(typed)}", re.IGNORECASE))
    return patterns


def _without_comments(edn: str) -> str:
    return _EDN_COMMENT.sub(lambda found: found[1] or "", edn)
