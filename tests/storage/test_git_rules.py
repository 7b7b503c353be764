"""Ignore rules, attributes and filters, sparse checkouts and partial clones."""

import codecs

import pytest
from entry_support import LONG, entry, fill, stored
from support import cli, files, git, put, subjects, unchanged

from wiki_kb import ConflictError, StorageError
from wiki_kb.storage import packing
from wiki_kb.storage.git import Git

ROT13 = "tr a-zA-Z n-za-mN-ZA-M"


def commit_all(root):
    git(root, "add", "--all")
    git(root, "commit", "-m", "Mine")


def every_object(root):
    return git(root, "cat-file", "--batch-all-objects", "--batch-check")


def assert_nowhere_in_git(root, text):
    for line in every_object(root).splitlines():
        assert " blob " not in line or text not in git(root, "cat-file", "blob", line.split()[0])


@pytest.mark.parametrize("rules", [".gitignore", "private/.gitignore", ".git/info/exclude", "../own-ignores"])
def test_a_rename_leaves_an_ignored_page_alone_and_says_so(wiki, root, rules):
    put(root, ".gitignore", "*.bak\n")
    git(root, "config", "core.excludesFile", root.parent / "own-ignores")
    wiki.create()
    put(root, rules, "日记*.md\n!日记 open.md\n")
    diary, other = (put(root, f"private/{name}.md", f"{name}: [[Kiln]]\n") for name in ("日记 secret", "日记 open"))
    result = wiki.wiki_rename(page_id="kiln", new_name="Oven")
    assert "日记 secret.md is left as it is" in wiki.warnings and "secret" not in str(result)
    assert "[[Kiln]]" in diary.read_text() and "[[Oven]]" in other.read_text()
    assert_nowhere_in_git(root, "secret")


def test_a_direct_write_to_an_ignored_page_works_with_a_warning(wiki, root):
    put(root, ".gitignore", ":diary.md\n")
    diary = put(root, ":diary.md", "Dear diary\n")
    wiki.wiki_append_timeline(page_id=":diary.md", event="Seen")
    assert "git ignores :diary.md" in wiki.warnings and "Seen" in diary.read_text()
    commit = wiki.commit
    wiki.create()
    assert "ignores" not in wiki.warnings
    git(root, "rm", "--cached", "./:diary.md")
    git(root, "commit", "-m", "Keep it private")
    diary.write_text("A secret\n" + diary.read_text())
    wiki.wiki_undo(commit=commit)
    assert ":diary.md is left as it is" in wiki.warnings
    assert_nowhere_in_git(root, "A secret")


def test_upkeep_leaves_ignored_files_alone(open_wiki, root):
    put(root, ".gitignore", "private*\n")
    fill(root, 49)
    for name in ("private-1", "private-2"):
        stored(root, f"c/git/{name}", 9, tool="git", area="Area 1", text=f"A secret. {LONG}")
    put(root, "private.md", "---\ntitle: A secret: unquoted\n---\n")
    wiki = open_wiki()
    private = {path: data for path, data in files(root).items() if "private" in path}
    assert "=" in wiki.knowledge_write(category="c", content=entry(tool="git", area="area 0", title="z"))
    wiki.knowledge_dedup(category="c", dry_run=False)
    assert "private-1.md is left as it is" in wiki.warnings
    assert wiki.knowledge_prune(category="c", days=1, dry_run=False)["count"] == 0
    assert "private-2.md is left as it is" in wiki.warnings
    assert "git ignores it" in cli("check", "--fix", "--root", root).stderr
    assert private.items() <= files(root).items()
    assert_nowhere_in_git(root, "A secret")


def test_a_first_commit_leaves_out_what_git_ignores(open_wiki, root):
    put(root, ".gitignore", "node_modules/\n*.json\n")
    put(root, "notes/.gitignore", "/diary.md\n")
    for path in ("Note.md", "diary.md", "notes/diary.md", "app/node_modules/left-pad/README.md"):
        put(root, path, "Text\n")
    put(root, "registry.json", '{"entities": {}}')
    wiki = open_wiki()
    wiki.wiki_append_timeline(page_id="Note", event="Seen")
    assert git(root, "ls-files").split() == ["Note.md", "diary.md"]


@pytest.fixture
def filtered(wiki, root):
    """Pages in entities/ are stored scrambled, by a filter set up while the wiki is open."""
    wiki.create("Clay", type="concept")
    for key in ("clean", "smudge"):
        git(root, "config", f"filter.scramble.{key}", ROT13)
    put(root, ".gitattributes", "entities/** filter=scramble\n")
    commit_all(root)
    return wiki


def test_a_filter_applies_to_commits_diffs_old_versions_and_undo(filtered, root):
    put(root, ".git/info/attributes", "registry.json filter=scramble\n")
    page = root / filtered.create(description="Hidden words")
    created, commit = page.read_bytes(), filtered.commit
    filtered.wiki_append_timeline(page_id="kiln", event="Hidden event")
    assert "Hidden event" in filtered.wiki_diff()["diff"] and not any("by hand" in each for each in subjects(root))
    assert filtered.wiki_get(page_id="kiln", as_of=commit)["executive_summary"] == "Hidden words"
    page.write_text(page.read_text().replace("# Kiln", "# Kiln\n\nHidden by hand"))
    filtered.wiki_undo()
    assert page.read_bytes() == created.replace(b"# Kiln", b"# Kiln\n\nHidden by hand")
    assert git(root, "show", "HEAD:entities/kiln.md") == codecs.encode(page.read_text(), "rot13").strip()
    assert git(root, "status", "--porcelain") == ""
    assert_nowhere_in_git(root, "Hidden")


def test_plain_text_is_never_committed_past_a_filter(filtered, root):
    filtered.create()
    assert "but registry.json, which holds its name" in filtered.warnings
    with unchanged(root), pytest.raises(ConflictError, match="plain text"):
        filtered.wiki_rename(page_id="kiln", new_name="Kiln", type="concept")
    git(root, "config", "filter.scramble.clean", "no-such-program")
    with unchanged(root), pytest.raises(StorageError, match=r"cannot convert entities/kiln\.md"):
        filtered.wiki_append_timeline(page_id="kiln", event="Hidden")
    assert_nowhere_in_git(root, "Hidden")
    git(root, "config", "--remove-section", "filter.scramble")
    filtered.create("Glaze")
    assert "'scramble' is not set up" in filtered.warnings


def test_a_filter_that_never_gives_the_same_bytes_twice_makes_no_hand_edits(filtered, root):
    git(root, "config", "filter.scramble.clean", "echo $$; cat")
    git(root, "config", "filter.scramble.smudge", "tail -n +2")
    filtered.create()
    filtered.wiki_append_timeline(page_id="kiln", event="Seen")
    assert not any("by hand" in subject for subject in subjects(root))


def test_an_autocrlf_clone_gets_small_commits_and_exact_undos(wiki, open_wiki, root, tmp_path):
    wiki.create()
    git(tmp_path, "clone", "-c", "core.autocrlf=true", root, "clone")
    clone = open_wiki(tmp_path / "clone")
    before = files(clone.root)
    clone.wiki_append_timeline(page_id="kiln", event="Seen")
    assert int(git(clone.root, "show", "--numstat", "--format=").split()[1]) <= 2
    clone.create("Clay")
    clone.wiki_delete(page_id="kiln")
    assert len(subjects(clone.root)) == len(subjects(root)) + 3 and git(clone.root, "status", "--porcelain") == ""
    clone.wiki_undo(n=3)
    assert files(clone.root) == before and b"\r\n" in before["entities/kiln.md"]


def test_each_attribute_stores_what_git_add_would(open_wiki, root):
    rules = ["text", "-text", "text=auto", "eol=crlf", "text=auto eol=crlf", "crlf=input", "ident", "diff"]
    put(root, ".gitattributes", "".join(f"*{number}.md {rule}\n" for number, rule in enumerate(rules)))
    texts = {"crlf": "A $Id: 1 $\r\nB\r\n", "mixed": "A\r\nB\n", "cr": "A\rB\r\n"}
    paths = [put(root, f"{name}{n}.md", text).name for name, text in texts.items() for n in range(len(rules))]
    open_wiki()
    assert git(root, "rev-parse", *(f"HEAD:{path}" for path in paths)) == git(root, "hash-object", *paths)


def test_a_file_committed_with_crlf_keeps_it_under_autocrlf(open_wiki, root):
    put(root, "Note.md", "One\r\nTwo\r\n")
    wiki = open_wiki()
    git(root, "config", "core.autocrlf", "true")
    wiki.wiki_append_timeline(page_id="Note", event="Seen")
    assert git(root, "show", "--numstat", "--format=").split()[1] == "0" and len(subjects(root)) == 2
    assert git(root, "status", "--porcelain") == ""


def test_a_working_tree_encoding(wiki, root):
    put(root, ".gitattributes", "Note.md working-tree-encoding=UTF-16LE-BOM\n")
    page = put(root, "Note.md", before := "\ufeff青鸟\n".encode("utf-16-le"))
    commit_all(root)
    wiki.wiki_append_timeline(page_id="Note", event="看见")
    assert "看见" in git(root, "show", "HEAD:Note.md") and subjects(root)[1] == "Mine"
    wiki.wiki_undo()
    assert page.read_bytes() == before


@pytest.mark.parametrize("rules", [False, True])
def test_an_ordinary_write_starts_no_git_process(wiki, root, monkeypatch, rules):
    if rules:
        put(root, ".gitignore", ".obsidian/\n")
        put(root, ".gitattributes", "* text=auto\n*.png filter=lfs\n")
    wiki.create("Clay")
    monkeypatch.setattr(packing, "_DUE", 1000)
    monkeypatch.setattr(Git, "_git", property(lambda _: pytest.fail("it started git")))
    wiki.create()
    wiki.wiki_append_timeline(page_id="kiln", event="Seen")


@pytest.mark.parametrize("option", ["--sparse-index", "--no-sparse-index"])
def test_a_sparse_checkout_keeps_its_hidden_pages(wiki, root, option):
    put(root, "entities/kiln.md", "# Mine\n")
    put(root, "concepts/clay.md", "# Clay\n")
    commit_all(root)
    git(root, "sparse-checkout", "set", "--cone", option, "concepts")
    with unchanged(root), pytest.raises(ConflictError, match="sparse checkout hides it"):
        wiki.create()
    wiki.wiki_append_timeline(page_id="clay", event="Seen")
    wiki.create("Glaze")
    assert git(root, "status", "--porcelain") == ""
    git(root, "sparse-checkout", "disable")
    assert files(root)["entities/kiln.md"] == b"# Mine\n"


@pytest.mark.parametrize("most_packs", [1, 50])
def test_a_partial_clone_is_packed(wiki, open_wiki, root, tmp_path, monkeypatch, caplog, most_packs):
    wiki.create()
    wiki.wiki_append_timeline(page_id="kiln", event="Old")
    git(root, "config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", "--filter=blob:none", root.as_uri(), "clone")
    monkeypatch.setattr(packing, "_DUE", 0)
    monkeypatch.setattr(packing, "_MOST_PACKS", most_packs)
    clone = open_wiki(tmp_path / "clone")
    clone.wiki_append_timeline(page_id="kiln", event="Seen")
    clone.close()
    assert "packed" not in caplog.text and git(clone.root, "count-objects").startswith("0 objects")
    assert git(clone.root, "fsck", "--no-dangling") == ""
