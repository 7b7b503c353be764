"""Three agents and a person write at random, and one agent is taken back. UNDO_SEEDS=0:500 tries more seeds."""

import os
import random
import re
from contextlib import suppress
from itertools import count

import pytest
from support import files, git, put

from wiki_kb import ConflictError, NotFoundError, WikiError

NAMES = ["Kiln", "Glaze", "Clay", "Wheel", "窑炉", "Slip", "Bisque"]
SEEDS = range(*map(int, os.environ["UNDO_SEEDS"].split(":"))) if "UNDO_SEEDS" in os.environ else (0, 106)


class Writers:
    """Each text that is written has a word of its own, which names its author and its kind: `rogue_event_7`."""

    def __init__(self, root, agents, seed):
        self.root, self.agents, self.random, self.numbers = root, agents, random.Random(seed), count()

    def word(self, author, kind):
        return f"{author}_{kind}_{next(self.numbers)}_"

    def pages(self):
        return sorted(path for path in files(self.root) if path.startswith(("entities/", "concepts/")))

    def step(self):
        author = self.random.choice([*self.agents, "rogue", "person"])
        if author == "person":
            self.by_hand()
            return
        steps = ["create"] * 3 + ["event", "fact", "sentence"] * 3 + ["rewrite", "reword", "link", "tag", "alias"]
        steps += ["rename", "rename", "merge", "delete", "undo", "facet", "mount"]
        name = self.random.choice(steps) if self.pages() else "create"
        with suppress(WikiError):
            getattr(self, name)(self.agents[author], author, self.random.choice(self.pages() or [""]))

    def create(self, agent, author, _):
        summary = " ".join(f"It is {self.word(author, 'summary')}." for _ in range(3))
        kind = self.random.choice(["entity", "entity", "concept"])
        agent.create(self.random.choice(NAMES), kind, content=summary, key_facts=[self.word(author, "fact")])

    def event(self, agent, author, page):
        agent.wiki_append_timeline(page_id=page, event=self.word(author, "event"))

    def fact(self, agent, author, page):
        agent.wiki_update(page_id=page, section="facts", mode="append", content=self.word(author, "fact"))

    def sentence(self, agent, author, page):
        sentences = agent.wiki_get(page_id=page)["executive_summary"].removesuffix(".").split(". ")
        sentences[self.random.randrange(len(sentences))] = f"It is {self.word(author, 'summary')}"
        agent.wiki_update(page_id=page, section="summary", content=". ".join(sentences) + ".")

    def rewrite(self, agent, author, page):
        section = self.random.choice(["summary", "description", "## Notes"])
        agent.wiki_update(page_id=page, section=section, content=f"All {self.word(author, 'text')}.")

    def reword(self, agent, author, page):
        if facts := agent.wiki_get(page_id=page)["key_facts"].splitlines():
            facts[self.random.randrange(len(facts))] = f"- {self.word(author, 'fact')}"
            agent.wiki_update(page_id=page, section="facts", content="\n".join(facts))

    def link(self, agent, author, page):
        row = f"| uses | [[{self.random.choice(NAMES)}]] | {self.word(author, 'row')} |"
        agent.wiki_update(page_id=page, section="relations", mode="append", content=row)

    def tag(self, agent, author, page):
        agent.wiki_update(page_id=page, section="tags", mode="append", content=self.word(author, "tag"))

    def alias(self, agent, author, _):
        agent.entity_register(name=self.random.choice(NAMES), type="entity", aliases=[self.word(author, "alias")])

    def rename(self, agent, author, page):
        change = self.random.choice([{"new_name": self.random.choice(NAMES)}] * 3 + [{"type": "concept"}])
        agent.wiki_rename(page_id=page, **change)

    def merge(self, agent, author, page):
        agent.wiki_merge(page_id=page, into=self.random.choice(self.pages()))

    def delete(self, agent, author, page):
        agent.wiki_delete(page_id=page)

    def undo(self, agent, author, _):
        agent.wiki_undo(n=self.random.choice([1, 1, 2]))

    def facet(self, agent, author, _):
        name = self.random.choice(NAMES)
        title, content = f"{name} · Part {next(self.numbers)}", self.word(author, "facet")
        agent.kms_create_knowledge(title=title, knowledge_type="aspect", entities=[name], content=content)

    def mount(self, agent, author, page):
        agent.kms_create_index(title=page.rpartition("/")[2][:-3], parent_ref=self.group(agent), target_ref=page)

    def group(self, agent):
        title = f"Group {self.random.randrange(3)}"
        with suppress(WikiError):
            agent.kms_create_index(title=title, parent_ref="/")
        return f"/{title}"

    def by_hand(self):
        if not (pages := self.pages()):
            return
        path, word = self.random.choice(pages), self.word("person", "line")
        text = (self.root / path).read_text(encoding="utf-8")
        edited = [
            text + f"- **2026-01-01** | {word}\n",
            text.replace("## Relations", f"## {word}\n\nMine.\n\n## Relations"),
        ]
        put(self.root, path, self.random.choice(edited))
        if self.random.random() < 0.5:
            git(self.root, "commit", "--all", "--message", "Mine")


def words(root):
    return set(re.findall(r"[a-z]+_[a-z]+_\d+_", b"\n".join(files(root).values()).decode()))


@pytest.mark.parametrize("seed", SEEDS)
def test_a_partial_undo_finishes_takes_nothing_of_others_and_comes_back(open_wiki, root, seed):
    agents = {name: open_wiki(author=name) for name in ("rogue", "ann", "bob")}
    writers, owner = Writers(root, agents, seed), open_wiki(author="owner")
    ever_gone, standing = set(), set()
    for _ in range(60):
        writers.step()
        now = words(root)
        ever_gone |= standing - now
        standing = now
    before = files(root)
    try:
        preview = owner.wiki_undo(author="rogue", since="1h", partial=True, dry_run=True)
    except NotFoundError:
        pytest.skip("the rogue has no write that stands")
    if preview["kept"]:
        with pytest.raises(ConflictError, match="partial"):
            owner.wiki_undo(author="rogue", since="1h")
    assert files(root) == before
    result = owner.wiki_undo(author="rogue", since="1h", partial=True)
    undo, left = owner.commit, words(root)
    assert (result["kept"], result["dangling"]) == (preview["kept"], preview["dangling"])
    # What somebody removed, and the rogue brought back, rightly goes again.
    assert {word for word in standing - left - ever_gone if not word.startswith("rogue")} == set()
    assert result["kept"] or {word for word in left if word.startswith("rogue")} == set()
    for entity in owner.entity_list():
        assert not entity["primary_page"] or (root / entity["primary_page"]).exists()
    if undo:
        owner.wiki_undo(commit=undo)
    assert files(root) == before
