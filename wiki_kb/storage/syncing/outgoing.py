"""What a push would publish that its owner may not mean to."""

import os
from collections.abc import Collection, Iterator

from wiki_kb import limits
from wiki_kb.errors import ConflictError
from wiki_kb.formats.encoding import decode
from wiki_kb.formats.registry import REGISTRY_PATH
from wiki_kb.formats.secrets import find_secrets
from wiki_kb.storage.git import Git
from wiki_kb.storage.message import MERGE_TRAILER
from wiki_kb.storage.objects import CommitBuilder, Objects

_NAMED = 5
# The modes of a deleted file and of a submodule.
_WITHOUT_BLOB = ("000000", "160000")


def check_outgoing(git: Git, objects: Objects, head: str, published: str | None, allowed: Collection[str]) -> None:
    """Raise if any commit to be pushed holds an ignored file or a likely secret that the remote does not have yet."""
    versions = {version for version in _versions(git, head, published) if version[0] not in allowed}
    there = CommitBuilder(objects, published)
    new_paths = sorted({path for path, _ in versions if there.entry(path) is None})
    problems = {path: f"git ignores {path}" for path in _ignored(git, new_paths)}
    known: set[str] = set()
    for path, blob in sorted(versions):
        for kind, secret in () if path in problems else _secrets(path, git.content(blob)):
            if secret not in known and not (published and _has_text(git, published, secret)):
                problems[path] = f"{path} holds, or once held, what looks like {kind}"
                break
            known.add(secret)
    if problems:
        more = f"; and {len(problems) - _NAMED} more" if len(problems) > _NAMED else ""
        raise ConflictError(
            f"Nothing was pushed: {'; '.join(list(problems.values())[:_NAMED])}{more}. To remove it from the history, "
            "run `wiki-kb forget`. To push it as it is, run `wiki-kb sync --allow PATH`."
        )


def _versions(git: Git, head: str, published: str | None) -> Iterator[tuple[str, str]]:
    """Each path and blob that the commits bring. Our own merges only combine what their parents have."""
    options = ("--format=", "--raw", "-z", "--no-abbrev", "--no-renames", "-c", "--invert-grep")
    commits = (head, f"^{published}") if published else (head,)
    fields = os.fsdecode(git.run("log", *options, f"--grep=^{MERGE_TRAILER}: ", *commits, "--")).split("\0")
    rest = iter(field for field in fields if field)
    for line in rest:
        # A colon and a mode for each parent, then the new mode, the same for the blobs, and a status.
        path, words = next(rest), line.split()
        if words[words[0].count(":")] not in _WITHOUT_BLOB:
            yield path, words[-2]


def _ignored(git: Git, paths: list[str]) -> list[str]:
    if not paths:
        return []
    # The dot keeps a name that starts with a colon from being read as an option of the path.
    names = b"".join(b"./%s\0" % os.fsencode(path) for path in paths)
    with git.process("check-ignore", "--no-index", "--stdin", "-z", env={"GIT_LITERAL_PATHSPECS": "0"}) as process:
        return [path[2:] for path in os.fsdecode(process.communicate(names)[0]).split("\0")[:-1]]


def _secrets(path: str, data: bytes) -> Iterator[tuple[str, str]]:
    """Each one's kind and its longest line."""
    if len(data) > limits.PAGE_BYTES and path != REGISTRY_PATH:
        return
    # The shapes are ASCII, which only UTF-16 and UTF-32 spell otherwise.
    text = decode(data).text if data.startswith((b"\xff\xfe", b"\xfe\xff", b"\0\0\xfe\xff")) else data.decode("latin-1")
    for secret in find_secrets(text):
        yield secret.kind, max(text[secret.start : secret.end].split(), key=len)


def _has_text(git: Git, commit: str, text: str) -> bool:
    """By standard input, since anybody on the machine can see a command's arguments."""
    with git.process("grep", "--quiet", "--fixed-strings", "--no-textconv", "-f", "-", commit, "--") as process:
        process.communicate(text.encode())
    return process.returncode == 0
