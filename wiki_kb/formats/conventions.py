"""A vault's own conventions: which editor keeps it, and which of its files are no notes."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from wiki_kb.formats import editors
from wiki_kb.formats.editors import Editor
from wiki_kb.formats.tree import TREE_PATH

# What programs keep for themselves, beside their dot-folders. A folder's path ends in a slash.
_CLUTTER = re.compile(
    r"""(?:^|/)(?:
        (?: \#recycle | \#snapshot | @eaDir | @tmp | @sharebin | @sharesnap | @Recycle | @Recently-Snapshot
          | @__thumb | ~snapshot | \$RECYCLE\.BIN | System\ Volume\ Information | lost\+found
          | Network\ Trash\ Folder | __MACOSX | node_modules | logseq/bak | logseq/version-files )/
      | ~\$[^/]+                                                     # An office program's lock file.
      | [^/]+_(?-i:BACKUP|BASE|LOCAL|REMOTE)_\d{3,}\.\w+             # git mergetool's copies.
    )$""",
    re.VERBOSE | re.IGNORECASE,
)


class _Line(NamedTuple):
    pattern: re.Pattern[str]
    ignores: bool
    folders_only: bool


def is_clutter(path: str) -> bool:
    """Whether this very file or folder is a backup, a bin or the like, which no link leads to."""
    return _CLUTTER.search(path) is not None


class Conventions:
    def __init__(self, editor: Editor, excluded: list[re.Pattern[str]], wikiignore: str) -> None:
        self.editor = editor
        self._excluded = excluded
        self._lines = list(_ignore_lines(wikiignore))[::-1]
        self._ignores_folder = lru_cache(maxsize=4096)(self._ignores)

    def is_ignored(self, path: str) -> bool:
        """Whether a file is clutter, or excluded by the owner, or lies in a folder that is."""
        path = unicodedata.normalize("NFC", path)
        return path != TREE_PATH and (self._ignores(path) or any(each.search(path) for each in self._excluded))

    def _ignores(self, path: str) -> bool:
        """As git does, judge each folder on the way down and then the file, by the last line that names it."""
        parent = path[: path.rfind("/", 0, -1) + 1]
        if (parent and self._ignores_folder(parent)) or is_clutter(path):
            return True
        for line in self._lines:
            found = line.pattern.search(path.rstrip("/"))
            # pathspec's expressions also match whatever lies below what they name, and then set a group.
            if found and found.lastgroup is None and (path.endswith("/") or not line.folders_only):
                return line.ignores
        return False


@lru_cache(maxsize=8)
def parse_conventions(editor_name: str, wikiignore: str, obsidian_config: str, logseq_config: str) -> Conventions:
    editor = editors.logseq_editor(logseq_config) if editor_name == editors.LOGSEQ else Editor(editor_name)
    excluded = editors.excluded_by_obsidian(obsidian_config) + editors.hidden_by_logseq(logseq_config)
    return Conventions(editor, excluded, wikiignore)


def _ignore_lines(text: str) -> Iterator[_Line]:
    for line in filter(str.strip, text.split("\n")):
        from pathspec import GitIgnoreSpec

        bare = re.sub(r"/ *$", "", line)
        with suppress(ValueError, re.error):  # git passes over a line that is no pattern, and obeys the rest.
            for parsed in GitIgnoreSpec.from_lines([bare]).patterns:
                if parsed.regex and parsed.include is not None:
                    yield _Line(parsed.regex, parsed.include, bare != line)
