"""The files that wait to be indexed, and which of them may answer to a name."""

import os
import re
import threading
from collections.abc import Iterable

from wiki_kb.errors import WikiError
from wiki_kb.formats.encoding import decode
from wiki_kb.formats.logseq import page_name
from wiki_kb.formats.names import fold, stem_of
from wiki_kb.formats.page import Page
from wiki_kb.index.name_tables import names_of
from wiki_kb.storage.folder import Folder

# Any frontmatter and the first paragraph, which is where a page's title and aliases are.
_FRONTMATTER = r"(?:---|\+\+\+|\{).*?\n(?:---|\.\.\.|\+\+\+|\})[^\n]*"
_HEAD = re.compile(rf"\s*(?:{_FRONTMATTER}\s*)?(?:[^\n]{{1,200}}\n?){{0,30}}", re.DOTALL)
_HEAD_BYTES = 64 * 1024
_WORD = re.compile(r"[^\W_]+")


class Backlog:
    """Reading the start of every file is far quicker than indexing it, so names can be looked up early."""

    def __init__(self, folder: Folder, paths: Iterable[str]) -> None:
        self._folder = folder
        self.paths = set(paths)
        self._reading = threading.Lock()
        self._heads: dict[str, str] | None = None
        self._found: dict[str, list[str]] = {}

    def named(self, name: str) -> list[str]:
        """The waiting files that a lookup of `name` would find once they are indexed."""
        key = fold(name)
        with self._reading:
            if self._heads is None:
                self._heads = {path: self._head(path) for path in list(self.paths)}
            if key not in self._found:
                first, *others = sorted(_WORD.findall(key), key=len, reverse=True) or [""]
                having = (path for path, head in self._heads.items() if first in head and path in self.paths)
                fitting = (path for path in having if all(word in self._heads[path] for word in others))
                self._found[key] = [path for path in fitting if self._has_name(path, key)]
        return [path for path in self._found[key] if path in self.paths]

    def _head(self, path: str) -> str:
        try:
            with open(f"{self._folder.root}/{path}", "rb", buffering=0, opener=_without_following) as file:
                text = decode(file.read(_HEAD_BYTES) or b"").text
        except OSError:
            text = ""
        head = _HEAD.match(text)
        return fold(f"{path} {page_name(stem_of(path))} {head[0] if head else ''}")

    def _has_name(self, path: str, key: str) -> bool:
        try:
            page = Page(decode(self._folder.read(path) or b"").text, path)
        except WikiError:
            return False
        # An entry also answers to the paths that it had before its folder was split.
        return page.kind == "entry" or any(fold(name) == key for _, name in names_of(page))


def _without_following(path: str, flags: int) -> int:
    """A symlink may leave the wiki, and a pipe would never answer."""
    return os.open(path, flags | getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0))
