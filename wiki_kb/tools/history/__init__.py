"""Tools for history."""
