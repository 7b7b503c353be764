"""Splits, dedup and prune, and undoing them."""

import os
import random
from itertools import combinations

import pytest
from entry_support import LONG, entry, fill, folder_sizes, stored
from support import assert_cache_is_fresh, files, git, put, unchanged

from wiki_kb import ConflictError
from wiki_kb.index.entry_duplicates import near_duplicates


def test_a_split_is_one_commit_and_changes_no_answer(open_wiki, root):
    fill(root, 48)
    stored(root, "c/git/a", tool="git", area="Area 1", see="[b](b.md), [[n7]] and [page](../../../notes.md)")
    stored(root, "c/git/b", tool="git", area="Area 2", see="[a](./a.md)")
    put(root, "knowledge/c/git/mine.md", "## area\nArea 1\n")
    put(root, "notes.md", "[[knowledge/c/git/n1]] [two](knowledge/c/git/n2.md) [[n3]]\n")
    wiki = open_wiki()
    before, text = files(root), wiki.knowledge_read(category="c")
    content = entry(tool="git", area="area 0", title="z")

    assert wiki.knowledge_write(category="c", content=content) == "knowledge/c/git/area=area-0/z.md"
    split = wiki.commit
    assert git(root, "status", "--porcelain") == ""
    assert len(folder_sizes(root)) == 6 and folder_sizes(root)["knowledge/c/git"] == 1
    now = wiki.knowledge_read(category="c", path="git")
    assert now.partition("## title\nn0")[2] == f"{text.partition('## title' + chr(10) + 'n0')[2]}\n\n---\n\n{content}"
    assert wiki.knowledge_read(category="c", path="git/area-0") == ""
    for source, targets in {"notes": ["n1", "n2", "n3"], "a": ["b", "n7", "notes"], "b": ["a"]}.items():
        links = str(wiki.wiki_links(page_id=source))
        assert all(wiki.wiki_get(page_id=target)["page_path"] in links for target in targets), source
    assert wiki.wiki_get(page_id="knowledge/c/git/n1.md")["page_path"] == "knowledge/c/git/area=area-1/n1.md"

    later = wiki.knowledge_write(category="c", content=entry(tool="git", area="Area 3", title="later"))
    assert later == "knowledge/c/git/area=area-3/later.md"
    wiki.wiki_undo(commit=split)
    assert {path: data for path, data in files(root).items() if path != later} == before
    assert_cache_is_fresh(root)


@pytest.mark.parametrize("areas", [1, 50])
def test_with_no_suitable_field_a_split_goes_by_hash(open_wiki, root, areas):
    fill(root, 49, areas)
    wiki = open_wiki()
    first = wiki.knowledge_write(category="c", content=entry(tool="git", title="fiftieth"))
    earlier = wiki.commit
    assert first == "knowledge/c/git/fiftieth.md"
    for title in ("one more", "and another"):
        assert "/git/_=" in wiki.knowledge_write(category="c", content=entry(tool="git", title=title))
    assert max(folder_sizes(root).values()) < 20
    wiki.wiki_undo(commit=earlier)
    assert wiki.knowledge_search(query="fiftieth") == ""
    assert wiki.knowledge_stats()[0]["entries"] == 51


def test_dedup_keeps_what_differs_and_can_be_undone(open_wiki, root):
    stored(root, "c/x/old", 100, tool="x", source=LONG, fix="timeout=30")
    stored(root, "c/x/new", 1, tool="X", source=LONG, fix="timeout=300\n```\n## hint\n```", owner="pool")
    stored(root, "c/y/other-tool", tool="y", source=LONG, fix="timeout=30")
    stored(root, "d/x/other-category", tool="x", source=LONG, fix="timeout=30")
    put(root, "knowledge/c/x/mine.md", entry(tool="x", source=LONG, fix="timeout=30"))
    put(root, "notes.md", "See [[new]].\n")
    wiki = open_wiki()
    before = files(root)
    with unchanged(root):
        assert [(each["path"], each["into"]) for each in wiki.knowledge_dedup()["merged"]] == [
            ("knowledge/c/x/new.md", "knowledge/c/x/old.md")
        ]
        assert wiki.knowledge_dedup(threshold=0.99, dry_run=False)["count"] == 0

    assert wiki.knowledge_dedup(dry_run=False)["count"] == 1
    dedup = wiki.commit
    survivor = wiki.knowledge_search(category="c", query="fix:timeout=30 owner:pool timeout=300")
    assert "## merged_from\n- c/x/new.md" in survivor and "> ## hint" in survivor and survivor.count(LONG) == 1
    assert wiki.wiki_get(page_id="new")["page_path"] == "knowledge/c/x/old.md"
    assert (root / "notes.md").read_text() == "See [[old]].\n"
    assert wiki.knowledge_prune()["count"] == 0

    later = wiki.knowledge_write(category="c", content=entry(tool="x", title="new"))
    wiki.wiki_undo(commit=dedup)
    assert {path: data for path, data in files(root).items() if path != later} == before
    assert_cache_is_fresh(root)


def test_a_survivor_takes_more_duplicates_but_none_that_disagree(wiki):
    for extra in ({"tool": "x"}, {"severity": "high"}, {"severity": "mild"}):
        wiki.knowledge_write(category="c", content=entry(source=LONG, **extra))
    assert wiki.knowledge_dedup(dry_run=False)["count"] == 1
    assert wiki.knowledge_dedup()["count"] == 0
    wiki.knowledge_write(category="c", content="An aside.\n" + entry(source=LONG, tool="x", severity="high"))
    assert wiki.knowledge_dedup(dry_run=False)["count"] == 1
    survivor = wiki.knowledge_search(query="tool:x")
    assert survivor.count("## merged_from") == 1 and survivor.count("\n- c/") == 2 and "> An aside." in survivor


def test_chinese_duplicates(wiki):
    text = "容器在高负载下内存持续增长最终被系统终止，需要在启动参数里设置内存上限并定期重启服务"
    first = wiki.knowledge_write(category="坑", content=entry(source=text))
    wiki.knowledge_write(category="坑", content=entry(source=text + "即可"))
    assert first in str(wiki.reply)
    wiki.knowledge_write(category="坑", content=entry(source="容器在启动时找不到配置文件"))
    assert [each["into"] for each in wiki.knowledge_dedup()["merged"]] == [first]


def test_the_shortcuts_find_what_comparing_every_pair_finds(open_wiki, root):
    chance, vocabulary = random.Random(1), [f"w{number}" for number in range(60)]
    bases = [set(chance.sample(vocabulary, chance.randint(3, 30))) for _ in range(12)]
    sets = {
        f"knowledge/c/e{number:03}.md": chance.choice(bases) ^ set(chance.sample(vocabulary, chance.randint(0, 2)))
        for number in range(120)
    }
    for path, words in sets.items():
        stored(root, path[len("knowledge/") : -3], text=" ".join(words))
    overlap = {(a, b): len(sets[a] & sets[b]) / len(sets[a] | sets[b]) for a, b in combinations(sets, 2)}
    wiki = open_wiki()
    for threshold in (0.3, 0.75, 0.85, 1):
        survivors = []
        for path in sets:
            if all(overlap[survivor, path] < threshold for survivor in survivors):
                survivors.append(path)
        losers = {each["path"] for each in wiki.knowledge_dedup(threshold=threshold)["merged"]}
        assert losers and losers == sets.keys() - set(survivors)
    found = wiki.wiki._store.read(lambda db: {(a, b.path) for a in sets for b in near_duplicates(db, a, len(sets))})
    alike = {pair for pair, share in overlap.items() if share >= 0.85}
    assert found == alike | {(b, a) for a, b in alike}


def test_prune_goes_by_the_recorded_date_and_can_be_undone(open_wiki, root):
    stored(root, "c/old", 91, title="old")
    stored(root, "c/recent", 90, title="recent")
    os.utime(root / "knowledge/c/recent.md", (0, 0))
    put(root, "knowledge/c/mine.md", "---\ncreated: 2001-01-01\n---\n## a\n[[old]]\n")
    put(root, "knowledge/c/unclear.md", "---\nkind: entry\ncreated: 04/05/2001\n---\n## a\nb\n")
    wiki = open_wiki()
    before = files(root)
    with unchanged(root):
        assert wiki.knowledge_prune(days=30)["count"] == 2
    assert [each["path"] for each in wiki.knowledge_prune(dry_run=False)["pruned"]] == ["knowledge/c/old.md"]
    prune = wiki.commit
    assert "unclear.md" in wiki.warnings and "dangling links in knowledge/c/mine.md" in wiki.warnings
    assert before.keys() - files(root).keys() == {"knowledge/c/old.md"}
    later = wiki.knowledge_write(category="c", content=entry(title="later"))
    wiki.wiki_undo(commit=prune)
    assert {path: data for path, data in files(root).items() if path != later} == before


def test_a_second_split_keeps_the_first_one_s_paths(open_wiki, root):
    for number in range(50):
        stored(root, f"c/area=big/n{number}", area="big", host=f"h{number % 4}", title=f"n{number}")
    wiki = open_wiki()
    path = wiki.knowledge_write(category="c", content=entry(area="big", host="h1", title="z"))
    assert path == "knowledge/c/area=big/host=h1/z.md"
    for earlier in ("knowledge/c/n1.md", "knowledge/c/area=big/n1.md"):
        assert wiki.wiki_get(page_id=earlier)["page_path"] == "knowledge/c/area=big/host=h1/n1.md"
    assert wiki.knowledge_write(category="c", content=entry(area="rare", title="y")) == "knowledge/c/y.md"


def test_undo_refuses_where_a_new_entry_took_a_pruned_one_s_path(open_wiki, root):
    stored(root, "c/old", 91, title="old")
    wiki = open_wiki()
    wiki.knowledge_prune(dry_run=False)
    prune = wiki.commit
    wiki.knowledge_write(category="c", content=entry(title="old", fix="new"))
    with unchanged(root), pytest.raises(ConflictError, match=wiki.commit):
        wiki.wiki_undo(commit=prune)


def test_an_entry_takes_its_empty_folders_with_it(wiki, root):
    for tool in ("git", "docker"):
        wiki.knowledge_write(category="fixes", content=f"## tool\n{tool}\n## severity\nhigh\n## fix\nRestart it")
    wiki.wiki_undo()
    assert [path.name for path in (root / "knowledge" / "fixes").iterdir()] == ["git"]
    note = put(root, "knowledge/mine/Note.md", "No entry")
    wiki.wiki_delete(page_id="Note")
    assert note.parent.is_dir()
