"""Tools for the sources in raw/."""
