"""What a small change to a section's text has to mind."""

import re

from rapidfuzz import fuzz, process

from wiki_kb.formats.blocks import Blocks
from wiki_kb.formats.page import Page
from wiki_kb.formats.regions import lone_markers, paired_markers

_PAIRS = [("<!--", "-->"), ("<%", "%>"), ("#+BEGIN_", "#+END_")]
_TWINS = ["%%", "$$"]
_COMPARED_CHARS = 300
_SHOWN_CHARS = 1_000


def cuts_block(text: str, patched: str) -> bool:
    """Whether a comment or a plugin's block has lost one of its ends."""
    before, after = Blocks(text), Blocks(patched)
    has_fewer = len(after.comments) + len(after.plugins) < len(before.comments) + len(before.plugins)
    if has_fewer and _unpaired_signs(patched) > _unpaired_signs(text):
        return True
    has_fewer_pairs = len(paired_markers(patched, 0, after)) < len(paired_markers(text, 0, before))
    return has_fewer_pairs and lone_markers(patched, after) > lone_markers(text, before)


def _unpaired_signs(text: str) -> int:
    pairs = sum(abs(text.count(opener) - text.count(closer)) for opener, closer in _PAIRS)
    return pairs + sum(text.count(sign) % 2 for sign in _TWINS)


def nearest_line(wanted: str, text: str) -> str:
    """The line of `text` that is most like the first line of `wanted` that it lacks."""
    lines = [line for line in wanted.split("\n") if line.strip()] or [wanted]
    missing = next((line for line in lines if line not in text), lines[0]).strip()[:_COMPARED_CHARS]
    # A long line is compared piece by piece, so that the piece shown is the one that fits.
    pieces = re.findall(rf"[^\n]{{1,{_SHOWN_CHARS}}}", text)
    long_enough = [piece for piece in pieces if len(piece) * 2 >= len(missing)] or pieces
    found = process.extractOne(missing, long_enough, scorer=fuzz.partial_ratio, processor=str.casefold)
    return found[0] if found and found[1] else ""


def split_closing_comments(text: str) -> tuple[str, str]:
    """Part a section's text from the comments that stand apart at its end, since new text goes above those."""
    if not text.endswith(("-->", "%%")):
        return text, ""
    page = Page(f"\n# Section\n{text}")
    start = len(page.text) - len(text)
    end = page.above_comments(start, len(page.text))
    markers = paired_markers(page.text, start, page.blocks)
    # What lies between two markers is another tool's to fill, and a comment right under a line is about that line.
    if any(marker.partner < end <= marker.start for marker in markers) or not page.text.endswith("\n\n", 0, end):
        return text, ""
    above = text[: end - start].rstrip("\n")
    return above, text[len(above) :]
