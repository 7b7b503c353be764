"""`wiki-kb backup` and `wiki-kb restore`."""

import io
import os
import tarfile
import threading
from pathlib import Path

import pytest
from support import cli, files, git, put, subjects
from typer.testing import CliRunner

from wiki_kb import WikiError
from wiki_kb.cli.main import app


def run(*arguments):
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done


def back_up(root, *flags):
    return Path(run("backup", "--root", root, *flags).stdout.strip())


def archive_of(path, *members):
    """Each member is a name and its bytes, or a name and a symlink's target."""
    with tarfile.open(path, "w:gz") as archive:
        for name, content in members:
            member = tarfile.TarInfo(name)
            if isinstance(content, Path):
                member.type, member.linkname, content = tarfile.SYMTYPE, str(content), b""
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return path


def test_a_restored_backup_equals_the_store_history_and_all(wiki, root, tmp_path, open_wiki):
    wiki.create("青鸟 Kiln")
    wiki.wiki_append_timeline(page_id="青鸟 Kiln", event="Lit")
    git(root, "branch", "draft")
    put(root, "raw/scan.pdf", bytes(range(256))).chmod(0o750)
    os.link(put(root, "notes/uncommitted.md", "By hand\r\n"), root / "notes/twin.md")
    (root / "outside").symlink_to(tmp_path)
    kept = files(root)
    for name in (".env", ".env.local", "notes/.env", ".git/index.lock"):
        put(root, name, "s3cret")

    archive, copy = back_up(root), tmp_path / "copy"
    copy.mkdir()
    run("restore", archive, "--root", copy)
    assert (archive.parent, archive.stat().st_mode & 0o077) == (tmp_path / "wiki-backups", 0)
    assert files(copy) == kept
    assert ((copy / "outside").readlink(), (copy / "raw/scan.pdf").stat().st_mode & 0o777) == (tmp_path, 0o750)
    for question in (["log", "--all", "--format=raw"], ["for-each-ref"], ["reflog"], ["fsck"], ["diff", "HEAD"]):
        assert git(copy, *question) == git(root, *question)
    restored = open_wiki(copy)
    restored.wiki_undo()
    assert "Lit" not in restored.wiki_get(page_id="青鸟 Kiln")["timeline"]


def test_a_private_folder_is_still_private_when_restored(wiki, root, tmp_path):
    wiki.create()
    put(root, "diary/today.md", "Private\n").parent.chmod(0o700)
    root.chmod(0o750)
    run("restore", back_up(root), "--root", copy := tmp_path / "copy")
    assert [folder.stat().st_mode & 0o777 for folder in (copy, copy / "diary")] == [0o750, 0o700]


def test_a_backup_taken_while_another_process_writes_is_one_whole_state(wiki, root, tmp_path):
    wiki.create()
    finished = threading.Event()

    def write():
        number = 0
        while not finished.is_set():
            wiki.create(f"Page {(number := number + 1)}")

    writer = threading.Thread(target=write)
    writer.start()
    try:
        done = cli("backup", "--root", root)
    finally:
        finished.set()
        writer.join()
    copy = tmp_path / "copy"
    assert "Warning" not in run("restore", done.stdout.strip(), "--root", copy).output
    assert git(copy, "status", "--porcelain") == ""
    assert subjects(root)[-len(subjects(copy)) :] == subjects(copy)


def test_keep_prunes_only_the_oldest_backups_and_a_dry_run_writes_nothing(wiki, root, tmp_path):
    dest = tmp_path / "archives"
    back_up(root, "--dest", dest, "--dry-run")
    assert not dest.exists()
    old, mine = put(dest, "wiki_20200101_000000.tar.gz", "old"), put(dest, "wiki_mine.tar.gz", "mine")
    assert f"Would remove {old}" in run("backup", "--root", root, "--dest", dest, "--keep", 1, "--dry-run").output
    assert set(dest.iterdir()) == {old, mine}
    made = [back_up(root, "--dest", dest, "--keep", 2) for _ in range(4)]
    assert (len(set(made)), set(dest.iterdir())) == (4, {*made[2:], mine})


def test_a_failed_backup_leaves_no_archive_and_prunes_none(wiki, root, monkeypatch):
    earlier = back_up(root)

    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(WikiError, match="No space left"):
        back_up(root, "--keep", 1)
    assert list(earlier.parent.iterdir()) == [earlier]


def test_a_backup_that_would_mislead_is_refused(wiki, root, tmp_path):
    git(root, "worktree", "add", tmp_path / "tree")
    for arguments, cause in (
        ([tmp_path / "typo"], "no wiki at"),
        ([root, "--dest", root / "backups"], "inside the wiki"),
        ([tmp_path / "tree"], "kept outside"),
    ):
        with pytest.raises(WikiError, match=cause):
            back_up(*arguments)
    assert not list(tmp_path.rglob("*backups")) + list(tmp_path.glob("typo"))


def test_a_key_in_the_history_is_pointed_out(wiki, root):
    assert "Warning" not in run("backup", "--root", root).output
    put(root, ".env", "MCP_API_KEY=s3cret")
    git(root, "add", "-f", ".env")
    git(root, "commit", "-m", "Everything")
    assert "once committed" in run("backup", "--root", root).output


def test_a_restore_never_overwrites(wiki, root):
    archive = back_up(root)
    wiki.create()
    before = files(root)
    with pytest.raises(WikiError, match="never overwrites"):
        run("restore", archive, "--root", root)
    assert files(root) == before


def test_a_damaged_archive_restores_nothing(wiki, root, tmp_path):
    whole = back_up(root).read_bytes()
    wrong_checksum = whole[:-8] + bytes([whole[-8] ^ 1]) + whole[-7:]
    for content in (b"", b"text", whole[: len(whole) // 2], wrong_checksum):
        with pytest.raises(WikiError, match="Nothing was restored"):
            run("restore", put(tmp_path, "bad.tar.gz", content), "--root", tmp_path / "copy")
        assert not (tmp_path / "copy").exists()


def test_an_archive_cannot_write_outside_the_root(tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    for members in (
        [("wiki/../../outside/x.md", b"x")],
        [(str(outside / "x.md"), b"x")],
        [("wiki/link", outside), ("wiki/link/x.md", b"x")],
        [("wiki/link", outside), ("wiki/link/deep/x.md", Path("y"))],
        [("one/x.md", b"x"), ("two/y.md", b"y")],
    ):
        with pytest.raises(WikiError):
            run("restore", archive_of(tmp_path / "bad.tar.gz", *members), "--root", tmp_path / "copy")
        assert (list(outside.iterdir()), (tmp_path / "copy").exists()) == ([], False)


def test_an_archive_of_the_original_restores_and_is_said_to_have_no_history(tmp_path, root, open_wiki):
    archive = archive_of(tmp_path / "old.tar.gz", ("data/entities/kiln.md", b"# Kiln\n"))
    assert "no history" in run("restore", archive, "--root", root).output
    assert open_wiki().wiki_get(page_id="kiln")["title"] == "Kiln"


@pytest.mark.parametrize("flags", [[], ["--dry-run"]])
def test_an_empty_mount_point_is_refused(wiki, root, flags):
    good = back_up(root)
    root.rename(root.with_name("away"))
    root.mkdir()
    with pytest.raises(WikiError, match="no wiki at"):
        back_up(root, "--keep", 1, *flags)
    assert (list(root.iterdir()), list(good.parent.iterdir())) == ([], [good])


def test_archives_of_another_history_are_never_pruned(wiki, open_wiki, root, tmp_path):
    def plain_archive(name):
        with tarfile.open(dest / name, "w:gz") as archive:
            archive.add(root, "wiki")
        return dest / name

    wiki.create()
    good = back_up(root)
    dest = good.parent
    loose = plain_archive("wiki_20200101_000000.tar.gz")
    git(root, "pack-refs", "--all")
    packed = plain_archive("wiki_20200102_000000.tar.gz")
    no_history = archive_of(dest / "wiki_20190101_000000.tar.gz", ("data/kiln.md", b"# Kiln\n"))
    open_wiki(tmp_path / "new").create("Clay")
    back_up(tmp_path / "new", "--dest", dest, "--keep", 1)
    done = run("backup", "--root", tmp_path / "new", "--dest", dest, "--keep", 1)
    other = Path(done.stdout.strip())
    assert "4 of the archives" in done.output and set(dest.iterdir()) == {good, loose, packed, no_history, other}
    assert {back_up(root, "--keep", 1), no_history, other} == set(dest.iterdir())
