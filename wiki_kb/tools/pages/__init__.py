"""Tools for pages."""
