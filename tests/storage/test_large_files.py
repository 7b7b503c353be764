"""A large file that is written again reuses work, and must come out as if it had not."""

import json
import pickle
import zlib
from random import Random

from pydantic_core import to_json
from support import git, put

from wiki_kb.formats.registry import Registry
from wiki_kb.formats.registry_edit import EditableRegistry
from wiki_kb.storage import compression


def test_each_version_decompresses_to_itself_and_little_is_compressed_twice(monkeypatch):
    random, compressor, packed = Random(1), compression.Compressor(), []
    real = compression._packed
    monkeypatch.setattr(compression, "_packed", lambda plain: packed.append(len(plain)) or real(plain))
    data = random.randbytes(500_000).hex().encode()
    for number in range(60):
        at = random.choice([0, len(data), random.randrange(len(data))])
        data = data[:at] + random.randbytes(random.randrange(900)) + data[at + random.randrange(600) :]
        packed.clear()
        assert zlib.decompress(compressor.compress(b"blob 1\0", data, "blob")) == b"blob 1\0" + data
        assert number == 0 or sum(packed) < len(data) / 3
    for other in (b"\xff" * 300_000, b"\xff" * 400_000, data[::-1], data[200_000:], data, b""):
        assert zlib.decompress(compressor.compress(b"", other, "blob")) == other


def test_a_registry_encodes_as_it_would_from_nothing():
    random, shared = Random(2), Registry()
    for number in range(40):
        registry = EditableRegistry(shared)
        for step in range(2):
            for more in range(1 if number else 100):
                registry.attach_page(registry.add(f"青鸟 {number} {step} {more}", "entity"), f"{number}-{more}.md")
            first, second = random.sample(list(registry), 2)
            registry.set_definition(list(registry)[number], f'"Changed" {step}')
            if number % 7 == 3:
                registry.merge(first, second)
            elif number % 7 == 5:
                registry.move_page(first.primary_page, f"moved-{number}-{step}.md")
            else:
                registry.rename(first, f"Renamed {number} {step}")
            data = registry.encode()
            assert data == to_json(registry.document, indent=2) + b"\n"
        shared = registry.finished()
    assert pickle.loads(pickle.dumps(shared)).states == shared.states


def test_a_hand_edit_of_the_same_size_to_a_large_registry_is_kept(open_wiki, root):
    registry = EditableRegistry(Registry())
    for number in range(600):
        registry.add(f"Name {number}", "entity", f"Old {number}.")
    file = put(root, "registry.json", registry.encode())
    wiki = open_wiki()
    wiki.create()
    file.write_bytes(file.read_bytes().replace(b"Old 599.", b"New 599."))
    wiki.create("Clay")
    wiki.create("Glaze")
    assert file.stat().st_size > compression.LARGE_BYTES and "New 599." in git(root, "show", "HEAD~2")
    assert (
        "New 599." in file.read_text() and len(json.loads(git(root, "show", "HEAD:registry.json"))["entities"]) == 603
    )
    assert git(root, "fsck", "--strict") == git(root, "status", "--porcelain") == ""
