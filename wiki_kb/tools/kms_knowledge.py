"""Tools for facets, which Dendrite calls knowledge."""

import posixpath
from dataclasses import replace
from typing import Annotated, Any, Literal

from wiki_kb.core.call import Call, errors_about
from wiki_kb.core.edit import Edit
from wiki_kb.errors import InvalidInputError
from wiki_kb.formats import page_edit
from wiki_kb.formats.caller_text import as_body
from wiki_kb.formats.encoding import content_hash, decode
from wiki_kb.formats.facet import FACET_FOLDER, entity_references, new_facet
from wiki_kb.formats.facet import knowledge_type as type_of
from wiki_kb.formats.markdown import trim
from wiki_kb.formats.page import Page
from wiki_kb.formats.tree import mount_text
from wiki_kb.index.facets import facets_about
from wiki_kb.tools.declare import Effect, tool
from wiki_kb.tools.entities import find_entities, find_entity
from wiki_kb.tools.kinds import (
    LOWER_CASE,
    Content,
    Cursor,
    KnowledgeRef,
    Limit,
    Name,
    OptionalPath,
    Short,
    Titles,
    about,
)
from wiki_kb.tools.moving import delete_page, rename_page
from wiki_kb.tools.naming import free_path
from wiki_kb.tools.replies import RESULT_CHARS, Reply, cut, first_few, offset_of, paged, text_part, to_text
from wiki_kb.tools.sections import BODY, Target
from wiki_kb.tools.tree_paths import CurrentPath, add_missing_groups, node_named, require_free, require_group
from wiki_kb.tools.updating import require_hash

Entities = Annotated[Titles, about("Names or ids of the entities that it mentions, the main one first.")]
_LISTED_CONTENT_CHARS = 10_000


def _entity_ids(edit: Edit, names: list[str]) -> list[str]:
    return list(dict.fromkeys(entity["id"] for entity in find_entities(edit.resolver.registry, names)))


def _open_facet(edit: Edit, reference: str, instead: str) -> Page:
    page = edit.open(reference)
    if page.kind != "facet":
        raise InvalidInputError(f"{page.path} is not knowledge of the tree, but a {page.kind}. Use {instead}.")
    return page


@tool(Effect.WRITE)
def kms_create_knowledge(
    edit: Edit,
    title: Annotated[Name, about('"Entity · Facet": one specific facet.')],
    knowledge_type: Annotated[Literal["aspect", "relation"], LOWER_CASE, about("Of one entity, or between several.")],
    entities: Entities,
    content: Annotated[Content, about("Flat Markdown, no headings. Link entities as [[name]].")] = "",
    source_document_id: Short = "",
    source_chunk_idx: int | None = None,
    parent_ref: Annotated[
        OptionalPath, about("The group to mount it in. A path such as /A/B is created if need be.")
    ] = "",
    current_path: CurrentPath = "",
) -> dict[str, Any]:
    """Write one facet of knowledge about entities that exist. Without `parent_ref`, mount it with kms_link_orphans."""
    ids = _entity_ids(edit, entities)
    path = free_path(edit, FACET_FOLDER, title)
    page = new_facet(path, title, knowledge_type, ids, as_body(content, edit.warn), edit.today)
    page = page_edit.with_key(page, "source_document_id", source_document_id or None)
    edit.save(page_edit.with_key(page, "source_chunk_idx", source_chunk_idx))
    if parent_ref.startswith("/") and (added := add_missing_groups(edit.tree, parent_ref)):
        edit.warn(f"The group {added[0].path} is new.")
    if parent_ref:
        parent = require_group(node_named(edit.tree, parent_ref, current_path))
        require_free(parent, title)
        edit.tree.add(parent, mount_text(path, title))
    edit.change.summary = f"knowledge: create {title}"
    return {"title": title, "id": path}


@tool(Effect.DESTRUCTIVE)
def kms_update_knowledge(
    edit: Edit,
    title_ref: KnowledgeRef,
    content: Content | None = None,
    entities: Entities | None = None,
    expected_hash: Short = "",
) -> dict[str, Any]:
    """Replace a facet's content, its entities, or both."""
    if content is None and entities is None:
        raise InvalidInputError("Pass `content`, `entities`, or both.")
    page = _open_facet(edit, title_ref, "wiki_update")
    require_hash(edit, page, Target(BODY), expected_hash)
    with errors_about(page.path):
        if content is not None and trim(content) != page.truth:
            page = page_edit.with_truth(page, as_body(content, edit.warn))
        if entities is not None and (ids := _entity_ids(edit, entities)) != entity_references(page):
            page = page_edit.with_key(page, "entities", ids)
    edit.save(page)
    edit.change.summary = f"knowledge: update {page.title}"
    return {"title": page.title, "id": page.path, "content_hash": edit.hash_of(page.path)}


@tool(Effect.DESTRUCTIVE)
def kms_rename_knowledge(edit: Edit, current_title: KnowledgeRef, new_title: Name) -> dict[str, Any]:
    """Retitle a facet. Its mounts and the links to it follow."""
    page = _open_facet(edit, current_title, "wiki_rename")
    path = page.path if new_title == page.title else free_path(edit, posixpath.dirname(page.path), new_title, page.path)
    rename_page(edit, page, path, new_title)
    edit.change.summary = f"knowledge: rename {page.title} to {new_title}"
    return {"old_title": page.title, "new_title": new_title, "id": path}


@tool(Effect.DESTRUCTIVE)
def kms_delete_knowledge(edit: Edit, title: KnowledgeRef) -> dict[str, Any]:
    """Delete a facet and its mounts, and list the links that are left dangling."""
    page = _open_facet(edit, title, "wiki_delete")
    dangling = delete_page(edit, page.path)
    edit.change.summary = f"knowledge: delete {page.title}"
    return {"deleted": page.title, "id": page.path, "dangling_links": first_few(dangling)}


@tool(Effect.READ)
def kms_get_knowledge(call: Call, title: KnowledgeRef, cursor: Cursor = "") -> Reply:
    """Read a facet, or any page or entry that the tree mounts."""
    path = call.locate(title)
    data = call.data(path)
    page = Page(decode(data).text, path)
    entities = {
        each["id"]: each["canonical_name"] for each in filter(None, map(call.registry.find, entity_references(page)))
    }
    result = {
        "title": page.title[:1000],
        "knowledge_type": type_of(page),
        "entities": first_few(list(entities.values()), 50),
        "id": path,
    }
    result |= {
        key: page.frontmatter.get(key)
        for key in ("source_document_id", "source_chunk_idx")
        if page.frontmatter.text(key)
    }
    part, next_cursor = text_part(page.body, cursor, RESULT_CHARS - len(to_text(result)))
    whole = {"content_hash": content_hash(data)} if part == page.body else {}
    return Reply(result | {"content": part} | whole, next_cursor=next_cursor)


@tool(Effect.READ)
def kms_get_entity_knowledge(call: Call, entity_name: Name, limit: Limit = 50, cursor: Cursor = "") -> Reply:
    """Read all the facets about an entity, mounted or not."""
    entity = find_entity(call.registry, entity_name)
    paths = facets_about(call.db, entity)

    def item(path: str) -> dict[str, Any]:
        page = call.page(path)
        if (content := cut(page.body, _LISTED_CONTENT_CHARS)) != page.body:
            call.warn(f"The content of {path} is cut short. Read it whole with kms_get_knowledge.")
        return {"title": page.title[:1000], "knowledge_type": type_of(page), "content": content, "id": path}

    listed = paged(map(item, paths[offset_of(cursor) :]), limit, cursor, len(paths), skipped=True)
    return replace(
        listed, result={"entity": entity["canonical_name"], "count": len(paths), "knowledges": listed.result}
    )
