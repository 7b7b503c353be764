"""The disposable SQLite cache, and the names and links that it answers for."""
