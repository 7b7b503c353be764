"""Tools for facets, which Dendrite calls knowledge."""

from typing import Annotated, Literal, NotRequired, TypedDict

from wiki_kb.core.call import Call
from wiki_kb.core.edit import Edit
from wiki_kb.errors import InvalidInputError
from wiki_kb.formats.encoding import content_hash, decode
from wiki_kb.formats.facet import knowledge_type as type_of
from wiki_kb.formats.page import Page
from wiki_kb.next_steps import NextStep
from wiki_kb.operations.entity_lookup import find_entity
from wiki_kb.operations.facets import NewFacet, create_facet, entities_of, facets_of, open_facet, update_facet
from wiki_kb.operations.mounting import mount_new
from wiki_kb.operations.moving import DanglingLink, delete_page, path_after_rename, rename_page
from wiki_kb.storage.message import Action
from wiki_kb.toolkit.argument_types import (
    LOWER_CASE,
    Content,
    CurrentPath,
    Cursor,
    FacetRef,
    Limit,
    Name,
    OptionalPath,
    Short,
    Titles,
    about,
)
from wiki_kb.toolkit.declare import Effect, tool
from wiki_kb.toolkit.replies import RESULT_CHARS, Reply, cut, first_few, offset_of, paged, size_of, text_part

Entities = Annotated[Titles, about("Names or ids of the entities that it mentions, the main one first.")]
_LISTED_CONTENT_CHARS = 10_000


class FacetName(TypedDict):
    title: str
    id: str


class UpdatedFacet(FacetName):
    content_hash: str


class ListedFacet(FacetName):
    knowledge_type: str
    content: str


class WholeFacet(ListedFacet):
    entities: list[str]
    source_document_id: NotRequired[object]
    source_chunk_idx: NotRequired[object]
    content_hash: NotRequired[str]


class RenamedFacet(TypedDict):
    old_title: str
    new_title: str
    id: str


class DeletedFacet(TypedDict):
    deleted: str
    id: str
    dangling_links: list[DanglingLink]


class EntityFacets(TypedDict):
    entity: str
    count: int
    knowledges: list[ListedFacet]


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
) -> FacetName:
    """Write one facet of knowledge about entities that exist. Without `parent_ref`, mount it with kms_link_orphans."""
    path = create_facet(edit, NewFacet(title, knowledge_type, entities, content, source_document_id, source_chunk_idx))
    if parent_ref:
        mount_new(edit, path, title, parent_ref, current_path)
    return {"title": title, "id": path}


@tool(Effect.DESTRUCTIVE)
def kms_update_knowledge(
    edit: Edit,
    title_ref: FacetRef,
    content: Content | None = None,
    entities: Entities | None = None,
    expected_hash: Short = "",
) -> UpdatedFacet:
    """Replace a facet's content, its entities, or both."""
    if content is None and entities is None:
        raise InvalidInputError("Pass `content`, `entities`, or both.")
    page = open_facet(edit, title_ref, "wiki_update")
    update_facet(edit, page, content, entities, expected_hash)
    return {"title": edit.page(page.path).title, "id": page.path, "content_hash": edit.hash_of(page.path)}


@tool(Effect.DESTRUCTIVE)
def kms_rename_knowledge(edit: Edit, current_title: FacetRef, new_title: Name) -> RenamedFacet:
    """Retitle a facet. Its mounts and the links to it follow."""
    page = open_facet(edit, current_title, "wiki_rename")
    path = path_after_rename(edit, page, new_title)
    rename_page(edit, page, path, new_title)
    edit.change.record(Action.RENAME_FACET, old=page.title, name=new_title, page=path)
    return {"old_title": page.title, "new_title": new_title, "id": path}


@tool(Effect.DESTRUCTIVE)
def kms_delete_knowledge(edit: Edit, title: FacetRef) -> DeletedFacet:
    """Delete a facet and its mounts, and list the links that are left dangling."""
    page = open_facet(edit, title, "wiki_delete")
    dangling = delete_page(edit, page.path)
    edit.change.record(Action.DELETE_FACET, name=page.title, page=page.path)
    return {"deleted": page.title, "id": page.path, "dangling_links": first_few(dangling)}


@tool(Effect.READ)
def kms_get_knowledge(call: Call, title: FacetRef, cursor: Cursor = "") -> Reply[WholeFacet]:
    """Read a facet, or any page or entry that the tree mounts."""
    data = call.data(path := call.locate(title))
    page = Page(decode(data).text, path)
    names = first_few([entity.name for entity in entities_of(call, page)], 50)
    facet = WholeFacet(title=page.title[:1000], knowledge_type=type_of(page), entities=names, id=path, content="")
    for key in ("source_document_id", "source_chunk_idx"):
        if page.frontmatter.text(key):
            facet[key] = page.frontmatter.get(key)
    facet["content"], next_cursor = text_part(page.body, cursor, RESULT_CHARS - size_of(facet))
    if facet["content"] == page.body:
        facet["content_hash"] = content_hash(data)
    return Reply(facet, next_cursor=next_cursor)


@tool(Effect.READ)
def kms_get_entity_knowledge(
    call: Call, entity_name: Name, limit: Limit = 50, cursor: Cursor = ""
) -> Reply[EntityFacets]:
    """Read all the facets about an entity, mounted or not."""
    entity = find_entity(call.registry, entity_name)
    paths = facets_of(call, entity)

    def item(path: str) -> ListedFacet:
        page = call.page(path)
        if (content := cut(page.body, _LISTED_CONTENT_CHARS)) != page.body:
            call.warn(f"The content of {path} is cut short.", NextStep("kms_get_knowledge", lead="Read it whole with"))
        return {"title": page.title[:1000], "knowledge_type": type_of(page), "content": content, "id": path}

    listed = paged(map(item, paths[offset_of(cursor) :]), limit, cursor, len(paths), skipped=True)
    return listed.holding({"entity": entity.name, "count": len(paths), "knowledges": listed.result})
