"""The store's folder: which paths exist for us, and reading them."""

import os
import re
import stat
import time
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from fnmatch import translate
from pathlib import Path

from wiki_kb import limits
from wiki_kb.errors import DamagedFileError, InvalidInputError
from wiki_kb.formats.conventions import Conventions, is_clutter, parse_conventions
from wiki_kb.formats.editors import LOGSEQ, OBSIDIAN
from wiki_kb.formats.encoding import decode
from wiki_kb.formats.names import is_canvas, is_markdown
from wiki_kb.formats.registry import REGISTRY_PATH
from wiki_kb.formats.sources import in_source_folder
from wiki_kb.formats.tree import TREE_PATH
from wiki_kb.next_steps import NextStep

STATE_FOLDER = ".wiki-kb"
_UNLISTED = ("system", "logs")
_CONFIG_FILES = (".wikiignore", ".obsidian/app.json", "logseq/config.edn")
# A change to one of these can change what any file is.
CONVENTION_PATHS = (*_CONFIG_FILES, ".obsidian")


def is_reachable(path: str) -> bool:
    """Whether tools may see this path at all."""
    return path == REGISTRY_PATH or (is_markdown(path) and not is_hidden(path))


def is_writable(path: str) -> bool:
    """Whether a commit of ours may hold this path. A canvas changes only to follow a page that moves."""
    return is_reachable(path) or (is_canvas(path) and not is_hidden(path))


def is_hidden(path: str) -> bool:
    return path.startswith(".") or "/." in path


def top_folder(path: str) -> str:
    """In lower case, since most desktop file systems take People/ for people/."""
    return path.partition("/")[0].lower() if "/" in path else ""


def signature(status: os.stat_result) -> str:
    return f"{status.st_mtime_ns}:{status.st_ctime_ns}:{status.st_size}:{status.st_ino}"


def is_settled(status: os.stat_result) -> bool:
    """Whether another save would change the signature. File times are coarse, so one very soon after may not.

    A file renamed into place on a later tick of its own disk's clock is past that, unless the ticks are seconds.
    """
    is_tick_over = status.st_ctime_ns > status.st_mtime_ns and status.st_mtime_ns % 10_000_000 != 0
    return is_tick_over or time.time_ns() - status.st_mtime_ns > 2_000_000_000


def read_conventions(root: Path) -> Conventions:
    return parse_conventions(_editor_name(root), *(_config_text(f"{root}/{path}") for path in _CONFIG_FILES))


def _editor_name(root: Path) -> str:
    with suppress(OSError):
        names = os.listdir(f"{root}/logseq")
        # A folder of notes about Logseq does not make a graph.
        if "config.edn" in names or not any(map(is_markdown, names)):
            return LOGSEQ
    if os.path.isdir(f"{root}/.obsidian"):
        return OBSIDIAN
    # A graph is often shared without its settings.
    return LOGSEQ if all(os.path.isdir(f"{root}/{name}") for name in ("pages", "journals")) else ""


def _config_text(path: str) -> str:
    if os.path.isfile(path):
        with suppress(OSError), open(path, "rb") as file:
            return unicodedata.normalize("NFC", decode(file.read()).text)
    return ""


class Folder:
    def __init__(self, root: Path, exclude: Sequence[str] = ()) -> None:
        self.root = root
        self._root = str(root)
        self.state = root / STATE_FOLDER
        self._exclude = exclude
        own = (pattern.replace("\\", "/").removeprefix("./").strip("/") for pattern in exclude)
        # Our own names count only in lower case, so that a vault's Logs/ or Tree.md stays in view.
        built_in = [re.escape(TREE_PATH) + "$", *(f"{name}(?:/|$)" for name in _UNLISTED)]
        globs = (f"(?i:{translate(glob)})" for pattern in own for glob in (pattern, f"{pattern}/*"))
        self._excluded = re.compile("|".join([*built_in, *globs]))
        # As of the last scan.
        self.conventions = read_conventions(root)

    def __reduce__(self) -> tuple[object, ...]:
        """A copy in another process reads the conventions for itself."""
        return Folder, (self.root, self._exclude)

    def prepare_state(self) -> None:
        self.state.mkdir(exist_ok=True)
        ignore = self.state / ".gitignore"
        if not ignore.exists() or not ignore.stat().st_size:
            ignore.write_bytes(b"*\n")

    def is_listed(self, path: str) -> bool:
        """Whether a file or folder is searched and listed."""
        return self.is_indexed(path) and not in_source_folder(path)

    def is_indexed(self, path: str) -> bool:
        """Whether the cache knows of a file or folder: what is listed, and the sources."""
        return not (is_hidden(path) or self._excluded.match(path) or self.is_ignored(path))

    def is_ignored(self, path: str) -> bool:
        """Whether a file is a backup, in a bin, or excluded by .wikiignore or by the vault's editor."""
        return self.conventions.is_ignored(path)

    def is_linkable(self, path: str) -> bool:
        """Whether a link may lead to a file. It may to one that the owner has excluded, as in their editor."""
        folders = (path[: slash.end()] for slash in re.finditer("/", path))
        return not (is_hidden(path) or any(map(is_clutter, (*folders, path))))

    def is_other_file(self, path: str) -> bool:
        """Whether the cache knows a file by its name alone."""
        return not (is_markdown(path) and self.is_indexed(path)) and self.is_linkable(path)

    def scan(
        self, *, everything: bool = False, on_other: Callable[[str], None] = lambda path: None, under: str = ""
    ) -> Iterator[tuple[str, os.stat_result]]:
        """Yield each indexed Markdown file, symlink and unreadable folder. Symlinks are never followed.

        `everything` adds our own unlisted files and those of WIKI_EXCLUDE, but never what is ignored.
        `on_other` is told of each other file and folder that a link may lead to. `under` is a folder and a slash.
        """
        conventions = self.conventions = read_conventions(self.root)

        def is_wanted(path: str) -> bool:
            return (everything or not self._excluded.match(path)) and not conventions.is_ignored(path)

        pending = [] if os.path.islink(self.root / under) and under else [under]
        while pending:
            prefix = pending.pop()
            try:
                with os.scandir(self.root / prefix) as listing:
                    entries = [entry for entry in listing if entry.name[0] != "."]
            except PermissionError:
                if is_wanted(prefix):
                    yield prefix, (self.root / prefix).stat()
                continue
            except (FileNotFoundError, NotADirectoryError):
                continue
            for entry in entries:
                path = prefix + entry.name
                try:
                    if entry.is_dir(follow_symlinks=False):
                        if not is_clutter(path := path + "/"):
                            pending.append(path)
                            on_other(path)
                    elif is_markdown(path) and is_wanted(path):
                        yield path, os.lstat(entry.path)
                    elif not is_clutter(path):
                        on_other(path)
                        if entry.is_symlink() and os.path.isdir(entry.path) and is_wanted(path):
                            yield path, os.lstat(entry.path)
                except (FileNotFoundError, PermissionError):
                    continue

    def status(self, path: str) -> os.stat_result | None:
        try:
            return os.lstat(os.path.join(self._root, path))
        except (OSError, ValueError):
            return None

    def real_path(self, path: str) -> str:
        """Follow `..` and symlinks, refusing whatever leaves the root."""
        if self._is_direct(path):
            return path
        real = os.path.realpath(os.path.join(self.root, path))
        inside = os.path.join(self.root, "")
        if not (real + os.sep).startswith(inside):
            cause = "is" if ".." in path.split("/") or os.path.isabs(path) else "is behind a symlink that leads"
            raise InvalidInputError(
                f"Invalid path: {path!r} {cause} outside the wiki.", NextStep("wiki_list", "to see its pages")
            )
        return real[len(inside) :].replace(os.sep, "/")

    def _is_direct(self, path: str) -> bool:
        """The usual case, which needs no walk down from the top of the disk."""
        place = self._root
        for name in path.split("/"):
            if name in ("", ".", "..") or os.path.islink(place := f"{place}/{name}"):
                return False
        return os.name == "posix"

    def read(self, path: str, status: os.stat_result | None = None) -> bytes | None:
        """A file's bytes, or None if there is no such file. `status` is its own, if that was just taken."""
        status = status or self.status(path)
        if status is None:
            return None
        if self.real_path(path) != path:
            raise DamagedFileError(f"it is behind a symlink; use {self.real_path(path)}")
        if not stat.S_ISREG(status.st_mode):
            raise DamagedFileError("it is not a regular file")
        limit = limits.REGISTRY_BYTES if path == REGISTRY_PATH else limits.PAGE_BYTES
        if status.st_size > limit:
            raise DamagedFileError(f"it is larger than the limit of {limit // limits.MIB} MiB; split it")
        try:
            with open(os.path.join(self._root, path), "rb", buffering=0) as file:
                return file.read()
        except FileNotFoundError:
            return None
        except OSError as error:
            raise DamagedFileError(f"it cannot be read ({error.strerror})") from error
