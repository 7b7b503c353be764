"""Tools for the index tree and its facets."""
