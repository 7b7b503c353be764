"""Three clones write and sync at random, and are killed as they sync. SYNC_SEEDS=0:100 tries more seeds."""

import os
import random
import re
import signal
from collections import Counter
from contextlib import suppress
from itertools import count

import pytest
from machines import Machine, clones, converge
from support import files, git, put

from wiki_kb import WikiError
from wiki_kb.storage import disk
from wiki_kb.storage.syncing.remote import Network

NAMES = ["Kiln", "Glaze", "Clay", "Wheel", "窑炉"]
SEEDS = range(*map(int, os.environ.get("SYNC_SEEDS", "0:2").split(":")))
STEPS = [*((disk, name) for name in ("write", "replace", "remove", "link", "sync")), (Network, "_run")]


def sync_and_be_killed(root, at):
    """In a child, which dies with its git processes at its step number `at`, if it has that many."""
    if child := os.fork():
        assert os.waitpid(child, 0)[1] in (0, signal.SIGKILL)
        return
    code, steps = 1, count(1)

    def mortal(real):
        def step(*arguments, **options):
            if next(steps) == at:
                os.killpg(os.getpid(), signal.SIGKILL)
            return real(*arguments, **options)

        return step

    try:
        os.setsid()
        machine = Machine(root)
        for owner, name in STEPS:
            setattr(owner, name, mortal(getattr(owner, name)))
        machine.sync()
        code = 0
    finally:
        os._exit(code)


def events_in(text):
    return re.findall(r"event_\d+_", text)


class Writers:
    def __init__(self, seed):
        self.random, self.numbers = random.Random(seed), count()
        # Every event that was acknowledged, and those that went with a page which somebody deleted.
        self.events, self.deleted = set(), set()

    def step(self, machine):
        machine.wiki_stats()  # As after any kill, the first call finishes what was begun.
        pages = sorted(path for path in files(machine.root) if path.endswith(".md") and path != "tree.md")
        steps = ["create", "create", "event", "event", "event", "by_hand", "fact", "summary", "rename", "rename"]
        name = self.random.choice([*steps, "move", "delete", "mount"]) if pages else "create"
        with suppress(WikiError):
            getattr(self, name)(machine, self.random.choice(pages or [""]))

    def create(self, machine, _):
        machine.create(self.random.choice(NAMES), content="It is one. It is two. It is three.")

    def event(self, machine, page):
        machine.append(event := f"event_{next(self.numbers)}_", page)
        self.events.add(event)

    def by_hand(self, machine, page):
        self.events.add(event := f"event_{next(self.numbers)}_")
        put(machine.root, page, machine.text(page) + f"- **2026-01-01** | {event}\n")

    def fact(self, machine, page):
        machine.update("facts", f"Fact {next(self.numbers)}", page, mode="append")

    def summary(self, machine, page):
        sentences = machine.wiki_get(page_id=page)["executive_summary"].removesuffix(".").split(". ")
        sentences[self.random.randrange(len(sentences))] = f"It is {next(self.numbers)}"
        machine.update("summary", ". ".join(sentences) + ".", page)

    def rename(self, machine, page):
        machine.wiki_rename(page_id=page, new_name=self.random.choice(NAMES))

    def move(self, machine, page):
        (machine.root / page).rename(machine.root / f"moved-{next(self.numbers)}.md")

    def delete(self, machine, page):
        going = events_in(machine.text(page))
        if self.random.random() < 0.5:
            machine.wiki_delete(page_id=page)
        else:
            (machine.root / page).unlink()
        self.deleted.update(going)

    def mount(self, machine, page):
        machine.kms_create_index(parent_ref="/", title=f"Node {next(self.numbers)}", target_ref=page)


@pytest.mark.parametrize("seed", SEEDS)
def test_three_clones_end_the_same_with_every_event_once(tmp_path, seed):
    machines, writers = clones(tmp_path, "nas", "laptop", "desk"), Writers(seed)
    for _ in range(60):
        machine, roll = writers.random.choice(machines), writers.random.random()
        if roll < 0.2:
            machine.sync()
        elif roll < 0.3:
            sync_and_be_killed(machine.root, writers.random.randint(1, 45))
        else:
            writers.step(machine)
    converge(*machines)
    text = b"\n".join(files(machines[0].root).values()).decode()
    standing = Counter(events_in(text))
    assert writers.events - writers.deleted - standing.keys() == set()
    assert [event for event, times in standing.items() if times > 1] == []
    assert not re.search(r"(?m)^(<{7}|={7}|>{7})|conflicted copy", text + "".join(files(machines[0].root)))
    names = [entity["canonical_name"] for entity in machines[0].entity_list()]
    assert len(names) == len(set(names))
    for machine in machines:
        assert not (machine.root / ".git/MERGE_HEAD").exists() and machine.check("git")["status"] == "ok"
        assert git(machine.root, "fsck", "--strict", "--no-dangling") == ""
        machine.close()
