"""Serving the pictures and other files that notes link to, in such a way that none can run a script as our page."""

import mimetypes
import posixpath

from starlette.responses import FileResponse, Response

from wiki_kb.errors import InvalidInputError, NotFoundError
from wiki_kb.formats.link_syntax import is_attachment
from wiki_kb.storage.folder import Folder, is_hidden

# Python's own table, so that the machine's cannot make a picture's name mean HTML.
_TYPES = mimetypes.MimeTypes().types_map[True] | {
    ".webp": "image/webp",
    ".m4a": "audio/mp4",
    ".ogg": "audio/ogg",
    ".flac": "audio/flac",
}
_PDF = "application/pdf"
_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src 'self' data:; media-src 'self'; frame-ancestors 'self'"
)


def media_type(path: str) -> str | None:
    """None for a file that a browser must only download."""
    kind = _TYPES.get(posixpath.splitext(path)[1].lower(), "")
    return kind if kind == _PDF or kind.startswith(("image/", "audio/", "video/")) else None


def attachment(folder: Folder, asked: str) -> Response:
    if "\0" in asked:
        raise InvalidInputError("A path cannot hold a NUL character.")
    path = folder.real_path(asked)
    is_served = all(is_attachment(own) and not is_hidden(own) for own in (asked, path))
    if not (is_served and folder.status(path) and (folder.root / path).is_file()):
        raise NotFoundError("There is no such attachment.")
    kind = media_type(path)
    headers = {
        # Browsers' own PDF viewers do not start in a sandbox, and keep a PDF apart from the page by themselves.
        "Content-Security-Policy": _POLICY if kind == _PDF else f"{_POLICY}; sandbox",
        "Cache-Control": "private, no-cache",
        "Cross-Origin-Resource-Policy": "same-origin",
    }
    return FileResponse(
        folder.root / path,
        headers=headers,
        media_type=kind or "application/octet-stream",
        filename=posixpath.basename(path),
        content_disposition_type="inline" if kind else "attachment",
    )
