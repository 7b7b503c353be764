"""Imports run in this process, as the person at the command line."""

import json

from support import put

from wiki_kb.core.call import Caller
from wiki_kb.exchange.imports.importer import read_import, save_import
from wiki_kb.formats.page import Page
from wiki_kb.formats.turns import turns_of

PERSON = Caller("cli", is_person=True)


def import_paths(wiki, kind, *paths, since="", **options):
    reading = read_import(kind, paths, wiki.root, since, *filter(None, [options.get("progress")]))
    return save_import(wiki.wiki._store, PERSON, reading, **options).value


def import_content(wiki, kind, content, name="conversations.json", **options):
    data = content if isinstance(content, str | bytes) else json.dumps(content)
    return import_paths(wiki, kind, put(wiki.root.parent / "downloads", name, data), **options)


def counts(report):
    """Those that are not zero."""
    return {name: value for name, value in report.items() if type(value) is int and value}


def source(wiki, path):
    return Page((wiki.root / path).read_text(encoding="utf-8"), path)


def turns(wiki, report, number=0):
    page = source(wiki, report["paths"][number])
    return [page.text[turn.start : turn.end].strip() for turn in turns_of(page)]
