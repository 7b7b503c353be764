"""Fail, and kill, at every I/O step of a write of several files, and of its recovery."""

import errno
import itertools
import os
import shutil
import signal
import subprocess
import sys
from contextlib import closing, contextmanager, suppress

import pytest
from filelock import FileLock
from support import PROJECT, Agent, assert_cache_is_fresh, files, git, put, subjects

from wiki_kb import StorageError
from wiki_kb.index.indexer import Indexer
from wiki_kb.storage import disk
from wiki_kb.storage.commit import Committer
from wiki_kb.storage.git import Git

pytestmark = pytest.mark.filterwarnings("ignore:This process .* is multi-threaded:DeprecationWarning")
# `_unchanged` runs while git holds the branch's lock.
STEPS = [
    *((disk, name) for name in ("write", "replace", "link", "remove", "sync")),
    (Git, "run"),
    (Committer, "_unchanged"),
    (Indexer, "refresh"),
]


def rename(agent):
    """One write that deletes a file, adds one, and changes a hand-edited page and the registry."""
    return agent.wiki_rename(page_id="kiln", new_name="Oven", type="concept")


def state(root):
    return files(root), subjects(root), git(root, "status", "--porcelain")


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    """A store to copy, with its state before and after the write."""
    folder = tmp_path_factory.mktemp("scene")
    with closing(Agent(folder / "old")) as agent:
        agent.create()
        put(agent.root, "Studio.md", "[[Kiln]]\n")
    with closing(Agent(shutil.copytree(folder / "old", folder / "new"))) as agent:
        rename(agent)
    return folder / "old", state(folder / "old"), state(folder / "new")


@contextmanager
def sabotage(at, act, lasting=False):
    """Call `act` in place of step number `at`, and of all later ones if `lasting`. Yields the steps so far."""
    seen = []

    def wrap(name, real):
        def step(*arguments, **options):
            seen.append(name)
            if len(seen) == at or (lasting and len(seen) > at):
                if name == "write" and not options.get("exclusive"):
                    real(arguments[0], arguments[1][: len(arguments[1]) // 2], **options)
                act()
            return real(*arguments, **options)

        return step

    with pytest.MonkeyPatch.context() as patch:
        for owner, name in STEPS:
            patch.setattr(owner, name, wrap(name, getattr(owner, name)))
        yield seen


def killed_at(at, work):
    """Run `work` in a child, and kill it with its git processes at a step. False if it had fewer steps."""
    if child := os.fork():
        status = os.waitpid(child, 0)[1]
        assert status in (0, signal.SIGKILL)
        return status != 0
    code = 1
    try:
        os.setsid()
        with sabotage(at, lambda: os.killpg(os.getpid(), signal.SIGKILL)):
            work()
        code = 0
    finally:
        os._exit(code)


def reopened(root):
    """The state that the next open finds, once it has proved sound."""
    with FileLock(root / ".wiki-kb" / "lock"):
        pass  # A child that was being started holds the lock for a moment after its parent's death.
    with closing(Agent(root)) as agent:
        assert agent.wiki_stats()["total_pages"] == 2
    assert git(root, "fsck", "--strict", "--no-dangling") == ""
    assert not list((root / ".git").rglob("*.lock")) and not list(root.rglob("*journal"))
    assert_cache_is_fresh(root)
    return state(root)


@pytest.mark.parametrize(("code", "lasting"), [(errno.EIO, False), (errno.ENOSPC, True), (errno.EROFS, True)])
def test_a_failure_at_any_step_leaves_the_old_state_or_the_new(scene, tmp_path, code, lasting):
    template, old, new = scene

    def fail():
        raise OSError(code, os.strerror(code))

    outcomes = set()
    for at in itertools.count(1):
        root = shutil.copytree(template, tmp_path / str(at))
        with closing(Agent(root)) as agent, sabotage(at, fail, lasting) as seen:
            try:
                rename(agent)
                told = "written"
            except StorageError as error:
                assert os.strerror(code) in str(error)
                told = "written" if "safe in commit" in str(error) else "refused"
        # The caller is never told the opposite of what happened.
        assert reopened(root) == (new if told == "written" else old), (at, seen[-1])
        outcomes.add(told)
        if len(seen) < at:
            break
    assert at > 30 and outcomes == {"written", "refused"}


def test_a_kill_at_any_step_leaves_the_old_state_or_the_new(scene, tmp_path):
    template, old, new = scene
    found = []
    for at in itertools.count(1):
        root = shutil.copytree(template, tmp_path / str(at))
        if not killed_at(at, lambda root=root: rename(Agent(root))):
            break
        found.append([old, new].index(reopened(root)))
    assert at > 30 and found == sorted(found) and set(found) == {0, 1}


def crash(template, root, step):
    """Leave a store as it is when its process dies on reaching a step of the commit."""
    shutil.copytree(template, root)

    def work():
        setattr(Committer, step, lambda *_: os.killpg(os.getpid(), signal.SIGKILL))
        rename(Agent(root))

    assert killed_at(0, work)
    return root


@pytest.mark.parametrize(("step", "outcome"), [("_move_branch", 1), ("_finish", 2)])
@pytest.mark.parametrize("how", ["kill", "fail"])
def test_recovery_survives_a_fault_at_any_of_its_own_steps(scene, tmp_path, step, outcome, how):
    crashed = crash(scene[0], tmp_path / "crashed", step)

    def fail():
        raise OSError(errno.EIO, "failed")

    for at in itertools.count(1):
        root = shutil.copytree(crashed, tmp_path / str(at))
        if how == "kill":
            faulted = killed_at(at, lambda root=root: Agent(root))
        else:
            with sabotage(at, fail, lasting=True) as seen:
                Agent(root).close()
            faulted = len(seen) >= at
        assert reopened(root) == scene[outcome]
        if not faulted:
            break
    assert at > 6


def test_an_edit_made_after_a_crash_outlives_recovery(scene, root):
    crash(scene[0], root, "_finish")
    put(root, "Studio.md", "Mine\n\n[[Kiln]]\n")
    Agent(root).close()
    assert files(root)["Studio.md"] == b"Mine\n\n[[Oven]]\n"
    assert git(root, "status", "--porcelain") == "M Studio.md"


def test_all_that_a_commit_needs_is_synced_before_the_branch_moves(wiki, monkeypatch):
    """A kill loses nothing that the system has cached, but a power cut does, so the order is checked apart."""
    unsynced, checked = set(), []
    real = {name: getattr(disk, name) for name in ("write", "replace")}
    real_fsync, real_move = os.fsync, Committer._move_branch

    def fsync(descriptor):
        real_fsync(descriptor)
        unsynced.discard(os.fstat(descriptor).st_ino)

    def write(path, data, **options):
        real["write"](path, data, **options)
        unsynced.update([path.stat().st_ino, path.parent.stat().st_ino])

    def replace(source, target):
        assert source.stat().st_ino not in unsynced
        unsynced.add(target.parent.stat().st_ino)
        real["replace"](source, target)

    def move(*arguments):
        checked.append(set(unsynced))
        real_move(*arguments)

    wiki.create("Clay")
    for owner, spy in ((os, fsync), (disk, write), (disk, replace)):
        monkeypatch.setattr(owner, spy.__name__, spy)
    monkeypatch.setattr(Committer, "_move_branch", move)
    wiki.create()
    assert checked == [set()] and not unsynced


@pytest.mark.parametrize("damage", ["garbage", "truncated", "middle", "folder"])
@pytest.mark.parametrize("while_open", [False, True])
def test_a_damaged_cache_rebuilds(open_wiki, root, damage, while_open):
    with closing(Agent(root)) as first:
        first.create()
    wiki = open_wiki()
    if while_open:
        wiki.wiki_stats()
    cache = root / ".wiki-kb" / "cache.sqlite"
    data = cache.read_bytes()
    if damage == "folder":
        shutil.rmtree(cache.parent)
    else:
        cache.write_bytes(
            {"garbage": b"junk" * 5000, "truncated": data[:6000], "middle": data[:4096] + b"\xff" * len(data)}[damage]
        )
    assert wiki.found("kiln") == ["entities/kiln.md"]
    wiki.create("Clay")
    assert wiki.wiki_stats()["total_pages"] == 2 and git(root, "status", "--porcelain") == ""


def test_a_real_disk_that_fills_up_and_one_that_is_read_only(tmp_path):
    """In a mount namespace of its own, so that the small disk is seen by nobody else."""
    private = ["unshare", "--map-root-user", "--mount"]
    with suppress(FileNotFoundError):
        if not subprocess.run([*private, "mount", "-t", "tmpfs", "none", tmp_path], capture_output=True).returncode:
            done = subprocess.run(
                [*private, sys.executable, PROJECT / "tests" / "helpers" / "small_disk.py", tmp_path],
                capture_output=True,
            )
            assert done.returncode == 0, done.stderr.decode()
            return
    pytest.skip("this machine does not let a test mount a disk of its own")
