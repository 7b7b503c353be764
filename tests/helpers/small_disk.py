"""Run by test_faults.py where it may mount: a store on a real disk that fills up, then turns read-only."""

import os
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path

import pytest
from support import Agent, git, unchanged

from wiki_kb import StorageError

disk = Path(sys.argv[1])
root, filler = disk / "wiki", disk / "filler"
subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "none", disk], check=True)

with closing(Agent(root)) as wiki:
    wiki.create()
    with suppress(OSError):
        filler.write_bytes(bytes(8 * 1024 * 1024))
    refusals = 0
    while True:
        before = git(root, "rev-parse", "HEAD")
        try:
            wiki.create("Clay")
            break
        except StorageError as error:
            assert "space" in str(error), error
        refusals += 1
        assert (
            git(root, "rev-parse", "HEAD") == before and git(root, "--no-optional-locks", "status", "--porcelain") == ""
        )
        assert wiki.found("kiln") == ["entities/kiln.md"]
        os.truncate(filler, filler.stat().st_size - 4096 * refusals)
    assert refusals > 3 and wiki.found("clay") == ["entities/clay.md"]
filler.unlink()
assert git(root, "fsck", "--strict", "--no-dangling") == git(root, "status", "--porcelain") == ""

subprocess.run(["mount", "-o", "remount,ro", disk], check=True)
with closing(Agent(root)) as wiki, unchanged(root):
    assert wiki.found("clay") == ["entities/clay.md"] and len(wiki.wiki_log()) == 2
    assert wiki.check("disk_writable")["status"] == "error"
    with pytest.raises(StorageError, match="Read-only file system"):
        wiki.create("Glaze")
