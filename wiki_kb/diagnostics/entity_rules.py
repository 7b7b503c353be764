"""Rules about entities."""

import re
from collections.abc import Iterator

from wiki_kb.diagnostics.context import ENTITY, RuleContext
from wiki_kb.diagnostics.rule import Finding, Fix, Severity, rule
from wiki_kb.formats.entity import Entity, language_of

# What an imported entity that had no name goes by.
_DENDRITE_ID = re.compile(r"[0-9a-fA-F-]{32,36}")


@rule("entity.no_nomenclature", Severity.ERROR, "entity")
def no_nomenclature(context: RuleContext, entity: Entity) -> Iterator[Finding]:
    """An entity has no name in any language, so nobody can find it or link to it. Name it, or delete it."""
    if entity.names:
        return
    name, own = entity.name, {"entity_id": entity.id}
    naming = Fix("Give it a name.", "kms_add_nomenclature", own, needs=["lang", "full"])
    if name != entity.id and not _DENDRITE_ID.fullmatch(name):
        restored = own | {"lang": language_of(name), "full": name}
        naming = Fix("Give it back the name that it goes by.", "kms_add_nomenclature", restored, safe=True)
    deleting = Fix("Or delete it.", "kms_delete_entity", {"id": entity.id}, label="Delete it")
    yield Finding(f"The entity {name!r} has no nomenclature.", [naming, deleting])


@rule("entity.empty_definition", Severity.WARNING, "entity")
def empty_definition(context: RuleContext, entity: Entity) -> Iterator[Finding]:
    """An entity has neither a definition nor a page, so the next agent cannot tell it from a namesake."""
    if entity.lacks_definition:
        fix = Fix("Say what it is.", "kms_update_entity", {"id": entity.id}, needs=["definition"])
        yield Finding(f"The entity {entity.name!r} has no definition.", [fix])


@rule("entity.missing_zh_nomenclature", Severity.HINT, "entity")
def missing_zh_nomenclature(context: RuleContext, entity: Entity) -> Iterator[Finding]:
    """An entity has no Chinese name. This shows only where `WIKI_LANGUAGES` includes `zh`."""
    if not any(name["lang"].lower().partition("-")[0] == "zh" for name in entity.names):
        fix = Fix("Add one.", "kms_add_nomenclature", {"entity_id": entity.id, "lang": "zh"}, needs=["full"])
        yield Finding(f"The entity {entity.name!r} has no Chinese name.", [fix])


@rule("entity.likely_duplicate", Severity.HINT, "entity")
def likely_duplicate(context: RuleContext, entity: Entity) -> Iterator[Finding]:
    """Two entities have almost the same name, so knowledge about one thing may be split between them.

    Where both have pages, `page.likely_duplicate` speaks instead.
    """
    if entity.primary_page:
        return
    for namesake in context.namesakes(ENTITY, entity.name):
        other = context.entity(namesake.id)
        if other and other != entity and (other.primary_page or other.id < entity.id):
            fixes = [
                Fix("If they are one, merge them.", "entity_merge", {"id1": entity.id, "id2": other.id}),
                Fix("If not, give this one a clearer name.", "kms_update_entity", {"id": entity.id}, ["names"]),
            ]
            yield Finding(f"The entity {entity.name!r} may duplicate {namesake.name!r}.", fixes)
            return
