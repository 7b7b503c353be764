"""Writing a new entry."""

from wiki_kb.core.edit import Edit
from wiki_kb.errors import InvalidInputError
from wiki_kb.formats.entry import fields_of, new_entry, unescaped
from wiki_kb.formats.entry_paths import category_name, entry_stem, nesting_folder
from wiki_kb.operations.entry_layout import Layout
from wiki_kb.storage.message import Action


def write_entry(edit: Edit, category: str, content: str) -> str:
    """Returns its path."""
    category = category_name(category)
    page = new_entry(unescaped(content.removeprefix("\ufeff")), edit.today)
    if not (fields := fields_of(page)):
        raise InvalidInputError(
            "Nothing was written: the content has no field. Put a line such as `## source` above each value, "
            "outside any code fence, and send it again."
        )
    if page.blocks.open_fence:
        edit.warn("A code fence is never closed, so `##` lines after it start fields.")
    layout = Layout(edit)
    entry = layout.add(page, nesting_folder(category, fields), entry_stem(fields))
    layout.save()
    edit.change.record(Action.CREATE_ENTRY, page=entry.path)
    return entry.path
