"""Bringing in chats, documents and other programs' memories. `importer.py` is the way in."""
