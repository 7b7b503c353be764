"""Asking git what its rule files, such as .gitignore, say about a path."""

import os
import re
import threading
from collections.abc import Mapping

from wiki_kb.errors import StorageError
from wiki_kb.storage.git import Git
from wiki_kb.storage.git_config import user_file

# A line that could match a page. Comments and the two lines that we write ourselves cannot.
_RULE = re.compile(rb"(?m)^(?!#|\.env(?:\.\*)?$)[ \t]*\S")
_REMEMBERED_FILES = 1000


class PathRules:
    """One git process answers for as long as the rules stay the same, and none starts where there are no rules."""

    def __init__(self, git: Git, name: str, setting: str, other_files: list[str], *command: str) -> None:
        """`name` is "ignore" or "attributes", and `setting` the key that names the user's own such file."""
        self._git = git
        self._name = name
        self._setting = setting
        self._other_files = other_files
        self._command = command[0]
        self._process = git.persistent(*command, env={"GIT_LITERAL_PATHSPECS": "0"}, quiet=True)
        self._guard = threading.Lock()
        self._config: Mapping[str, str] | None = None
        self._seen: dict[str, bytes] = {}

    def ask(self, path: str, fields: int, *, force: bool = False) -> list[str] | None:
        """The fields of git's answer, or None if no rule can apply."""
        config = self._git.config.current()
        rules = {file: _read(file) for file in self._files(path, config)}
        if not force and not any(map(_RULE.search, rules.values())):
            return None
        with self._guard:
            changed = any(self._seen.get(file, text) != text for file, text in rules.items())
            if changed or config is not self._config or len(self._seen) > _REMEMBERED_FILES:
                self._process.close()
                self._config, self._seen = config, {}
            self._seen |= rules
            with self._process.conversation() as process:
                assert process.stdin and process.stdout
                # The dot keeps a name that starts with a colon from being read as an option of the path.
                os.write(process.stdin.fileno(), b"./%s\0" % os.fsencode(path))
                answer = b""
                while answer.count(b"\0") < fields:
                    if not (more := os.read(process.stdout.fileno(), 65536)):
                        raise StorageError(f"git {self._command} failed for {path}. Run it there to see why.")
                    answer += more
        return os.fsdecode(answer).split("\0")[:fields]

    def _files(self, path: str, config: Mapping[str, str]) -> list[str]:
        root = str(self._git.root)
        folders = ["", *(path[: slash.end()] for slash in re.finditer("/", path))]
        own = os.path.join(root, os.path.expanduser(config.get(self._setting) or user_file(self._name)))
        return [own, *self._other_files, *(f"{root}/{folder}.git{self._name}" for folder in folders)]


class Ignores:
    def __init__(self, git: Git) -> None:
        command = ("check-ignore", "--no-index", "--stdin", "-z", "--verbose", "--non-matching")
        self._rules = PathRules(git, "ignore", "core.excludesfile", [f"{git.common_dir}/info/exclude"], *command)

    def match(self, path: str) -> bool:
        """Whether git would ignore a file at this path, if it were not tracked."""
        pattern = answer[2] if (answer := self._rules.ask(path, 4)) else ""
        return bool(pattern) and not pattern.startswith("!")


def _read(file: str) -> bytes:
    if not os.path.isfile(file):
        return b""
    try:
        with open(file, "rb") as opened:
            return opened.read()
    except OSError:
        return b""
