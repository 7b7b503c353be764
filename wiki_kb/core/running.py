"""Running work against the store: as a read, as one commit, or as a plan that commits nothing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from wiki_kb.core.call import Call, Caller, VanishedError
from wiki_kb.core.edit import Edit, Plan
from wiki_kb.core.store import Store
from wiki_kb.diagnostics.stored import Delta
from wiki_kb.index.cache import Database
from wiki_kb.next_steps import NextStep
from wiki_kb.storage.change import Change

T = TypeVar("T")
Value = TypeVar("Value", covariant=True)


@dataclass(frozen=True)
class Outcome(Generic[Value]):
    value: Value
    warnings: Sequence[str] = ()
    # None for a read, and for a write that changed nothing.
    commit: str | None = None
    diagnostics: Delta | None = None
    change: Change | None = None


def run_read(store: Store, caller: Caller, work: Callable[[Call], T]) -> Outcome[T]:
    def run(db: Database) -> Outcome[T]:
        call = Call(store, db, caller)
        try:
            value = work(call)
        except VanishedError:
            call.catch_up(force=True)
            value = work(call)
        return Outcome(value, call.warnings)

    return store.read_as_it_is(run)


def run_write(store: Store, caller: Caller, work: Callable[[Edit], T]) -> Outcome[T]:
    """Make one commit of whatever `work` changes. Every door writes through here."""

    def run(db: Database, change: Change) -> tuple[T, Edit]:
        edit = Edit(store, db, caller, change)
        edit.readiness.for_file_names()  # Whatever it reads, its diagnostics need the hand edits before it.
        return edit.apply(work), edit

    late_warnings: list[str] = []
    written = store.write(caller.name, run, late_warnings.append)
    value, edit = written.outcome
    if written.diagnostics and not written.diagnostics.is_complete:
        edit.warn(
            "The wiki has not been checked in full yet. These diagnostics are only of the files that this write "
            "changed, and the totals are not complete.",
            NextStep("wiki_diagnostics", lead="Wait for all of them with"),
        )
    return Outcome(value, edit.warnings + late_warnings, written.commit, written.diagnostics, edit.change)


def run_plan(store: Store, caller: Caller, work: Callable[[Edit], T]) -> Outcome[Plan[T]]:
    return run_write(store, caller, lambda edit: edit.plan(work))
