"""Removing a text or a file from the folder and from all of its history."""
