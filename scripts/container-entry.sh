#!/bin/sh
# In the container this is `wiki-kb` and `knowledge`. It gives up root before any of the wiki's code runs,
# under `docker exec` too, so that every file belongs to the host's user.
set -eu
program="/opt/wiki-kb/bin/$(basename "$0")"
export HOME=/tmp

fail() {
    echo "Error: $*" >&2
    exit 1
}

# /tmp is lost when the container is recreated, so an embedding model goes beside the cache, out of git and backups.
keep_models() { export HF_HOME="${HF_HOME:-$WIKI_ROOT/.wiki-kb/models}"; }

if [ "$(id -u)" != 0 ]; then
    [ ! -w "$WIKI_ROOT" ] || keep_models
    exec "$program" "$@"
fi

mkdir -p "$WIKI_ROOT"
user=$(stat -c %u "$WIKI_ROOT")
group=$(stat -c %g "$WIKI_ROOT")
if [ "$user" = 0 ]; then
    # Docker creates a missing folder as root. One that has files in it is taken over only on request.
    if [ -z "${PUID:-}" ] && [ -n "$(ls -A "$WIKI_ROOT")" ]; then
        fail "The wiki's folder belongs to root. Set PUID and PGID to the user who should own it (id -u, id -g)."
    fi
    user=1000
    group=${PUID:-1000}
fi
user=${PUID:-$user}
group=${PGID:-$group}
case "$user$group" in
    *[!0-9]*) fail "PUID and PGID must be numbers. On the host, id -u and id -g print yours." ;;
esac

# A share may grant access through a group that `group_add` gave the container. Only root's own group goes.
groups=$(id -G | tr ' ' '\n' | grep -vx 0 | paste -sd, -)
as_user="setpriv --reuid=$user --regid=$group --groups=$group${groups:+,$groups} --no-new-privs"
# Some network shares refuse chown, and are writable all the same.
if [ -n "${PUID:-}" ] || [ -z "$(ls -A "$WIKI_ROOT")" ]; then
    find "$WIKI_ROOT" -xdev -uid 0 -execdir chown -h "$user:$group" {} + || true
fi
if [ -d "$WIKI_BACKUP_DIR" ] && [ -z "$(ls -A "$WIKI_BACKUP_DIR")" ]; then
    find "$WIKI_BACKUP_DIR" -maxdepth 0 -uid 0 -exec chown "$user:$group" {} + || true
fi
if $as_user test -w "$WIKI_ROOT"; then
    keep_models
else
    echo "Warning: user $user cannot write in the wiki's folder, so it is read-only. Check PUID and PGID." >&2
fi
exec $as_user "$program" "$@"
