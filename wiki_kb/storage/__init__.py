"""The folder and its git repository: files, lock, journal, commits, history and undo."""
