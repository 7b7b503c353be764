"""Writing a new entry."""

from wiki_kb.core.edit import Edit
from wiki_kb.errors import InvalidInputError
from wiki_kb.formats.entry import fields_of, new_entry, unescaped
from wiki_kb.formats.entry_paths import category_name, entry_stem, nesting_folder
from wiki_kb.formats.markdown import trim
from wiki_kb.operations.entry_layout import Layout
from wiki_kb.storage.message import Action

# The field of an entry that was sent as plain text.
_PLAIN_FIELD = "note"


def write_entry(edit: Edit, category: str, content: str) -> str:
    """Returns its path."""
    category = category_name(category)
    content = content.removeprefix("\ufeff")
    page = new_entry(unescaped(content), edit.today)
    if not fields_of(page) and not content.lstrip().startswith("##"):
        page = new_entry(f"## {_PLAIN_FIELD}\n{trim(content)}", edit.today)
    if not (fields := fields_of(page)):
        raise InvalidInputError(
            "Nothing was written: the content has no field with a value. Send a plain sentence, or put each value "
            "below a line such as `## source`."
        )
    if page.blocks.open_fence:
        edit.warn("A code fence is never closed, so `##` lines after it start fields.")
    layout = Layout(edit)
    entry = layout.add(page, nesting_folder(category, fields), entry_stem(fields))
    layout.save()
    edit.change.record(Action.CREATE_ENTRY, page=entry.path)
    return entry.path
