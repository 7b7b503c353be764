"""Modes, ACLs and owners, of pages and of the repository."""

import os
import struct
import subprocess

import pytest
from support import PROJECT, git, put

from wiki_kb.storage import packing

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can make files of another user")
OWNER = 4321
ACL = "system.posix_acl_access"


def mode(path):
    return path.stat().st_mode & 0o7777


@pytest.mark.parametrize("wanted", [0o600, 0o755])
def test_a_page_keeps_its_mode_through_a_rename_and_its_undo(wiki, root, wanted):
    page = root / wiki.create()
    page.chmod(wanted)
    git(root, "commit", "--allow-empty", "-am", "Mine")
    assert mode(root / wiki.wiki_rename(page_id="kiln", new_name="Oven", type="concept")["page_path"]) == wanted
    assert git(root, "status", "--porcelain") == ""
    wiki.wiki_undo()
    assert mode(page) == wanted and git(root, "status", "--porcelain") == ""


def test_a_page_keeps_its_acl_and_gets_no_needless_chmod(wiki, root, monkeypatch):
    page = root / wiki.create()
    with monkeypatch.context() as patch:
        patch.setattr(os, "fchmod", lambda *_: pytest.fail("a chmod drops the ACL on a Synology share"))
        wiki.wiki_append_timeline(page_id="kiln", event="Seen")
    entries = [(1, 6, -1), (2, 6, OWNER), (4, 0, -1), (16, 6, -1), (32, 0, -1)]
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    try:
        os.setxattr(page, ACL, acl)
        os.setxattr(page, "user.xdg.tags", b"red")
    except OSError:
        pytest.skip("this file system has no ACLs")
    moved = root / wiki.wiki_rename(page_id="kiln", new_name="Oven")["page_path"]
    assert (os.getxattr(moved, ACL), os.getxattr(moved, "user.xdg.tags"), mode(moved)) == (acl, b"red", 0o660)


@as_root
@pytest.mark.parametrize("has_repository", [False, True])
def test_root_leaves_nothing_that_the_owner_cannot_write(open_wiki, root, monkeypatch, has_repository):
    def not_the_owners():
        return [path for path in root.rglob("*") if (path.lstat().st_uid, path.lstat().st_gid) != (OWNER, OWNER)]

    put(root, "Note.md", "Text\n")
    if has_repository:
        git(root, "init")
    subprocess.run(["chown", "-R", f"{OWNER}:{OWNER}", root], check=True)
    wiki = open_wiki()
    wiki.create()
    assert not_the_owners() == []
    monkeypatch.setattr(packing, "_DUE", 0)
    wiki.wiki_append_timeline(page_id="Note", event="Seen")
    wiki.close()
    assert not_the_owners() == [] and list(root.glob(".git/objects/pack/*.pack"))


@pytest.mark.parametrize(("setting", "file", "folder"), [("group", 0o440, 0o2770), ("0664", 0o444, 0o2775)])
def test_a_shared_repository_stays_open_to_its_group(open_wiki, root, setting, file, folder):
    umask = os.umask(0o077)
    try:
        put(root, "Note.md", "Text\n")
        git(root, "init", f"--shared={setting}")
        open_wiki().create()
    finally:
        os.umask(umask)
    objects = list(root.glob(".git/objects/??/*"))
    assert ({mode(path) for path in objects}, {mode(path.parent) for path in objects}) == ({file}, {folder})
    others = [root / ".git/index", root / ".wiki-kb", *root.glob(".wiki-kb/*"), *root.glob(".git/wiki-kb-*")]
    assert [path for path in others if mode(path) & 0o060 != 0o060] == []


@as_root
def test_the_container_keeps_the_groups_that_it_was_given(tmp_path):
    script = (PROJECT / "scripts/container-entry.sh").read_text().replace("/opt/wiki-kb/bin", "/usr/bin")
    env = {**os.environ, "WIKI_ROOT": str(tmp_path / "data"), "WIKI_BACKUP_DIR": "", "PUID": "1026", "PGID": "100"}
    for given, kept in (("0,101,65536", "100 101 65536"), ("0", "100")):
        command = ["setpriv", f"--groups={given}", "sh", put(tmp_path, "id", script), "-G"]
        assert subprocess.run(command, env=env, capture_output=True, text=True).stdout.strip() == kept
