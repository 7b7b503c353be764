"""Finding the right page."""
