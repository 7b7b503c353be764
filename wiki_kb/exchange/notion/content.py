"""Making a row's blocks equal the page's. Blocks that already match stay, with their comments."""

from collections.abc import Hashable, Iterator
from difflib import SequenceMatcher

from wiki_kb.exchange.notion.api import Json, Notion
from wiki_kb.exchange.notion.blocks import Block
from wiki_kb.exchange.notion.text import ARRAY_ITEMS, size, spans_of

_REQUEST_BLOCKS = 1_000
_REQUEST_BYTES = 450_000
_INLINE_BYTES = 150_000
# Deleting one of these would send a page that a person made to the trash.
_SUBPAGES = ("child_page", "child_database")


def replace_content(notion: Notion, row: str, wanted: list[Block]) -> None:
    """It adds before it deletes, so a failure leaves too much in the row and never too little."""
    stored = ((found["id"], _read(notion, found)) for found in list(notion.children(row)))
    present = [(block_id, block) for block_id, block in stored if not _holds_subpage(block)]
    matcher = SequenceMatcher(
        None, [_comparison_key(block) for _, block in present], list(map(_comparison_key, wanted))
    )
    changes = [change for change in matcher.get_opcodes() if change[0] != "equal"]
    for _, _, end, first, last in changes:
        append(notion, row, wanted[first:last], _after(present[end - 1][0]) if end else {"type": "start"})
    for _, start, end, _, _ in changes:
        for block_id, _ in present[start:end]:
            notion.send("DELETE", f"/blocks/{block_id}")


def append(notion: Notion, parent: str, blocks: list[Block], position: Json | None = None) -> None:
    for batch in _batches(blocks):
        body = {"children": [_as_json(block) for block in batch], **({"position": position} if position else {})}
        made = notion.send("PATCH", f"/blocks/{parent}/children", body, adds=True)["results"]
        for block, stored in zip(batch, made, strict=False):
            append(notion, stored["id"], block.children[len(_sent_along(block)) :])
            position = position and _after(stored["id"])


def _after(block_id: str) -> Json:
    return {"type": "after_block", "after_block": {"id": block_id}}


def _batches(blocks: list[Block]) -> Iterator[list[Block]]:
    batch: list[Block] = []
    count = used = 0
    for block in blocks:
        own_count, own_size = 1 + len(_sent_along(block)), size(_as_json(block))
        if len(batch) == ARRAY_ITEMS or count + own_count > _REQUEST_BLOCKS or used + own_size > _REQUEST_BYTES:
            yield batch
            batch, count, used = [], 0, 0
        batch.append(block)
        count, used = count + own_count, used + own_size
    if batch:
        yield batch


def _sent_along(block: Block) -> list[Block]:
    """The first children that have none of their own. The rest need their parent's id, so they follow."""
    leaves, used = [], 0
    for child in block.children[:ARRAY_ITEMS]:
        used += size(child.content)
        if child.children or used > _INLINE_BYTES:
            break
        leaves.append(child)
    return leaves


def _as_json(block: Block) -> Json:
    children = [_as_json(child) for child in _sent_along(block)]
    return {"type": block.type, block.type: {**block.content, **({"children": children} if children else {})}}


def _read(notion: Notion, stored: Json) -> Block:
    kind = stored["type"]
    children = list(notion.children(stored["id"])) if stored["has_children"] and kind not in _SUBPAGES else []
    return Block(kind, stored[kind], [_read(notion, child) for child in children])


def _holds_subpage(block: Block) -> bool:
    return block.type in _SUBPAGES or any(map(_holds_subpage, block.children))


def _comparison_key(block: Block) -> Hashable:
    """What we set in a block, without the defaults that Notion adds."""
    content = block.content
    texts = (content.get("rich_text", []), content.get("caption", []), *content.get("cells", []))
    return (
        block.type,
        tuple(tuple(spans_of(text)) for text in texts),
        content.get("language"),
        content.get("external", {}).get("url"),
        tuple(map(_comparison_key, block.children)),
    )
