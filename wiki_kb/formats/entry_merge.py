"""Merging a duplicate entry into the one that survives, with nothing of it lost."""

from wiki_kb.formats import page_edit
from wiki_kb.formats.blocks import Blocks
from wiki_kb.formats.entry import MERGED_FROM, Part, fields_of, parts_of, recorded_date
from wiki_kb.formats.entry_paths import logical_path, paths_before_splits
from wiki_kb.formats.frontmatter import as_text
from wiki_kb.formats.frontmatter_edit import set_key
from wiki_kb.formats.markdown import block_quote, list_item
from wiki_kb.formats.page import Page

_KEYS_MERGED_APART = ("kind", "created", "updated", "former_paths", "aliases")


def merged(survivor: Page, losers: list[Page]) -> Page:
    """Fields that the survivor lacks join it. Whatever else differs is quoted under `merged_from`."""
    fields, additions, records = fields_of(survivor), [], []
    for loser in losers:
        for name, value in fields_of(loser).items():
            # An open fence would pair with another, and turn the fields between them into code.
            fenced = survivor.blocks.open_fence or Blocks(value).open_fence
            if name not in fields and name != MERGED_FROM and not fenced:
                fields[name] = value
                additions.append(f"\n\n## {name}\n{value}")
        differing = [part for part in parts_of(loser) if fields.get(part.name) != part.value]
        records.append(_record(loser, [*_differing_keys(survivor, loser), *differing]))
    parts = parts_of(survivor)
    earlier = next((part for part in reversed(parts) if part.name == MERGED_FROM), None)
    text, listed = survivor.text.rstrip("\n"), "\n".join(records)
    if earlier:
        text = f"{text[: earlier.end]}\n{listed}{text[earlier.end :]}{''.join(additions)}\n"
    else:
        text = f"{text}{''.join(additions)}\n\n## {MERGED_FROM}\n{listed}\n"
    return _with_names_and_date(Page(text, survivor.path), losers)


def _differing_keys(survivor: Page, loser: Page) -> list[Part]:
    return [
        Part(key, as_text(value), 0)
        for key, value in loser.frontmatter.values.items()
        if key.lower() not in _KEYS_MERGED_APART and value != survivor.frontmatter.values.get(key)
    ]


def _record(loser: Page, differing: list[Part]) -> str:
    lines = [f"{logical_path(loser.path)} ({recorded_date(loser) or 'no date'})"]
    for name, value, _ in differing:
        gap = "\n" if "\n" in value else " "
        lines.append(block_quote(f"{name}:{gap}{value}" if name else value))
    return list_item("\n".join(lines))


def _with_names_and_date(page: Page, losers: list[Page]) -> Page:
    paths = (path for loser in losers for path in (*loser.former_paths, *paths_before_splits(loser.path), loser.path))
    page = page_edit.with_key(page, "former_paths", list(dict.fromkeys([*page.former_paths, *paths])))
    page = page_edit.with_names_added(page, "aliases", (alias for loser in losers for alias in loser.aliases))
    # What was learned again lately must not be pruned for the age of its first copy.
    own, latest = recorded_date(page), max(filter(None, map(recorded_date, losers)), default=None)
    return Page(set_key(page.text, "updated", latest), page.path) if own and latest and latest > own else page
