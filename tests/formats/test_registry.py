"""The registry that threads share stays as it is, whatever an edit does."""

import pytest

from wiki_kb.formats.registry import Registry
from wiki_kb.formats.registry_edit import EditableRegistry


@pytest.fixture
def shared():
    registry = EditableRegistry(Registry())
    registry.attach_page(registry.add("Kiln", "entity"), "kiln.md")
    registry.add("Oven", "entity")
    return Registry(registry.encode())


def test_an_entity_cannot_be_changed_in_place(shared):
    kiln = shared.find("Kiln")
    with pytest.raises(AttributeError):
        kiln.definition = "Hot"
    with pytest.raises(TypeError):
        shared.owners["stove"] = kiln.id
    kiln.names[0]["full"] = "Stove"
    assert kiln.names[0]["full"] == "Kiln"


def test_an_edit_changes_only_its_own_copy_even_through_a_shared_entity(shared):
    before, edited = EditableRegistry(shared).encode(), EditableRegistry(shared)
    kiln = shared.find("Kiln")
    edited.set_definition(kiln, "Hot")
    edited.add_aliases(kiln, ["Stove"])
    edited.move_page("kiln.md", "stove.md")
    edited.merge(edited.find("Oven"), edited.find("Kiln"))
    assert EditableRegistry(shared).encode() == before and shared.find("Stove") is None
    assert (edited.find("Oven").definition, edited.find("Stove").primary_page) == ("Hot", "stove.md")
