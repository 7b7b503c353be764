"""The state of syncing, as a check of the store's health."""

from wiki_kb.core.store import Store
from wiki_kb.errors import WikiError
from wiki_kb.storage.syncing.remote import find_upstream, remote_names
from wiki_kb.storage.syncing.status import SyncStatus, sync_status


def sync_check(store: Store) -> tuple[tuple[str, str], SyncStatus | None] | None:
    """A status and a message, with the figures if there are any. None for a store that has nothing to sync with."""
    try:
        if not (store.settings.sync or remote_names(store.git)):
            return None
        status = sync_status(store.git, store.folder.state, find_upstream(store.git))
    except WikiError as error:
        return ("warning" if store.settings.sync else "ok", str(error)), None
    message = "{ahead} ahead of {remote} and {behind} behind".format_map(status)
    message += f". Last sync: {status['last_sync'] or 'never'}"
    if status["last_error"]:
        return ("warning", f"{message}. Last error: {status['last_error']}"), status
    return ("ok", message), status
