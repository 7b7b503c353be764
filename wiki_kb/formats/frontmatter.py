"""Reading a page's frontmatter, however it was typed."""

import json
import math
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, time
from functools import cached_property
from typing import Any, Literal, NamedTuple

import yaml

from wiki_kb import limits
from wiki_kb.formats import yaml_values
from wiki_kb.formats.markdown import line_number
from wiki_kb.formats.names import distinct

Language = Literal["YAML", "TOML", "JSON"]

_OPENING = re.compile(r"(?:[ \t]*\n)*---+[ \t]*\n")
_CLOSING = re.compile(r"^(?:---+|\.\.\.)[ \t]*(?:\n|\Z)", re.MULTILINE)
# Hugo's, Zola's and Eleventy's: the language, what opens it and what closes it.
_OTHER_LANGUAGES: list[tuple[Language, re.Pattern[str], re.Pattern[str]]] = [
    ("TOML", re.compile(r"\n*\+\+\+[ \t]*\n"), re.compile(r"^\+\+\+[ \t]*(?:\n|\Z)", re.MULTILINE)),
    ("TOML", re.compile(r"---toml\n"), _CLOSING),
    ("JSON", re.compile(r"---json\n"), _CLOSING),
    ("JSON", re.compile(r'(?=\{\n\s*")'), re.compile(r"(?<=\n\})(?:\n|\Z)")),
]
_KEY = re.compile(
    r"""^(["']?)((?:[\w$@]|[^\x00-\x7f\s：])(?:[^:：\n]|:(?=\w)){0,200})\1[ \t]*(?::(?=\s)|：)""", re.MULTILINE
)
_KEY_LINES = re.compile(r"(?:(?:\w[^:\n]*:|[ \t]+\S|- )[^\n]*(?:\n|\Z))*")
_PAGE_TEXT = re.compile(r"^\n#{1,6} |^## ", re.MULTILINE)
_LIST_SEPARATOR = re.compile(r"[,，、;；\n]")


class KeySpan(NamedTuple):
    """The lines of a top-level key and its value, without the comments and blank lines after them."""

    key: str
    start: int
    value_start: int
    end: int


@dataclass(frozen=True)
class Frontmatter:
    values: dict[str, Any] = field(default_factory=dict)
    # Its text runs from `start` to `end`. All three offsets are 0 where a page has none.
    start: int = 0
    end: int = 0
    body_start: int = 0
    problem: str = ""
    # False where nobody can tell which text is frontmatter, so no edit to the page is safe.
    editable: bool = True
    language: Language = "YAML"

    def spelling(self, key: str) -> str | None:
        """The page's own spelling of a key, whatever its letter case."""
        return key if key in self.values else self._spellings.get(key.lower())

    @cached_property
    def _spellings(self) -> dict[str, str]:
        return {own.strip().lower(): own for own in reversed(self.values)}

    def get(self, key: str) -> Any:
        return self.values.get(self.spelling(key) or key)

    def text(self, key: str) -> str:
        value = self.get(key)
        return "" if value is None else as_text(value)

    def names(self, key: str) -> list[str]:
        if (value := self.get(key)) is None:
            return []
        return distinct(map(as_text, value)) if isinstance(value, list) else split_names(as_text(value))


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, list):
        return ", ".join(map(as_text, value))
    if isinstance(value, dict):
        return ", ".join(f"{key}: {as_text(item)}" for key, item in value.items())
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else str(value).strip()


def is_key(name: str) -> bool:
    """Whether a caller may give a property this name. A person may type others, such as an emoji."""
    return re.fullmatch(r"""[\w$@][^"']*""", name) is not None and _KEY.fullmatch(f"{name}：") is not None


def split_names(text: str) -> list[str]:
    return distinct(_LIST_SEPARATOR.split(text))


def read_frontmatter(text: str) -> Frontmatter:
    if not (opening := _OPENING.match(text)):
        return _in_other_language(text)
    start = opening.end()
    if not (closing := _CLOSING.search(text, start)):
        return _unclosed(text, start)
    end, body_start = closing.span()
    block = text[start:end]
    try:
        values = yaml_values.load(block)
    except yaml_values.PastLimitError as error:
        return Frontmatter({}, start, end, body_start, f"its frontmatter {error}", editable=False)
    except yaml.YAMLError as error:
        if _PAGE_TEXT.search(block):
            return _unclosed(text, start)
        if not _KEY.search(block):
            return Frontmatter()
        return Frontmatter(_salvage(text, start, end), start, end, body_start, _describe(error, text, start))
    if values is not None and not isinstance(values, dict):
        if _KEY.match(block):
            problem = f"its frontmatter is not YAML at line {line_number(text, start)}: write `key: value`"
            return Frontmatter(_salvage(text, start, end), start, end, body_start, problem)
        return Frontmatter()  # Prose between two rules.
    # Headings are comments to YAML, so an empty page can parse all the way down to its divider.
    if "\n## " in block and re.match(r"\s*## ", text[body_start : body_start + 100]) and "\n\n#" in block:
        return _unclosed(text, start)
    return Frontmatter(values or {}, start, end, body_start)


def _in_other_language(text: str) -> Frontmatter:
    for language, opener, closer in _OTHER_LANGUAGES:
        if not (opening := opener.match(text)) or not (closing := closer.search(text, opening.end())):
            continue
        start, (end, body_start) = opening.end(), closing.span()
        try:
            values = _plain((tomllib.loads if language == "TOML" else json.loads)(text[start:end]))
        except (ValueError, RecursionError) as error:
            if not opening[0]:
                break  # Only a text that starts with a brace.
            problem = f"its frontmatter is not valid {language} ({error})"
            return Frontmatter({}, start, end, body_start, problem, language=language)
        return Frontmatter(values if isinstance(values, dict) else {}, start, end, body_start, language=language)
    return Frontmatter()


def _plain(value: Any, depth: int = 0) -> Any:
    """With dates as text, which is how those in YAML are read."""
    if depth > limits.NESTING:
        raise ValueError(f"it is nested more than {limits.NESTING} levels deep")
    if isinstance(value, dict):
        return {key: _plain(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item, depth + 1) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    return value.isoformat() if isinstance(value, date | time) else value


def key_spans(text: str, start: int, end: int) -> Iterator[KeySpan]:
    keys = list(_KEY.finditer(text, start, end))
    for key, following in zip(keys, [*(key.start() for key in keys[1:]), end], strict=False):
        lines = text[key.start() : following].split("\n")
        while not lines[-1].strip() or lines[-1].startswith("#"):
            lines.pop()
        yield KeySpan(key[2].strip(), key.start(), key.end(), min(key.start() + len("\n".join(lines)) + 1, following))


def _unclosed(text: str, start: int) -> Frontmatter:
    lines = _KEY_LINES.match(text, start)
    if not lines or not _KEY.match(text, start):
        return Frontmatter()
    end = lines.end()
    problem = f"its frontmatter is never closed; add a line `---` after line {line_number(text, end - 1)}"
    return Frontmatter(_salvage(text, start, end), start, end, end, problem, editable=False)


def _salvage(text: str, start: int, end: int) -> dict[str, Any]:
    """Read key by key, so that one bad line costs only its own value's structure."""
    values = {}
    for span in key_spans(text, start, end):
        typed = text[span.value_start : span.end]
        try:
            loaded = yaml_values.load(f"key: {typed}")
        except yaml.YAMLError:
            loaded = None
        values[span.key] = loaded["key"] if isinstance(loaded, dict) and len(loaded) == 1 else typed.strip()
    return values


def _describe(error: yaml.YAMLError, text: str, start: int) -> str:
    mark = getattr(error, "problem_mark", None)
    line = line_number(text, start) + (mark.line if mark else 0)
    reason = getattr(error, "problem", None) or "it holds a control character"
    return f"its frontmatter is not valid YAML at line {line} ({reason}); put that value in quotes"
