"""Pages, and the explanation of each diagnostic, as MCP resources."""

from urllib.parse import quote, unquote

from mcp import types

from wiki_kb import limits
from wiki_kb.core.call import Call
from wiki_kb.diagnostics.rule import RULES
from wiki_kb.errors import NotFoundError
from wiki_kb.formats.names import is_markdown
from wiki_kb.operations.queries import documents
from wiki_kb.toolkit.replies import RESULT_CHARS, offset_of, paged, text_part

_PAGES = "wiki://page/"
_MARKDOWN = "text/markdown"
_PER_LIST = 200

TEMPLATES = [
    types.ResourceTemplate(
        uri_template=_PAGES + "{+path}",
        name="page",
        description="A page's Markdown, by its path or name.",
        mime_type=_MARKDOWN,
    )
]


def list_resources(call: Call, cursor: str) -> types.ListResourcesResult:
    rows = documents(call, offset_of(cursor), _PER_LIST + 1)
    pages = (
        {"uri": _PAGES + quote(row.path), "name": row.path, "title": row.title, "mimeType": _MARKDOWN} for row in rows
    )
    listed = paged(pages, _PER_LIST, cursor, skipped=True)
    resources = [types.Resource.model_validate(page) for page in listed.result]
    if not cursor:
        resources += [types.Resource(uri=rule.href, name=rule.code, mime_type=_MARKDOWN) for rule in RULES.values()]
    return types.ListResourcesResult(resources=resources, next_cursor=listed.next_cursor)


def read_resource(call: Call, uri: str) -> types.ReadResourceResult:
    if rule := next((rule for rule in RULES.values() if rule.href == uri), None):
        return types.ReadResourceResult(contents=[_text(uri, rule.explanation, _MARKDOWN)])
    address, _, cursor = uri.partition("?cursor=")
    page_id = unquote(address.removeprefix(_PAGES))
    if not address.startswith(_PAGES) or not 0 < len(page_id) <= limits.PATH_CHARS or "\0" in page_id:
        raise NotFoundError(f"There is no resource {uri[:200]!r}. Call resources/list.")
    path = call.locate(page_id)
    text, rest = text_part(call.file(path).text, cursor, RESULT_CHARS)
    contents = [_text(uri, text, _MARKDOWN if is_markdown(path) else "application/json")]
    if rest:
        contents.append(_text(uri, f"The page goes on: read {address}?cursor={rest}", "text/plain"))
    return types.ReadResourceResult(contents=list(contents))


def _text(uri: str, text: str, mime_type: str) -> types.TextResourceContents:
    return types.TextResourceContents(uri=uri, text=text, mime_type=mime_type)
