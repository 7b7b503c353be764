"""What notes use beyond CommonMark, such as wikilinks, tags, marks, comments, callouts and block properties."""

import re

from linkify_it import LinkifyIt
from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline, emphasis
from markdown_it.token import Token
from mdit_py_plugins.footnote import footnote_plugin

from wiki_kb import limits
from wiki_kb.formats.blocks import Blocks
from wiki_kb.formats.characters import CJK
from wiki_kb.formats.link_syntax import Link, is_attachment, link_at, with_links_as
from wiki_kb.formats.markdown import LIST_ITEM
from wiki_kb.formats.names import words
from wiki_kb.formats.outliner import property_lines
from wiki_kb.formats.splicing import spliced

_TABLE_ROW = re.compile(r"^[ >]*\|[^\n]*\[\[[^\n]*", re.MULTILINE)
_MARK = re.compile(r"==(?![\s=])(.{1,2000}?)(?<![\s=])==", re.DOTALL)
_WIDE_PUNCTUATION = re.compile("[，。、；：！？（）【】《》「」『』“”‘’…]")
_WIDE = re.compile(f"[{CJK}]|{_WIDE_PUNCTUATION.pattern}")
_BLOCK_ID = re.compile(r"(?:^|\s)\^([A-Za-z0-9-]+)\Z")
_CALLOUT = re.compile(r"\[!([\w-]+)\][+-]?[ \t]*([^\n]*)")
# What Logseq records about a block for itself, and does not show.
_HIDDEN_PROPERTY = re.compile(
    r"id:: [0-9a-f-]{36}|(?:collapsed|heading):: (?:true|false|\d)|(?:created|updated)[-_]at:: \d{13}"
    r"|(?:logseq\.|card-(?:last|next|ease|repeats)|query-(?:table|properties|sort)|background-color)\S*:: .*"
)
_TASKS = {"[ ] ": "☐ ", "[x] ": "☑ ", "[X] ": "☑ "}


def install(parser: MarkdownIt) -> None:
    parser.inline.ruler.before("link", "wikilink", _wikilink)
    parser.inline.ruler.push("tag", _tag)
    parser.inline.ruler.push("mark", _mark)
    parser.inline.ruler.at("emphasis", _emphasis)
    parser.core.ruler.before("inline", "blocks", _annotate_blocks)
    parser.core.ruler.push("paragraphs", _finish_paragraphs)
    parser.use(footnote_plugin)
    # Only what names its scheme, since README.md is a file and not a host in Moldova.
    parser.linkify = _Addresses({"//": None, "ftp:": None}, {"fuzzy_link": False, "fuzzy_email": False})
    parser.enable("linkify").options["linkify"] = True


def anchor_id(name: str) -> str:
    """Prefixed, so that a heading cannot take the id of a part of the screen."""
    return "at-" + "-".join(words(name))


def block_named(text: str, name: str) -> str | None:
    """The list item or paragraph that ends in `^name`. On a line of its own, that names the block above."""
    if not (found := re.search(rf"(?m)\s\^{re.escape(name)}[ \t]*$", text)):
        return None
    above = text[: found.start()].rstrip()
    line = above.rpartition("\n")[2].lstrip()
    is_item = text[found.start()] != "\n" and LIST_ITEM.match(line)
    return line if is_item else above.rpartition("\n\n")[2]


def is_note_embed(link: Link) -> bool:
    return link.embed and not is_attachment(link.target)


def without_comments(text: str) -> str:
    """`%%` hides text from readers. An HTML comment is shown, as all HTML is."""
    comments = Blocks(text).comments if "%%" in text else []
    return spliced(text, ((start, end, "") for start, end in comments if text.startswith("%%", start)))


def with_whole_cells(text: str) -> str:
    """Escape the pipe in a table's `[[page|label]]`, which the store's own parser does not take for a border."""
    blocks = Blocks(text)

    def escaped(row: str) -> str:
        def whole(link: Link) -> str | None:
            return re.sub(r"(?<!\\)\|", r"\\|", row[link.opening : link.closing]) if link.wikilink else None

        return with_links_as(row, whole)

    return _TABLE_ROW.sub(lambda row: row[0] if blocks.in_code(row.start()) else escaped(row[0]), text)


def shown_name(link: Link) -> str:
    """The label of an embedded picture is its width."""
    label = None if link.embed and link.wikilink else link.label
    return label or " › ".join(filter(None, [link.target, *link.anchor.split("#")]))


def _wikilink(state: StateInline, silent: bool) -> bool:
    link = link_at(state.src, state.pos, state.posMax) if state.src.startswith(("[[", "![["), state.pos) else None
    if not (link and link.wikilink):
        return False
    if not silent:
        token = state.push("wikilink", "", 0)
        token.meta, token.content = {"link": link}, shown_name(link)
    state.pos = link.closing
    return True


def _tag(state: StateInline, silent: bool) -> bool:
    """The page's parser has said what its tags are, so this only finds them again."""
    start, tags = state.pos, state.env.get("tags")
    if not tags or state.src[start] != "#" or state.linkLevel or state.src[max(start - 1, 0) : start].strip():
        return False
    typed = state.src[start + 1 : min(start + limits.NAME_CHARS + 5, state.posMax)]
    for tag in tags:
        if spelling := next((own for own in (f"[[{tag}]]", tag) if typed[: len(own)].lower() == own.lower()), ""):
            if not silent:
                state.push("tag", "", 0).content = spelling.removeprefix("[[").removesuffix("]]")
            state.pos += len(spelling) + 1
            return True
    return False


def _mark(state: StateInline, silent: bool) -> bool:
    if silent or not (marked := _MARK.match(state.src, state.pos, state.posMax)):
        return False
    end, (state.pos, state.posMax) = state.posMax, marked.span(1)
    state.push("mark_open", "mark", 1)
    state.md.inline.tokenize(state)
    state.push("mark_close", "mark", -1)
    state.pos, state.posMax = marked.end(), end
    return True


def _emphasis(state: StateInline, silent: bool) -> bool:
    """CommonMark wants a space outside `**` that stands beside punctuation, and Chinese has no spaces."""
    start = state.pos
    if not emphasis.tokenize(state, silent):
        return False
    before, after = state.src[max(start - 1, 0) : start], state.src[state.pos : min(state.pos + 1, state.posMax)]
    if state.src[start] == "*" and _WIDE.search(before + after):
        for delimiter in state.delimiters[start - state.pos :]:
            delimiter.open, delimiter.close = bool(after.strip()), bool(before.strip())
    return True


class _Addresses(LinkifyIt):  # type: ignore[misc]
    def test_schema_at(self, text: str, name: str, position: int) -> int:
        """In Chinese no space follows an address, so it ends at the sentence's punctuation."""
        end = _WIDE_PUNCTUATION.search(text, position, position + limits.SOURCE_CHARS)
        return int(super().test_schema_at(text[: end.start()] if end else text, name, position))


def _annotate_blocks(state: StateCore) -> None:
    tokens = state.tokens
    for index, token in enumerate(tokens):
        if token.type in ("th_open", "td_open") and (style := token.attrs.pop("style", None)):
            token.attrs["class"] = str(style).rpartition(":")[2]  # The security policy allows no inline style.
        if token.type != "inline":
            continue
        parent, outer = tokens[index - 1], tokens[max(index - 2, 0)]
        if parent.type == "paragraph_open" and ":: " in token.content:
            token.content = _with_properties_drawn(token.content)
        if parent.type == "heading_open":
            parent.attrs["id"] = anchor_id(token.content)
        elif block := _BLOCK_ID.search(token.content):
            (outer if parent.hidden else parent).attrs["id"] = anchor_id(block[1])
            token.content = token.content[: block.start()]
        if outer.type == "blockquote_open" and (callout := _CALLOUT.match(token.content)):
            outer.attrs["class"], token.meta["is_titled"] = "callout", True
            token.content = (callout[2].strip() or callout[1].capitalize()) + token.content[callout.end() :]
        elif outer.type == "list_item_open" and token.content[:4] in _TASKS:
            token.content = _TASKS[token.content[:4]] + token.content[4:]


def _with_properties_drawn(paragraph: str) -> str:
    """Each `key:: value` becomes `key: value` on a line of its own. Two spaces at a line's end keep its break."""
    lines: list[str] = []
    for line in paragraph.split("\n"):
        if _HIDDEN_PROPERTY.fullmatch(line.strip()):
            continue
        if found := next(property_lines(line.lstrip(), 0), None):
            line = f"{found.key}: {found.typed}  "
            if lines:
                lines[-1] += "  "
        lines.append(line)
    return "\n".join(lines).rstrip()


def _finish_paragraphs(state: StateCore) -> None:
    for index, token in enumerate(state.tokens):
        children = token.children or []
        if token.meta.get("is_titled"):
            end = next((n for n, child in enumerate(children) if child.tag == "br" and not child.level), len(children))
            line_break = [Token("hardbreak", "br", 0)] if end < len(children) else []
            title = [Token("strong_open", "strong", 1), *children[:end], Token("strong_close", "strong", -1)]
            token.children = [*title, *line_break, *children[end + 1 :]]
        elif state.tokens[index - 1].type == "paragraph_open":
            # An embedded note has paragraphs of its own, which another cannot hold.
            for child in children:
                if child.type == "wikilink" and not child.level and is_note_embed(child.meta["link"]):
                    child.meta["is_block"] = True
                    state.tokens[index - 1].tag = state.tokens[index + 1].tag = "div"
