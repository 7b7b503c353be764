"""HTML as Markdown, without what a reader would not see and without anything that loads from elsewhere."""

import re
import warnings
from collections import Counter
from collections.abc import Callable
from typing import Any
from urllib.parse import quote

from bs4 import BeautifulSoup
from bs4.element import Declaration, ProcessingInstruction, Tag
from markdownify import MarkdownConverter

from wiki_kb.exchange.imports.html_escaping import UNDECIDED, escaped, with_edges_decided
from wiki_kb.formats.imported import as_plain_text, without_controls

_UNREAD_TAGS = ("title", "script", "style", "noscript", "template", "svg", "iframe", "nav", "button", "select")
_EMPHASIS_TAGS = ("b", "strong", "i", "em", "sub", "sup")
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
_NO_EXPONENT = re.compile(rf"st|nd|rd|th|[\\{UNDECIDED}]?\[.*|\W*", re.DOTALL)
# Converted text that holds paragraphs or a fence, which no inline mark can surround.
_BLOCKS = re.compile(r"\n\n|```\n")
_Conversion = Callable[[Tag, str, set[str]], str]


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
        self._started: set[int] = set()

    def escape(self, text: str, parent_tags: set[str]) -> str:
        """The library's own escapes the underscores in keys, which would then not be known as secrets."""
        return escaped(text, in_link="a" in parent_tags)

    def get_conv_fn(self, tag_name: str) -> _Conversion | None:
        """Markdown has no emphasis around blocks, though Google Docs puts a whole document inside <b>."""
        convert: _Conversion = super().get_conv_fn(tag_name)  # type: ignore[misc]
        if tag_name not in _EMPHASIS_TAGS:
            return convert
        return lambda el, text, parent_tags: text if _BLOCKS.search(text) else convert(el, text, parent_tags)

    def convert_del(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        """Struck text means something else, so around blocks each paragraph is struck by itself."""
        if "```" in text:
            return text
        strike = super().convert_del  # type: ignore[misc]
        return "\n\n".join(strike(el, paragraph, parent_tags) for paragraph in text.split("\n\n"))

    convert_s = convert_del

    def convert_a(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        """The library's own leaves the address as it is, and cannot put a link around a block."""
        if parent_tags & {"a", "_noformat"}:
            return text
        address = re.sub(r"[\0- ()<>\[\]\\`|]", lambda found: quote(found[0]), str(el["href"]).strip())
        if _BLOCKS.search(text):
            return f"{text.rstrip()}\n\n<{address}>\n\n"
        return str(super().convert_a(Tag(name="a", attrs={"href": address}), text, parent_tags))  # type: ignore[misc]

    def convert_img(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        """An image would be fetched by whatever shows the source, or be megabytes of base64."""
        return self.escape(" ".join(str(el.get("alt", "")).split()), parent_tags)

    def convert_li(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        """The library's own counts the earlier items for each one, so it gets a list of one with the right start."""
        gap = "\n"  # An item may follow loose text, or stand in no list.
        if (parent := el.parent) is not None and parent.name == "ol":
            start = int(typed) if re.fullmatch(r"\d{1,9}", typed := str(parent.get("start"))) else 1
            number = start + self._items_seen[id(parent)]
            Tag(name="ol", attrs={"start": str(number)}).append(el := Tag(name="li"))
            self._items_seen[id(parent)] += 1
            if text.strip() and id(parent) not in self._started:
                self._started.add(id(parent))
                gap = "\n" if number == 1 else "\n\n"  # Only the number 1 can interrupt a paragraph.
        return gap + super().convert_li(el, text, parent_tags) if text.strip() else ""  # type: ignore[misc]

    def convert_ul(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return str(super().convert_ul(el, text.removeprefix("\n"), parent_tags))  # type: ignore[misc]

    convert_ol = convert_ul

    def convert_tr(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        """Only the first row can be a header. The library's own searches the whole table for the others too."""
        if (table := el.find_parent("table")) and table.find("tr") is not el:
            return f"|{text}\n"
        return str(super().convert_tr(el, text, parent_tags))  # type: ignore[misc]

    def convert_td(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        """The library's own lets a pipe end the cell."""
        return str(super().convert_td(el, text.replace("|", "\\|"), parent_tags))  # type: ignore[misc]

    convert_th = convert_td

    def convert_code(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        """A code span cannot hold breaks or blocks."""
        if "_noformat" in parent_tags:
            return text
        if "_inline" not in parent_tags and ("\n\n" in text or "  \n" in text):
            return self.convert_pre(el, text.replace("  \n", "\n"), parent_tags)
        span = str(super().convert_code(el, text.replace("\n", " "), parent_tags))  # type: ignore[misc]
        return UNDECIDED + span if span.startswith("`") else span

    convert_kbd = convert_samp = convert_code

    def convert_pre(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        """The fence must be longer than any that the code holds. A cell or a heading has room only for a code span."""
        if "_noformat" in parent_tags:
            return f"\n\n{text}\n\n"
        if "_inline" in parent_tags:
            return f" {self.convert_code(el, text, parent_tags)} "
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
        return _Soup(without_controls(html), "html.parser")


def to_markdown(root: Tag) -> str:
    # The head itself stays, since the parser puts the body inside it where </head> is left out.
    declarations = (each for each in root.descendants if isinstance(each, Declaration | ProcessingInstruction))
    for tag in [*root.find_all(_UNREAD_TAGS), *declarations]:
        tag.extract()
    for tag in root.find_all(True):
        leads_outside = str(tag.get("href", "")).startswith(("http://", "https://", "mailto:"))
        if tag.name == "video" or (tag.name == "a" and not leads_outside):
            tag.name = "span"
        elif tag.name == "dd":
            tag.name = "div"  # The library indents it, which Markdown reads as code.
        if not re.fullmatch(r"\d{1,9}", str(tag.get("colspan"))):
            del tag["colspan"]  # The library fails on some digits, such as ².
    try:
        return with_edges_decided(_Converter().convert_soup(root)).strip()
    except RecursionError:
        return as_plain_text(re.sub(r"\n{3,}", "\n\n", root.get_text("\n"))).strip()
