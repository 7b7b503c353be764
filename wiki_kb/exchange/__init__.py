"""Moving a store in and out: backups, importers and Notion."""
