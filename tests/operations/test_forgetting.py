import shlex
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from made_up_secrets import API_KEY, TOKEN, private_key
from openviking_stand import MODES, Stand
from support import Agent, cli, files, git, put, subjects, unchanged

from wiki_kb import InvalidInputError, NotFoundError
from wiki_kb.catalog import TOOLS
from wiki_kb.exchange.backup import back_up
from wiki_kb.operations.forgetting import forget as forget_in
from wiki_kb.search.semantic import Semantic
from wiki_kb.storage.forgotten import forgotten_in


def forget(wiki, text="", path=""):
    return forget_in(wiki.wiki._store, text, path)


def traces(root, text):
    """Where any byte of the folder, or any git object, has the text in any case."""
    objects = subprocess.run(["git", "cat-file", "--batch-all-objects", "--batch"], cwd=root, capture_output=True)
    held = {path.relative_to(root).as_posix(): path.read_bytes() for path in root.rglob("*") if path.is_file()}
    wanted = text.lower().encode()
    held["objects"] = objects.stdout
    return [name for name, data in held.items() if wanted in (name.encode() + data).replace(b"\0", b"").lower()]


def commit_all(root, message="By hand"):
    git(root, "add", "-A")
    git(root, "commit", "-m", message)


def test_it_goes_from_everywhere_and_nothing_else_does(wiki, root):
    wiki.create("Clay")
    clean = git(root, "rev-parse", "HEAD")
    wiki.create(content=f"Deploy with {TOKEN} today.", description=f"Uses {TOKEN}")
    wiki.wiki_append_timeline(page_id="kiln", event=f"Pasted {TOKEN}", source="chat")
    put(root, "wide.md", f"\ufeff钥匙 {TOKEN}\r\n".encode("utf-16-le"))
    put(root, "gbk.md", f"这是我们部署时使用的密钥，请不要告诉别人 {TOKEN}\r\n".encode("gbk"))
    put(root, "raw/chat.md", f"user: {TOKEN}")
    commit_all(root, f"Add {TOKEN}")
    git(root, "tag", "-a", "v1", "-m", f"With {TOKEN}")
    git(root, "branch", "side")
    git(root, "gc", "-q")
    put(root, "dropped.md", f"Reset away {TOKEN}")
    commit_all(root)
    git(root, "reset", "--hard", "HEAD~")
    for text in ("first", f"second {TOKEN}"):
        put(root, "raw/chat.md", text)
        git(root, "stash", "push", "-m", text)
    put(root, "staged.md", f"Staged {TOKEN}")
    git(root, "add", "staged.md")
    put(root, ".trash/old.md", f"Untracked {TOKEN}").chmod(0o600)
    put(root, ".wiki-kb/jobs/job-1.json", f'{{"task": "{TOKEN}"}}')
    assert wiki.found(TOKEN)
    store = wiki.wiki._store
    store.read(store.sources.catch_up)
    before, status, log = files(root), git(root, "status", "--short"), subjects(root)

    assert forget(wiki, TOKEN).still_held == []

    assert traces(root, TOKEN[4:]) == []
    wide = (TOKEN.encode("utf-16-le"), "REDACTED".encode("utf-16-le"))
    assert files(root) == {p: data.replace(TOKEN.encode(), b"REDACTED").replace(*wide) for p, data in before.items()}
    assert (root / ".trash/old.md").stat().st_mode & 0o777 == 0o600
    assert git(root, "status", "--short") == status
    assert subjects(root) == ["Forget a text", *(subject.replace(TOKEN, "REDACTED") for subject in log)]
    assert git(root, "stash", "list", "--format=%gs").splitlines() == ["On main: second REDACTED", "On main: first"]
    assert [git(root, "show", f"stash@{{{n}}}:raw/chat.md") for n in (0, 1)] == ["second REDACTED", "first"]
    assert git(root, "rev-parse", "v1^{}", "side").split() == [git(root, "rev-parse", "HEAD~")] * 2
    assert clean in git(root, "rev-list", "HEAD")
    assert git(root, "fsck", "--full") == ""
    assert wiki.wiki_diagnostics(code="page.secret") == []
    wiki.wiki_undo()
    assert "Pasted" not in (root / "entities/kiln.md").read_text(encoding="utf-8")


def test_an_undo_that_names_a_commit_by_its_id_still_does(open_wiki, root):
    put(root, "a.md", TOKEN)
    git(root, "init", "-b", "main")
    commit_all(root)
    put(root, "b.md", "By the original program, which wrote no Change-Id")
    commit_all(root, "[wiki-brain] create: b.md")
    wiki = open_wiki()
    wiki.wiki_undo(commit=git(root, "rev-parse", "HEAD"))
    forget(wiki, TOKEN)
    assert f"Undoes: {git(root, 'rev-parse', 'HEAD~2')}" in git(root, "log", "-1", "--format=%B", "HEAD~")
    assert [commit.undone for commit in wiki.wiki._store.history.walk()] == [False, False, True, False]
    assert traces(root, TOKEN) == []


def test_wrapped_escaped_and_lower_case_forms_go_too(wiki, root):
    key, name = private_key(), 'Dana "D" O\'Neil'
    wiki.create()
    wiki.wiki_append_timeline(page_id="kiln", event=f"The key:\n{key}", source="chat")
    wiki.create(name)
    wiki.create(API_KEY)
    wiki.knowledge_write(category="fixes", content=f"## source\n{API_KEY}\n## fix\nRotate it")
    for text in (key.replace("\n", "\r\n"), name, API_KEY):
        forget(wiki, text)
    assert [traces(root, part) for part in (key.split("\n")[2], "neil", API_KEY[13:30])] == [[], [], []]
    pages = ["entities/kiln.md", "entities/redacted-2.md", "entities/redacted.md", "knowledge/fixes/redacted-2.md"]
    assert sorted(files(root)) == [*pages, "registry.json"]
    assert wiki.entity_resolve(name="REDACTED-2")["primary_page"] == "entities/redacted-2.md"
    assert git(root, "status", "--short") == ""


def test_a_name_that_is_also_a_word_leaves_the_word(wiki, root):
    wiki.create("Mark")
    put(root, "a.md", "Ask Mark ([[mark]]) to mark the pots.")
    forget(wiki, "Mark")
    assert files(root)["a.md"] == b"Ask REDACTED ([[redacted]]) to mark the pots."
    assert wiki.wiki_diagnostics(code="page.broken_link") == [] and b"mark" not in files(root)["registry.json"]


def test_a_short_number_is_not_taken_out_of_ids(wiki, root):
    wiki.create()
    change_id = git(root, "log", "-1", "--format=%(trailers:key=Change-Id,valueonly)")
    put(root, "pin.md", f"PIN {change_id[3:10]}")
    commit_all(root)
    forget(wiki, change_id[3:10])
    assert change_id in git(root, "log") and files(root)["pin.md"] == b"PIN REDACTED"


def test_a_file_goes_under_its_earlier_names_too(wiki, root):
    wiki.create("Diary", content="I broke the zeugma vase.")
    wiki.wiki_rename(page_id="diary", new_name="Journal")
    put(root, "entities/diary.md", "Another page, under the name that is free again")
    commit_all(root)
    wiki.create("Clay")
    forget(wiki, path="entities/journal.md")
    assert traces(root, "zeugma") == []
    assert sorted(files(root)) == ["entities/clay.md", "entities/diary.md", "registry.json"]
    assert git(root, "status", "--short") == ""
    wiki.wiki_undo()
    assert "entities/clay.md" not in files(root)


def test_what_cannot_be_changed_is_named(wiki, root):
    put(root, "scan.pdf", b"%PDF-1.4\n" + TOKEN.encode())
    put(root, "a.md", TOKEN)
    commit_all(root)
    put(root, ".env", f"KEY={TOKEN}")
    assert [line.split()[0] for line in forget(wiki, TOKEN).still_held] == [".env", "scan.pdf"]
    forget(wiki, path=str(root / "scan.pdf"))
    assert traces(root, TOKEN) == [".env"]


def test_refusals_change_nothing(wiki, root, tmp_path):
    wiki.create(content=TOKEN)
    wiki.wiki_rename(page_id="kiln", new_name="Oven")
    refused = [
        ({"text": "ab"}, "4 bytes"),
        ({"text": "canonical_name"}, "structure of registry.json"),
        ({}, "either"),
        ({"path": "../a.md"}, "inside the wiki"),
        ({"path": "."}, "inside the wiki"),
        ({"path": "entities/kiln.md"}, "renamed to entities/oven.md"),
        ({"path": "oven"}, "never held"),
    ]
    with unchanged(root):
        for arguments, cause in refused:
            with pytest.raises((InvalidInputError, NotFoundError), match=cause):
                forget(wiki, **arguments)
        assert not forget(wiki, "not in the wiki").found.anywhere
    git(tmp_path, "clone", "--depth=1", root.as_uri(), "shallow")
    with closing(Agent(tmp_path / "shallow")) as shallow, pytest.raises(InvalidInputError, match="part of the history"):
        forget(shallow, TOKEN)
    git(tmp_path, "init", "--object-format=sha256", "newer")
    with closing(Agent(tmp_path / "newer")) as newer, pytest.raises(InvalidInputError, match="SHA-256"):
        forget(newer, TOKEN)
    assert not any("forget" in name for name in TOOLS)


def test_the_command_asks_and_names_the_backups_and_remotes_that_hold_it(wiki, open_wiki, root, tmp_path):
    store = wiki.wiki._store
    clean = back_up(store.settings, print).archive
    wiki.create(content=TOKEN)
    wiki.wiki_undo()
    loose = back_up(store.settings, print).archive
    git(root, "gc", "-q")
    packed = back_up(store.settings, print).archive
    git(tmp_path, "init", "--bare", "-b", "main", "remote")
    git(root, "remote", "add", "nas", str(tmp_path / "remote"))
    git(root, "push", "nas", "main")
    git(tmp_path, "clone", "remote", "laptop")
    with unchanged(root):
        asked = cli("forget", TOKEN, "--root", root, input="n\n")
    assert asked.returncode == 1 and "rewrites 2 commit(s)" in asked.stderr

    done = cli("forget", "-", "--yes", "--root", root, input=f"{TOKEN}\n")

    assert done.returncode == 0 and TOKEN not in done.stdout + done.stderr + asked.stderr
    assert [f"{archive} holds it" in done.stdout for archive in (clean, loose, packed)] == [False, True, True]
    assert wiki.create("Clay") and traces(root, TOKEN) == []
    git(root, "fetch", "nas")
    assert len(forgotten_in(store.git, "HEAD", "nas/main")) == 1
    git(root, *shlex.split(next(line for line in done.stdout.splitlines() if "git push" in line))[1:])
    git(root, "push", "nas", "main")
    assert forgotten_in(store.git, "HEAD", "nas/main") == []
    # The other clone learns of it from the history alone, and the same command gives it the same commits.
    laptop = open_wiki(tmp_path / "laptop")
    git(laptop.root, "fetch")
    assert len(forgotten_in(laptop.wiki._store.git, "HEAD", "origin/main")) == 1
    forget(laptop, TOKEN)
    assert forgotten_in(laptop.wiki._store.git, "HEAD", "origin/main") == []
    assert git(laptop.root, "rev-parse", "HEAD~") in git(root, "rev-list", "HEAD")


def test_openviking_forgets_it_or_is_named(open_wiki, root, tmp_path, monkeypatch):
    put(root, "a.md", f"My car {TOKEN}")
    put(root, "b.md", f"Our doctor {API_KEY}")
    unaware = open_wiki()
    with closing(Stand(MODES[0], tmp_path)) as stand:
        for name, value in stand.env.items():
            monkeypatch.setenv(name, value)
        wiki = open_wiki()
        wiki.wiki._store.search.backends[0].catch_up()
        assert "not configured here" in forget(unaware, TOKEN).still_held[0]
        stand.fault = "down"
        assert "cannot be reached" in forget(wiki, TOKEN).still_held[0]
        stand.fault = None
        assert forget(wiki, path="b.md").still_held == []
        assert stand.texts() == ["a\nMy car REDACTED"]


def test_its_vectors_go_and_the_others_stay(wiki, root):
    put(root, "a.md", TOKEN)
    put(root, "b.md", "Clay")
    store = wiki.wiki._store
    with closing(Semantic("unused", store.folder.state, store.read)) as backend, backend._open() as ledger:
        for version in store.read(lambda db: backend._versions(["a.md", "b.md"], db)):
            backend._record(ledger, version, [version.path])
            ledger.execute("INSERT INTO vectors VALUES (?, ?)", (version.path, f"vector of {version.path}".encode()))
        forget(wiki, TOKEN)
        assert traces(root, "vector of a.md") == [] and store.read(backend.waiting) == ["a.md"]
    with closing(sqlite3.connect(next(store.folder.state.glob("semantic-*.sqlite")))) as ledger:
        assert ledger.execute("SELECT key FROM vectors").fetchall() == [("b.md",)]


# It dies before the given step that changes the disk or the repository, as a kill would have it.
KILLED = """
import os, sys
from wiki_kb import Wiki
from wiki_kb.operations.forgetting import forget
from wiki_kb.storage import disk
from wiki_kb.storage.git import Git

def dying(real, is_step):
    def step(*arguments, **options):
        if is_step(arguments):
            os._exit(9)
        return real(*arguments, **options)
    return step

store, step = Wiki(sys.argv[1])._store, sys.argv[2]
disk.replace = dying(disk.replace, lambda arguments: arguments[1].name == step)
Git.run = dying(Git.run, lambda arguments: step in arguments)
forget(store, sys.stdin.read(), "")
"""


@pytest.fixture(scope="module")
def with_work_in_progress(tmp_path_factory):
    with closing(Agent(root := tmp_path_factory.mktemp("forget") / "wiki")) as wiki:
        wiki.create(content=TOKEN)
        put(root, "note.md", f"Committed {TOKEN}")
        commit_all(root)
        put(root, "note.md", f"Stashed {TOKEN}")
        git(root, "stash")
        put(root, "note.md", f"Unsaved work {TOKEN}")
    return root


@pytest.mark.parametrize("step", ["kiln.md", "index", "update-ref", "--create-reflog", "delete", "prune"])
def test_a_kill_loses_nothing_else_and_a_second_run_finishes(with_work_in_progress, open_wiki, root, step):
    shutil.copytree(with_work_in_progress, root)
    before, log = files(root), subjects(root)
    assert cli("-c", KILLED, root, step, command=[sys.executable], input=TOKEN).returncode == 9
    wiki = open_wiki()
    wiki.create("Clay")
    forget(wiki, TOKEN)
    assert traces(root, TOKEN) == []
    for path in ("note.md", "entities/kiln.md"):
        assert files(root)[path] == before[path].replace(TOKEN.encode(), b"REDACTED")
    assert git(root, "status", "--short") == "M note.md"
    assert git(root, "show", "stash:note.md") == "Stashed REDACTED" and len(git(root, "stash", "list").split("\n")) == 1
    assert subjects(root)[-len(log) :] == log and git(root, "fsck", "--full") == ""
