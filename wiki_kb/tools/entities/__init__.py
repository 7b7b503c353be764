"""Tools for entities."""
