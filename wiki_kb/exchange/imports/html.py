"""HTML as Markdown, without what a reader would not see and without anything that loads from elsewhere."""

import re
import warnings
from collections import Counter
from typing import Any

from bs4 import BeautifulSoup
from bs4.element import Declaration, ProcessingInstruction, Tag
from markdownify import MarkdownConverter

from wiki_kb.formats.imported import as_plain_text

_UNREAD_TAGS = ("title", "script", "style", "noscript", "template", "svg", "iframe", "nav", "button", "select")
# For each start tag, the open elements that it ends.
_IMPLIED_ENDS = {
    "p": ("p",),
    "li": ("p", "li"),
    **dict.fromkeys(("dt", "dd"), ("p", "dt", "dd")),
    **dict.fromkeys(("td", "th"), ("p", "td", "th")),
    "tr": ("p", "td", "th", "tr"),
    **dict.fromkeys(("tbody", "tfoot"), ("p", "td", "th", "tr", "thead", "tbody")),
}
# A superscript that is clear without a mark: an ordinal's ending, a footnote in brackets, or a sign such as ®.
_NO_EXPONENT = re.compile(r"st|nd|rd|th|\\?\[.*|\W*", re.DOTALL)


class _Soup(BeautifulSoup):
    def handle_starttag(self, name: str, *args: Any, **kwargs: Any) -> Tag | None:
        """HTML lets some end tags be left out. Python's parser would put each item or cell inside the one before."""
        self.endData()
        while self.currentTag is not None and self.currentTag.name in _IMPLIED_ENDS.get(name, ()):
            self.popTag()
        return super().handle_starttag(name, *args, **kwargs)


class _Converter(MarkdownConverter):
    def __init__(self) -> None:
        super().__init__(heading_style="ATX", bullets="-", table_infer_header=True)
        # By the id of each numbered list, since equal tags have equal hashes.
        self._items_seen: Counter[int] = Counter()

    def escape(self, text: str, parent_tags: set[str]) -> str:
        """The library's own escapes the underscores in keys, which would then not be known as secrets."""
        return as_plain_text(text) if text else ""

    def convert_a(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        leads_outside = str(el.get("href", "")).startswith(("http://", "https://", "mailto:"))
        return super().convert_a(el, text, parent_tags) if leads_outside else text  # type: ignore[misc]

    def convert_img(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        """An image would be fetched by whatever shows the source, or be megabytes of base64."""
        return as_plain_text(" ".join(str(el.get("alt", "")).split()))

    def convert_li(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        """The library's own counts the earlier items for each one, so it gets a list of one with the right start."""
        if (parent := el.parent) is not None and parent.name == "ol":
            start = int(typed) if re.fullmatch(r"\d{1,9}", typed := str(parent.get("start"))) else 1
            alone = Tag(name="ol", attrs={"start": str(start + self._items_seen[id(parent)])})
            alone.append(el := Tag(name="li"))
            self._items_seen[id(parent)] += 1
        return str(super().convert_li(el, text, parent_tags))  # type: ignore[misc]

    def convert_tr(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        """Only the first row can be a header. The library's own searches the whole table for the others too."""
        if (table := el.find_parent("table")) and table.find("tr") is not el:
            return f"|{text}\n"
        return str(super().convert_tr(el, text, parent_tags))  # type: ignore[misc]

    def convert_pre(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        """The fence must be longer than any that the code holds."""
        fence = max(["``", *re.findall("`+", text)], key=len) + "`"
        code = re.sub(r"\A\s*\n", "", text).rstrip()
        return f"\n\n{fence}\n{code}\n{fence}\n\n" if code else ""

    def convert_sup(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        """The library's own drops the mark, so that ten to the sixth would read 106."""
        if _NO_EXPONENT.fullmatch(exponent := text.strip()):
            return text
        return text.replace(exponent, f"^{exponent}" if re.fullmatch(r"[-−]?\w+", exponent) else f"^({exponent})")


def parse(html: str) -> BeautifulSoup:
    with warnings.catch_warnings(action="ignore"):  # Of a chapter that is XML, or a page that looks like a URL.
        return _Soup(html, "html.parser")


def to_markdown(root: Tag) -> str:
    # The head itself stays, since the parser puts the body inside it where </head> is left out.
    declarations = (each for each in root.descendants if isinstance(each, Declaration | ProcessingInstruction))
    for tag in [*root.find_all(_UNREAD_TAGS), *declarations]:
        tag.extract()
    try:
        return str(_Converter().convert_soup(root)).strip()
    except RecursionError:
        return as_plain_text(re.sub(r"\n{3,}", "\n\n", root.get_text("\n"))).strip()
