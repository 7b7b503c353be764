"""Converting between a file's bytes on disk and its bytes in git, as .gitattributes and core.autocrlf ask.

Line endings are converted here, so that they cost no process. Filters, `ident` and encodings are left to git.
"""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

from wiki_kb.errors import StorageError
from wiki_kb.storage.git import Git
from wiki_kb.storage.git_config import is_true
from wiki_kb.storage.path_rules import PathRules

_NAMES = ("text", "crlf", "eol", "filter", "ident", "working-tree-encoding")
_CONTROL = bytes({*range(32), 127} - set(b"\b\t\n\f\r\x1b"))
_SAMPLE_BYTES = 65536


@dataclass(frozen=True)
class Conversion:
    """What git does to one path."""

    # "text" always has LF in git, and "auto" only if it looks like text and was not committed with CRLF.
    line_endings: str = ""
    checks_out_crlf: bool = False
    filter: str = ""
    # A filter can be named and not set up, as in a git-crypt clone that is still locked. git then skips it.
    filter_is_set_up: bool = False
    needs_git: bool = False


class Attributes:
    def __init__(self, git: Git) -> None:
        self._git = git
        files = [f"{git.common_dir}/info/attributes", "/etc/gitattributes"]
        self._rules = PathRules(git, "attributes", "core.attributesfile", files, "check-attr", "--stdin", "-z", *_NAMES)
        # An undo reads each version several times.
        self._smudged = lru_cache(maxsize=8)(self._smudge)

    def of(self, path: str) -> Conversion:
        config = self._git.config.current()
        # git also reads a .gitattributes that is only in its index, and a filter must not be missed.
        has_filters = any(key.startswith("filter.") for key in config)
        answer = self._rules.ask(path, 3 * len(_NAMES), force=has_filters) or []
        named = {name: value for name, value in zip(answer[1::3], answer[2::3], strict=True) if value != "unspecified"}
        autocrlf, eol = config.get("core.autocrlf", "").lower(), named.get("eol")
        if not (text := named.get("text") or named.get("crlf")):
            text = "set" if eol in ("lf", "crlf") else "auto" if is_true(autocrlf) or autocrlf == "input" else "unset"
        if eol not in ("lf", "crlf"):
            eol = "crlf" if is_true(autocrlf) else "lf" if "input" in (autocrlf, text) else config.get("core.eol")
        name = "" if named.get("filter") in ("set", "unset") else named.get("filter", "")
        is_set_up = any(config.get(f"filter.{name}.{key}") for key in ("clean", "process"))
        is_filtered = any(key.startswith(f"filter.{name}.") for key in config)
        return Conversion(
            {"unset": "", "auto": "auto"}.get(text, "text"),
            eol == "crlf" or (eol != "lf" and os.linesep == "\r\n"),
            name,
            is_set_up,
            is_filtered or named.get("ident") == "set" or named.get("working-tree-encoding", "unset") != "unset",
        )

    def to_git(self, path: str, data: bytes, committed: Callable[[], bytes | None] = lambda: None) -> bytes:
        """The bytes that `git add` would store. `committed` gives those that git holds for the file so far."""
        conversion = self.of(path)
        if conversion.needs_git:
            # Left to itself, git stores the plain text when a filter that is not "required" fails.
            strict = ("-c", f"filter.{conversion.filter}.required=true") if conversion.filter_is_set_up else ()
            blob = self._run(path, *strict, "hash-object", "-w", "--stdin", f"--path={path}", stdin=data)
            return self._git.content(blob.decode().strip())
        if not conversion.line_endings or b"\r\n" not in data:
            return data
        if conversion.line_endings == "auto" and (_is_binary(data) or _is_crlf_text(committed() or b"")):
            return data
        return data.replace(b"\r\n", b"\n")

    def to_disk(self, path: str, blob: str, data: bytes) -> bytes:
        """The bytes of a blob as the file would hold them.

        git does not record which line endings a converted file had, so they follow the file that is there.
        """
        conversion = self.of(path)
        if conversion.needs_git:
            return self._smudged(path, blob, conversion)
        if not conversion.line_endings or b"\r" in data or (conversion.line_endings == "auto" and _is_binary(data)):
            return data
        sample = self._start_of(path)
        crlf = 2 * sample.count(b"\r\n") > sample.count(b"\n") if b"\n" in sample else conversion.checks_out_crlf
        return data.replace(b"\n", b"\r\n") if crlf else data

    def _smudge(self, path: str, blob: str, conversion: Conversion) -> bytes:
        can_fail = self._git.config.current().get(f"filter.{conversion.filter}.smudge")
        strict = ("-c", f"filter.{conversion.filter}.required=true") if can_fail else ()
        return self._run(path, *strict, "cat-file", "--filters", f"--path={path}", blob)

    def _run(self, path: str, *arguments: str, stdin: bytes = b"") -> bytes:
        try:
            return self._git.run(*arguments, stdin=stdin, as_owner=True)
        except StorageError as error:
            cause = error.message.partition(": ")[2]
            raise StorageError(f"git cannot convert {path} as its attributes ask: {cause}") from error

    def _start_of(self, path: str) -> bytes:
        file = self._git.root / path
        if not (file.is_file() and os.access(file, os.R_OK)):
            return b""
        with file.open("rb") as opened:
            return opened.read(_SAMPLE_BYTES)


def _is_binary(data: bytes) -> bool:
    """By git's own measure."""
    control = len(data) - len(data.translate(None, _CONTROL))
    return b"\0" in data or data.count(b"\r") != data.count(b"\r\n") or control > (len(data) - control) // 128


def _is_crlf_text(data: bytes) -> bool:
    return b"\r\n" in data and not _is_binary(data)
