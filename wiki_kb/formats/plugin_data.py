"""The data that plugins keep inside a note, such as a drawing's shapes. Nobody wrote it, so nobody searches for it."""

import re

from wiki_kb.formats.blocks import covers
from wiki_kb.formats.page import Page
from wiki_kb.formats.splicing import spliced

# A comment that is JSON, or that opens with a plugin's own key, as `kanban:settings`.
_DATA_COMMENT = re.compile(r'%%\s*(?:\[?\s*\{\s*"|[\w-]+:\w+\n\s*```)')
_DATA_FENCE = re.compile(r"^```(?:compressed-)?json\n(?>(?:(?!```)[^\n]*\n)*)```$", re.MULTILINE)
_INLINE_FILE = re.compile(r"(?<=;base64,)[A-Za-z0-9+/=]{40,}")


def without_plugin_data(page: Page) -> Page:
    """What a person has typed stays, in a comment too: a drawing's labels lie beside its data."""
    text, is_drawing = page.text, bool(page.frontmatter.spelling("excalidraw-plugin"))
    comments = [span for span in page.blocks.comments if text.startswith("%%", span[0])]
    if comments or is_drawing:
        spans = [span for span in comments if _DATA_COMMENT.match(text, span[0])]
        fences = (fence.span() for fence in _DATA_FENCE.finditer(text) if not covers(spans, fence.start()))
        data = [*spans, *(span for span in fences if is_drawing or covers(comments, span[0]))]
        # No section holds a plugin's closing comment, so its signs go too, and leave the labels as text.
        if comments and (last := comments[-1])[0] == page.data_start and last not in spans:
            data += [(last[0], last[0] + 2), (last[1] - 2, last[1])]
        text = spliced(text, ((start, end, "") for start, end in sorted(data)))
    if ";base64," in text:
        text = _INLINE_FILE.sub("", text)
    return page if text == page.text else Page(text, page.path)
