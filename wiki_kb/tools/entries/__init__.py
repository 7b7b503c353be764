"""Tools for entries."""
