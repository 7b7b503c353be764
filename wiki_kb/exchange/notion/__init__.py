"""A one-way copy of the wiki in Notion."""
