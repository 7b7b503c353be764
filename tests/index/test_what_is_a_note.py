import json

import pytest
from support import eventually, git, put

from wiki_kb.storage.folder import Folder

CLUTTER = [
    *("#recycle/a.md", "#snapshot/GMT-1/a.md", "beds/@eaDir/a.md", "@Recycle/a.md", "@Recently-Snapshot/1/a.md"),
    *("$RECYCLE.BIN/a.md", "logseq/bak/pages/a/2021.md", "logseq/version-files/a.md", "x/node_modules/a/README.md"),
    *("~$kept.md", "kept_BACKUP_4711.md"),
]
EXCLUDED = ["Attic/a.md", "x/a.draft.md", "private/a.md", "Secret 草稿/a.md", "pages/hidden/a.md"]
NOTES = ["Attics.md", "kept.md", "pages/hidden-gem.md", "pond.markdown", "private/shown.md", "x/Attic/a.md"]


def listed(wiki):
    return sorted(page["page_path"] for page in wiki.wiki_list(limit=100))


def test_backups_bins_and_exclusions_are_neither_searched_nor_committed_but_reachable(open_wiki, root):
    for path in (*CLUTTER, *EXCLUDED, *NOTES):
        put(root, path, "marrow")
    put(root, ".obsidian/app.json", json.dumps({"userIgnoreFilters": ["attic/", "/\\.draft\\.md$/", "/(/", 7, ""]}))
    put(root, "logseq/config.edn", '{;; :hidden ["/pages"]\n :hidden ["/pages/hidden"]}')
    put(root, ".wikiignore", "\ufeffprivate/*\r\n!private/shown.md\r\n# kept.md\r\n!\r\nSecret 草稿/\r\nend\\")
    wiki = open_wiki()
    assert listed(wiki) == sorted(wiki.found("marrow", limit=50)) == git(root, "ls-files").splitlines() == NOTES
    for path in (*CLUTTER, *EXCLUDED):
        assert wiki.wiki_get(page_id=path)["raw_body"] == "marrow"


def test_a_link_leads_to_an_excluded_note_but_not_into_a_bin(wiki, root):
    for path in ("Attic/Old.md", "Attic/pic.png", "#recycle/Binned.md"):
        put(root, path, "[[Nowhere]]")
    put(root, ".wikiignore", "Attic")
    put(root, "Note.md", "[[Old]] ![[pic.png]] [[Binned]]")
    assert [link["to"] for link in wiki.wiki_links(page_id="Note")] == ["Attic/Old.md", None]
    assert [each["message"] for each in wiki.wiki_diagnostics()] == ["[[Binned]] in 'Note' leads nowhere."]


def test_a_running_server_follows_the_ignore_file_and_attachments(wiki, root):
    put(root, "a.md", "![[pic.png]]")
    put(root, "b.md", "")
    put(root, ".wikiignore", "b.md")
    store = wiki.wiki._store
    store.watch()
    eventually(lambda: listed(wiki) == ["a.md"] and wiki.wiki_diagnostics())
    put(root, "pic.png", "")
    eventually(lambda: not wiki.wiki_diagnostics())
    put(root, ".wikiignore", "a.md")
    eventually(lambda: listed(wiki) == ["b.md"])


@pytest.mark.parametrize(
    "patterns",
    [
        "a/",
        "/a",
        "a/**\n!a/x.md",
        "a\n!a/x.md",
        "*\n!*/\n!x.md",
        "/*\n!/a",
        "/a\n!*/",
        "**/b/*.md",
        "a/*\n!a/b",
        "[xy].md \n!/y.md",
    ],
)
def test_wikiignore_means_what_gitignore_means(root, patterns):
    for folder in ("", "a/", "a/b/", "c/a/"):
        for name in ("x.md", "y.md"):
            put(root, folder + name, "")
    put(root, ".wikiignore", patterns)
    git(root, "init", "--quiet")
    kept = git(root, "ls-files", "--others", "--exclude-from=.wikiignore", "*.md").splitlines()
    assert sorted(path for path, _ in Folder(root).scan()) == kept


def test_other_markdown_endings_are_pages(wiki, root):
    put(root, "pond.markdown", "Newts")
    note = put(root, "Note.md", "[[pond]] [p](pond.markdown)")
    assert wiki.wiki_rename(page_id="pond", new_name="Lake")["page_path"] == "Lake.markdown"
    assert note.read_text() == "[[Lake]] [p](Lake.markdown)"
    put(root, "Lake.md", "Pike")
    assert [wiki.wiki_get(page_id=path)["page_path"] for path in ("Lake.md", "Lake.markdown")] == [
        "Lake.md",
        "Lake.markdown",
    ]
    wiki.wiki_undo()
    assert (root / "pond.markdown").read_text() == "Newts"


def test_a_plugins_data_is_not_searched_but_what_a_person_typed_is(wiki, root):
    data = '```json\n{"type": "excalidraw", "elements": [{"seed": 1}]}\n```'
    put(root, "Sketch.md", f"Beds\n\n%%\n## Text Elements\ntrellis ^a1\n\n## Drawing\n{data}\n%%\n")
    put(root, "Open.md", f"---\nexcalidraw-plugin: parsed\n---\n## Drawing\n{data}\n")
    put(root, "Bare.md", 'Beds\n\n%%\n{"seed": 1}\n%%\n')
    put(root, "Board.md", '## Todo\n\n%% kanban:settings\n```\n{"seed": 1}\n```\n%%')
    put(root, "Real.md", f"How a drawing is saved:\n\n{data}\n\n%% Ask about the trellis %%")
    assert wiki.found("seed") == ["Real.md"]
    assert sorted(wiki.found("trellis")) == ["Real.md", "Sketch.md"]
