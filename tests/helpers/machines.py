"""Clones of one local remote, each with its own store."""

from support import Agent, files, git

from wiki_kb.operations.syncing import Sync
from wiki_kb.storage.syncing.remote import Network


class Machine(Agent):
    def sync(self, *allowed):
        store = self.wiki._store
        return Sync(store, Network(store.git, attended=False), allowed).run()

    def text(self, path="entities/kiln.md"):
        return (self.root / path).read_text(encoding="utf-8")

    def conflicts(self):
        return self.wiki_diagnostics(code="page.conflict")


def clones(folder, *names):
    """A bare remote in `folder`, and a machine for each name."""
    git(folder, "init", "--bare", "--initial-branch=main", "remote.git")
    for name in names:
        git(folder, "init", "--initial-branch=main", name)
        git(folder / name, "remote", "add", "origin", str(folder / "remote.git"))
    return [Machine(folder / name, author=name) for name in names]


def converge(*machines):
    """Sync each in turn, and then all that have fallen behind. Returns the last one's result."""
    results = [machine.sync() for machine in (*machines, *machines[:-1])]
    for machine in machines:
        assert files(machine.root) == files(machines[0].root)
        assert git(machine.root, "status", "--porcelain") == ""
    return results[len(machines) - 1]
