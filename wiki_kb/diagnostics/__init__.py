"""Diagnostics: the engine, and the rules by family. Importing a family declares its rules."""

from importlib import import_module

for _family in ("entity", "tree", "facet", "link", "page", "evidence", "entry", "secret", "source", "conflict"):
    import_module(f"{__name__}.{_family}_rules")
