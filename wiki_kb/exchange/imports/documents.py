"""PDF, DOCX, EPUB, HTML and text as Markdown. The libraries are imported late, since most imports need one or none."""

import io
import logging
import posixpath
import re
import zipfile
from contextlib import suppress
from datetime import date
from typing import NamedTuple
from urllib.parse import unquote
from xml.etree import ElementTree

from wiki_kb import limits
from wiki_kb.errors import DamagedFileError
from wiki_kb.exchange.imports.inputs import GIB, Input, cause_of, open_zip
from wiki_kb.formats.dates import leading_date
from wiki_kb.formats.encoding import content_hash, decode
from wiki_kb.formats.imported import Document, as_plain_text, clean
from wiki_kb.formats.note_facts import note_date
from wiki_kb.formats.page import Page
from wiki_kb.formats.sources import text_digest

FILE_BYTES = 512 * limits.MIB
EXPANDED_BYTES = GIB
# Parsed, markup takes some fifty times its size in memory.
MARKUP_BYTES = 32 * limits.MIB
_HTML = (".html", ".htm", ".xhtml")
_TEXT = (".txt", ".text", ".md", ".markdown", ".rst", ".org", ".csv", ".tsv", ".srt", ".vtt")
_KINDS = "it is not a PDF, DOCX, EPUB, HTML or text file"
_PUBLISHED = 'meta[property="article:published_time"], meta[name="date"], meta[itemprop="datePublished"]'
# What programs put in a file's title when its author gave none.
_NO_TITLE = re.compile(r"untitled|unknown|Microsoft Word - .*|.*\.(?:docx?|pdf|dvi|tex|indd)", re.IGNORECASE)


class Converted(NamedTuple):
    text: str
    title: str = ""
    day: date | None = None
    url: str = ""


def read(file: Input) -> Document:
    suffix = file.path.suffix.lower()
    if not file.is_named and suffix not in (".pdf", ".docx", ".epub", *_HTML, *_TEXT):
        raise DamagedFileError(_KINDS)
    data = b""
    if file.size <= FILE_BYTES:
        with file.open() as stream:
            data = stream.read(FILE_BYTES + 1)
    if max(file.size, len(data)) > FILE_BYTES:
        raise DamagedFileError(f"it passes the limit of {FILE_BYTES // limits.MIB} MiB")
    if data.startswith((b"%PDF-", b"PK\x03\x04")) or (suffix == ".pdf" and b"%PDF-" in data[:1024]):
        converted, own_id = _from_binary(data), content_hash(data)[:20]
    elif suffix in (".pdf", ".docx", ".epub") and data:
        raise DamagedFileError(f"it is damaged, has a password, or is not a real {suffix} file")
    else:
        text = _decoded(data)
        is_html = suffix in _HTML or (suffix not in _TEXT and re.match(r"(?i)\s*<(?:!doctype )?html", text))
        converted = _from_html(text) if is_html else _from_text(text, file.path.name)
        own_id = text_digest(clean(converted.text)[0])
    if not converted.text.strip():
        raise DamagedFileError("it has no text")
    title = converted.title.strip()
    title = title if title and not _NO_TITLE.fullmatch(title) else file.path.stem
    day = converted.day or note_date(Page("", file.path.stem)) or file.modified.date()
    return Document(own_id, title, converted.text, day, file.modified, converted.url)


def _decoded(data: bytes) -> str:
    if len(data) > MARKUP_BYTES:
        raise DamagedFileError(f"its text passes the limit of {MARKUP_BYTES // limits.MIB} MiB")
    file = decode(data)
    if file.text.count("\ufffd") > max(len(file.text) // 100, 2) or data.startswith(b"{\\rtf"):
        raise DamagedFileError(_KINDS)
    return file.text


def _from_binary(data: bytes) -> Converted:
    try:
        if not data.startswith(b"PK"):
            return _from_pdf(data)
        with open_zip(io.BytesIO(data), EXPANDED_BYTES) as archive:
            names = set(archive.namelist())
            markup = (each for each in archive.infolist() if each.filename.endswith((".xml", ".opf", *_HTML)))
            if any(member.file_size > MARKUP_BYTES for member in markup):
                raise DamagedFileError(f"a part of it passes the limit of {MARKUP_BYTES // limits.MIB} MiB")
            if "META-INF/container.xml" in names:
                return _from_epub(archive)
            if any(name.startswith("word/") for name in names):
                return _from_docx(data, archive)
    except DamagedFileError:
        raise
    except Exception as error:  # On a damaged file, these libraries raise errors of almost any class.
        raise DamagedFileError(f"it is damaged ({cause_of(error)[:100]})") from error
    raise DamagedFileError(_KINDS)


def _from_pdf(data: bytes) -> Converted:
    import pypdf

    # It logs each flaw that it works around.
    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    reader = pypdf.PdfReader(io.BytesIO(data))
    if reader.is_encrypted and not reader.decrypt(""):
        raise DamagedFileError("it has a password; save a copy without one")
    pages, size = [], 0
    for number, page in enumerate(reader.pages, 1):
        if text := page.extract_text().strip():
            pages.append(f"## Page {number}\n\n{as_plain_text(text)}")
        if (size := size + len(text)) > limits.PAGE_BYTES:
            break  # It is refused for its size.
    if not pages:
        raise DamagedFileError("it has no text, as a scan has none; run OCR on it first")
    title, day = "", None
    with suppress(ValueError, TypeError):
        if about := reader.metadata:
            title = about.title if isinstance(about.title, str) else ""
            day = about.creation_date and about.creation_date.date()
    return Converted("\n\n".join(pages), title, day)


def _from_docx(data: bytes, archive: zipfile.ZipFile) -> Converted:
    import mammoth

    from wiki_kb.exchange.imports.html import parse, to_markdown

    only_alt = mammoth.images.img_element(lambda image: {})
    html = mammoth.convert_to_html(io.BytesIO(data), convert_image=only_alt, include_embedded_style_map=False).value
    title, day = "", None
    with suppress(KeyError, ElementTree.ParseError):
        about = ElementTree.fromstring(archive.read("docProps/core.xml"))
        title, day = about.findtext("{*}title", ""), _day(about.findtext("{*}created", ""))
    return Converted(to_markdown(parse(html)), title, day)


def _from_epub(archive: zipfile.ZipFile) -> Converted:
    from wiki_kb.exchange.imports.html import parse, to_markdown

    container = ElementTree.fromstring(archive.read("META-INF/container.xml"))
    path = next(each.attrib["full-path"] for each in container.iterfind(".//{*}rootfile"))
    package = ElementTree.fromstring(archive.read(path))
    files = {item.get("id"): unquote(item.get("href", "")) for item in package.iterfind(".//{*}item")}
    spine = (files[item.get("idref")] for item in package.iterfind(".//{*}itemref"))
    chapters = dict.fromkeys(posixpath.normpath(posixpath.join(posixpath.dirname(path), name)) for name in spine)
    with suppress(KeyError):
        locked = ElementTree.fromstring(archive.read("META-INF/encryption.xml")).iterfind(".//{*}CipherReference")
        if any(unquote(each.get("URI", "")) in chapters for each in locked):
            raise DamagedFileError("it is locked by DRM")
    texts = (to_markdown(parse(_decoded(archive.read(name)))) for name in chapters)
    title, day = package.findtext(".//{*}title", ""), _day(package.findtext(".//{*}date", ""))
    return Converted("\n\n".join(filter(None, texts)), title, day)


def _from_html(text: str) -> Converted:
    from wiki_kb.exchange.imports.html import parse, to_markdown

    soup = parse(text)

    def found(selector: str, attribute: str) -> str:
        return str(tag.get(attribute, "")) if (tag := soup.select_one(selector)) else ""

    heading = soup.select_one("title") or soup.select_one("h1")
    title = found('meta[property="og:title"]', "content") or (heading.get_text() if heading else "")
    day = _day(found(_PUBLISHED, "content") or found("article time[datetime]", "datetime"))
    url = found('link[rel="canonical"]', "href") or found('meta[property="og:url"]', "content")
    main = soup.select("main")
    return Converted((len(main) == 1 and to_markdown(main[0])) or to_markdown(soup), title, day, url)


def _from_text(text: str, name: str) -> Converted:
    page = Page(text, name)
    title = page.frontmatter.text("title") or (page.title_heading.title if page.title_heading else "")
    return Converted(text, title, note_date(page), page.frontmatter.text("url"))


def _day(text: str) -> date | None:
    """Libraries write years such as 0101 and 1601 where they know no date."""
    with suppress(ValueError):
        if (found := leading_date(text.strip())) and found[0].year > 1601:
            return found[0]
    return None
