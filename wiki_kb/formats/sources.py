"""Sources: the material in raw/, which pages cite and agents never rewrite."""

from wiki_kb.formats.encoding import content_hash
from wiki_kb.formats.names import is_markdown

SOURCE_FOLDER = "raw"


def in_source_folder(path: str) -> bool:
    return path.partition("/")[0] == SOURCE_FOLDER


def is_source(path: str) -> bool:
    return in_source_folder(path) and is_markdown(path)


def text_digest(text: str) -> str:
    """The same for two copies of a text, whatever blank space surrounds them."""
    return content_hash(text.removeprefix("\ufeff").strip().encode(errors="replace"))[:20]
