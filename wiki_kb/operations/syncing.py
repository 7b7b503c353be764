"""Syncing with the remote: commit the hand edits, fetch, merge, and push."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from filelock import FileLock

from wiki_kb.core.call import Caller
from wiki_kb.core.running import run_write
from wiki_kb.core.store import Store
from wiki_kb.errors import ConflictError, DamagedFileError, StorageError, UnavailableError, WikiError
from wiki_kb.operations.settling import drop_settled_records, has_settled_record, settle_marked_registry
from wiki_kb.storage.forgotten import forgotten_commits, forgotten_in
from wiki_kb.storage.syncing.hand_edits import HandEdits
from wiki_kb.storage.syncing.merging import Merged, Repository, build_merge
from wiki_kb.storage.syncing.outgoing import check_outgoing
from wiki_kb.storage.syncing.remote import Network, Upstream, find_upstream
from wiki_kb.storage.syncing.status import count_commits, record_sync

# How often to start over, when another machine has pushed or a person has saved in the meantime.
_ATTEMPTS = 5
_SYNC = Caller("sync", is_person=True)


@dataclass
class Synced:
    remote: str = ""
    # The files whose hand edits were committed.
    committed: list[str] = field(default_factory=list)
    # In commits.
    pulled: int = 0
    pushed: int = 0
    # The pages that hold both of two texts, and the copies that hold our version of a file.
    conflicts: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


class ForgottenError(ConflictError):
    """One side has history that the other has had `forget` remove."""


class Sync:
    """Each step is whole by itself, so a sync that fails or is killed is simply run again."""

    def __init__(self, store: Store, network: Network, allowed: Collection[str] = ()) -> None:
        """`allowed` are the paths to push even if they are ignored or seem to hold a secret."""
        self._store = store
        self._network = network
        self._allowed = allowed
        self.result = Synced()
        # The commit that the remote was last seen to have, or was given.
        self.head: str | None = None

    def run(self) -> Synced:
        store = self._store
        store.presence.require()
        try:
            with FileLock(store.git.git_dir / "wiki-kb-sync"):
                try:
                    self._exchange(find_upstream(store.git))
                except (WikiError, OSError) as error:
                    record_sync(store.folder.state, str(error))
                    raise
                record_sync(store.folder.state)
        except OSError as error:
            raise StorageError(f"Cannot sync: {error}.") from error
        return self.result

    def _exchange(self, upstream: Upstream) -> None:
        git = self._store.git
        self.result.remote = str(upstream)
        self._commit_hand_edits()
        theirs = self._fetch(upstream)
        for attempts_left in reversed(range(_ATTEMPTS)):
            if theirs:
                self._merge(upstream, theirs)
            if (head := git.head()) is None or head == theirs:
                self.head = head
                return
            check_outgoing(git, self._store.objects, head, theirs, self._allowed)
            try:
                self._network.push(upstream, head)
            except UnavailableError:
                refused, theirs = theirs, self._fetch(upstream)
                if theirs == refused or not attempts_left:
                    raise
            else:
                self.head, self.result.pushed = head, count_commits(git, head, theirs)
                self._network.remember(upstream, head)
                return

    def _commit_hand_edits(self) -> bool:
        """Says whether there were any. A damaged registry would stop the other machines' writes, so it stays here."""
        store = self._store
        if store.registry_file.current().problem:
            run_write(store, _SYNC, settle_marked_registry)
        if problem := store.registry_file.current().problem:
            raise DamagedFileError(f"Nothing was synced: {problem}")
        edits = HandEdits(store.git, store.objects, store.committer)
        if store.advance(edits.build, self.result.warnings.append):
            self.result.committed += edits.paths
        for path in edits.paths:
            with suppress(WikiError):  # A record that stays does no harm, and the page's next write drops it.
                if has_settled_record(store.folder, path):
                    run_write(store, _SYNC, partial(drop_settled_records, path=path))
        return bool(edits.paths)

    def _fetch(self, upstream: Upstream) -> str | None:
        git = self._store.git
        # Fetching alone would put what was forgotten back on this disk.
        if (head := git.head()) and (old := forgotten_commits(git, head)) and self._network.has_any(upstream, old):
            raise _still_has_it(upstream)
        return self._network.fetch(upstream)

    def _merge(self, upstream: Upstream, theirs: str) -> None:
        store, git = self._store, self._store.git
        repository = Repository(git, store.history, store.objects, store.registry_file)
        built: dict[str | None, Merged] = {}

        def build(head: str | None) -> str:
            """Under the store's lock, which `forget` takes too."""
            if head not in built:
                if old := forgotten_in(git, *filter(None, (head, theirs))):
                    is_theirs = any(git.is_ancestor(commit, theirs) for commit in old)
                    raise _still_has_it(upstream) if is_theirs else _we_still_have_it(upstream)
                self._network.remember(upstream, theirs)
                built[head] = build_merge(repository, head, theirs, str(upstream), store.committer.planner.person())
            return built[head].commit

        if git.head() == theirs:
            self._network.remember(upstream, theirs)
            return
        for attempts_left in reversed(range(_ATTEMPTS)):
            try:
                commit = store.advance(build, self.result.warnings.append)
                break
            except ForgottenError:
                self._network.drop_fetched()
                raise
            except ConflictError:
                if not (attempts_left and self._commit_hand_edits()):
                    raise
        for head, merged in built.items():
            if merged.commit == commit:
                self.result.pulled += count_commits(git, theirs, head)
                self.result.conflicts += merged.conflicts


def _still_has_it(upstream: Upstream) -> ForgottenError:
    return ForgottenError(
        f"Nothing was synced: {upstream} still has history that `wiki-kb forget` removed, and a merge would bring it "
        "back. Replace the remote's history with the `git push --force-with-lease` that forget printed. If another "
        "machine has pushed since, run the same forget there and push from there."
    )


def _we_still_have_it(upstream: Upstream) -> ForgottenError:
    return ForgottenError(
        f"Nothing was synced: this clone still has history that `wiki-kb forget` removed from {upstream}, and a push "
        "would bring it back. Run the same `wiki-kb forget` here, then sync."
    )
