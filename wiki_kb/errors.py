"""The errors that callers see. Each has a stable code, a message, and the steps to take next."""

from wiki_kb.next_steps import NextStep, Wording


class WikiError(Exception):
    """The base of every expected failure. As a string, it is worded for a caller who has every tool."""

    code = "error"

    def __init__(self, message: str = "", *steps: NextStep, quoted: str = "") -> None:
        """The message names no tool. `quoted` is text from the store, which is shown last."""
        self.message = message
        self.steps = steps
        self.quoted = quoted
        super().__init__(self.worded(Wording()))

    def worded(self, wording: Wording) -> str:
        text = wording.phrase(self.message, *self.steps)
        return f"{text}\n\n{self.quoted}" if self.quoted else text


class InvalidInputError(WikiError):
    """An argument or a setting is wrong."""

    code = "invalid_input"


class NotFoundError(WikiError):
    """No page, section, entity, commit or tool has that name."""

    code = "not_found"


class AmbiguousError(WikiError):
    """The name fits more than one thing."""

    code = "ambiguous"


class ConflictError(WikiError):
    """The write would overwrite or duplicate something that the caller has not seen."""

    code = "conflict"


class ReadOnlyError(WikiError):
    """This caller may not write there."""

    code = "read_only"


class DamagedFileError(WikiError):
    """A file cannot be read, or cannot be edited without harm, until a person mends it."""

    code = "damaged_file"


class GitBusyError(WikiError):
    """A person's git command, merge or rebase is under way."""

    code = "git_busy"


class StorageError(WikiError):
    """The disk or git failed."""

    code = "storage"


class UnavailableError(StorageError):
    """The wiki is not where it should be, as when a share is not mounted."""

    code = "unavailable"
