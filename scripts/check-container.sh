#!/usr/bin/env bash
# Builds the image with buildah and runs it as a NAS would. Needs root, buildah, docker-compose, git and curl.
# Arguments go to the build, such as: --pull-never --build-arg BASE=localhost/debian
set -euo pipefail
# This isolation shares the host's process ids, so the server can be watched and signalled from here.
export BUILDAH_ISOLATION=chroot
project=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
chmod 755 "$work"
image=localhost/wiki-kb-check-$$
container= server=
clean_up() {
    [ -z "$server" ] || { kill "$server"; wait; }
    [ -z "$container" ] || { buildah rm "$container" && buildah rmi "$image"; } >/dev/null
    rm -rf "$work"
}
trap clean_up EXIT
cd "$work"

# expect WHAT ACTUAL PATTERN
expect() {
    [[ $2 =~ $3 ]] || { echo "FAIL  $1: $2"; exit 1; }
    echo "ok    $1"
}
inside() { buildah run --network host -v "$work/data:/data" -v "$work/backups:/backups" "$@"; }
call() {
    curl -sS --noproxy '*' "http://127.0.0.1:$port/mcp" \
        -d '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"'"$1"'","arguments":'"$2"'}}'
}
owners() { find "$@" -printf '%U:%G\n' | sort -u | xargs; }

cp "$project/docker-compose.yml" .
# Compose 1, which many a NAS still has, prints sizes, ports and volumes in their short forms.
expect "compose, without .env" "$(docker-compose config)" \
    'host.docker.internal.*mem_limit: ("536870912"|512m).*(published: "8764"|:8764:8764/tcp)'
cp "$project/.env.example" .env
printf 'MCP_PORT=9000\nMCP_API_KEY=abc\nWIKI_ROOT=/volume1/notes\n' >>.env
expect "compose, with .env" "$(docker-compose config)" \
    'MCP_API_KEY: abc.*(published: "9000"|:9000:8764/tcp).*(source: /volume1/notes|/volume1/notes:/data)'

buildah build --format docker -t "$image" "$@" "$project" >build.log 2>&1 || { cat build.log; exit 1; }
container=$(buildah from --pull-never "$image")
mkdir data backups
port=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
probe=(-e "MCP_PORT=$port" "$container" -- python3 -I -c)
probe+=("$(buildah inspect --type image --format '{{index .Docker.Config.Healthcheck.Test 4}}' "$image")")
expect "the health check fails while nothing listens" "$(inside "${probe[@]}" 2>/dev/null || echo failed)" '^failed$'

nas_user=(-e PUID=1026 -e PGID=100)
inside "${nas_user[@]}" -e MCP_HOST=127.0.0.1 -e "MCP_PORT=$port" "$container" -- \
    sh -c 'echo $$ >/tmp/pid; exec wiki-kb serve' 2>server.log &
runner=$!
until grep -q Serving server.log; do
    kill -0 "$runner" || { cat server.log; exit 1; }
    sleep 0.2
done
server=$(inside "$container" -- cat /tmp/pid)

expect "a write" "$(call wiki_create '{"name":"青鸟","type":"entity","description":"A bird"}')" '"commit"'
expect "the health check passes" "$(inside "${probe[@]}" && echo passed)" '^passed$'
expect "wiki_health" "$(call wiki_health '{}')" '"status":"healthy"'
expect "the server is not root" "$(grep Uid "/proc/$server/status" | xargs)" '^Uid: 1026 1026 1026 1026$'
setpriv --reuid=1026 --regid=100 --clear-groups sh -c 'echo "Edited on the host" >>data/entities/青鸟.md'
expect "the host's user can edit" "$(call wiki_get '{"page_id":"青鸟"}')" 'Edited on the host'
expect "a backup while serving" "$(inside "$container" -- wiki-kb backup 2>&1)" '/backups/wiki_.*tar.gz'
expect "every file is that user's" "$(owners data backups)" '^1026:100$'
peak=$(awk '/VmHWM/ {print int($2 / 1024)}' "/proc/$server/status")
expect "peak memory of $peak MiB is within 512" "$((peak < 512))" 1
kill -TERM "$server"
server=
wait "$runner" && status=0 || status=$?
expect "a clean stop on SIGTERM" "$status $(grep -c Traceback server.log)" '^0 0$'

chown -R 0:0 data
expect "root's wiki is not taken over unasked" "$(inside "$container" -- wiki-kb log 2>&1 || owners data)" 'Set PUID.*0:0$'
expect "PUID takes it over" "$(inside "${nas_user[@]}" "$container" -- wiki-kb log && owners data)" '青鸟.*1026:100$'
chmod -R a+rwX data
expect "no dubious ownership for another user" "$(inside --user 2000:2000 "$container" -- \
    wiki-kb call wiki_create '{"name":"Kiln","type":"entity","description":"A kiln"}')" '"commit"'
rm -rf data && mkdir data
inside "$container" -- sh -c 'wiki-kb restore /backups/*.tar.gz' >/dev/null 2>&1 && restored=yes || restored=no
expect "another user cannot read a backup" "$restored" '^no$'
rm -rf data && mkdir data
inside "${nas_user[@]}" "$container" -- sh -c 'wiki-kb restore /backups/*.tar.gz' >/dev/null
expect "a restore into a new folder" "$(inside "$container" -- wiki-kb log && owners data)" '青鸟.*1026:100$'
echo "The image's files take $(inside "$container" -- du -sxm --exclude=/proc / | cut -f1) MiB."
