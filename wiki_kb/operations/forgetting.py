"""Forgetting a text or a file for good. It rewrites history, so it is for people: no tool leads here."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from wiki_kb.core.store import Store
from wiki_kb.errors import InvalidInputError, StorageError
from wiki_kb.search.purging import purge
from wiki_kb.storage import disk
from wiki_kb.storage.forgetting import leftovers
from wiki_kb.storage.forgetting.choosing import file_target, text_target
from wiki_kb.storage.forgetting.rewriting import rewrite_objects
from wiki_kb.storage.forgetting.survey import Repository, Survey
from wiki_kb.storage.forgetting.switching import switch
from wiki_kb.storage.forgetting.target import Target
from wiki_kb.storage.forgotten import forgotten_commits


@dataclass(frozen=True)
class Found:
    """Nothing in it quotes the text."""

    files: list[str]
    # How many commits get a new id.
    commits: int
    # Even with no file and no such commit, the index, a tag or a commit that nothing leads to may hold it.
    anywhere: bool


@dataclass(frozen=True)
class Forgotten:
    found: Found
    still_held: list[str]
    # What to look for in a backup: the text or the file, and the git objects of any history that has been forgotten.
    target: Target
    old_objects: set[str]


def forget(store: Store, text: str, path: str, confirm: Callable[[Found], None] | None = None) -> Forgotten:
    """`confirm` is shown what would change, and raises to stop. Writers do not wait for its answer."""
    if bool(text) == bool(path):
        raise InvalidInputError("Give either a text to forget, or --path.")
    if confirm:
        with store.locked():
            found = _found(_survey(store, text, path))
        if found.anywhere:
            confirm(found)
    with store.locked(), _git_locked(store):
        survey = _survey(store, text, path)
        found, still_held, new = _found(survey), list(leftovers.in_folder(survey)), rewrite_objects(survey)
        with _unfinished():
            if found.anywhere:
                switch(survey, new, store.objects)
                still_held += leftovers.in_git(survey, new)
            # Even if nothing else holds it, since these remember text that was never committed.
            store.index.cache.discard()
            store.sources.cache.discard()
            _erase_job_records(store, survey.target)
    still_held += purge(store.search.backends, store.folder.state, store.read)
    still_held += leftovers.in_remotes(survey, new)
    if store.settings.notion_api_key.get_secret_value():
        still_held.append("Notion holds it if it was copied there. Run `wiki-kb notion-sync --delete`.")
    earlier = forgotten_commits(store.git, "HEAD") if store.git.head() else set()
    shown = list(map(survey.target.name, still_held))
    return Forgotten(found, shown, survey.target, survey.objects | survey.earliest | earlier)


def _survey(store: Store, text: str, path: str) -> Survey:
    repository = Repository(store.git)
    if text:
        return Survey(repository, text_target(text, repository, store.folder))
    return Survey(repository, file_target(path, repository, store.history, store.objects))


def _found(survey: Survey) -> Found:
    files = list(map(survey.target.name, survey.files))
    return Found(files, len(survey.commits), bool(files or survey.objects or survey.versions))


@contextmanager
def _git_locked(store: Store) -> Iterator[None]:
    store.committer.locks.acquire()
    try:
        yield
    finally:
        store.committer.locks.release()


@contextmanager
def _unfinished() -> Iterator[None]:
    try:
        yield
    except (OSError, StorageError) as error:
        reason = error.strerror if isinstance(error, OSError) else error.message.rstrip(".")
        raise StorageError(f"It is only partly forgotten: {reason}. Nothing else is lost. Run this again.") from error


def _erase_job_records(store: Store, target: Target) -> None:
    for record in store.folder.state.glob("jobs/job-*"):
        if target.content(data := record.read_bytes()) != data:
            disk.remove(record)
