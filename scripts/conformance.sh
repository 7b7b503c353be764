#!/usr/bin/env bash
# Runs the official MCP conformance suite and the Inspector against a throwaway wiki. Needs Node.js 22.19 or later.
set -euo pipefail
project=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
server=
stop_server() { [ -z "$server" ] || { kill "$server"; wait "$server"; }; }
trap 'stop_server; rm -rf "$work"' EXIT
cd "$work"
unset "${!MCP_@}" "${!WIKI_@}" "${!OPENVIKING_@}"
export MCP_INSPECTOR_SECRET_STORE=memory

# The other scenarios, and the expected failures, need fixture tools or capabilities that the server does not claim.
HANDSHAKE_SCENARIOS=(server-initialize ping tools-list resources-list prompts-list dns-rebinding-protection)
STATELESS_SCENARIOS=(server-stateless tools-list resources-list prompts-list dns-rebinding-protection caching
    http-header-validation sep-2164-resource-not-found server-sse-multiple-streams)
cat >expected-failures.yaml <<'END'
server:
  - server-stateless:sep-2575-server-rejects-undeclared-capability
  - server-stateless:sep-2575-missing-capability-http-400
END

node -e 'process.exit(require("fs").globSync ? 0 : 1)' || { echo "Install Node.js 22.19 or later." >&2; exit 1; }
npm install --silent --ignore-scripts --prefix . @modelcontextprotocol/conformance@0.1.16 \
    conformance-next@npm:@modelcontextprotocol/conformance@0.2.0-alpha.12 @modelcontextprotocol/inspector@2.12.0

python3 "$project/run.py" call wiki_create '{"name":"Kiln","type":"entity","description":"A kiln"}' --root wiki >/dev/null
# start_server PORT
start_server() {
    : >server.log
    python3 "$project/run.py" serve --root wiki --host 127.0.0.1 --port "$1" 2>server.log &
    server=$!
    until url=$(grep -o 'http://.*/mcp' server.log); do
        kill -0 "$server" || { cat server.log; exit 1; }
        sleep 0.2
    done
}
start_server 0

failures=0
# check NAME PATTERN COMMAND...: the command must succeed, and print something that matches.
check() {
    if "${@:3}" >output 2>&1 && found=$(grep -Eo -m1 "$2" output); then
        echo "ok    $1: ${found%%$'\n'*}"
    else
        echo "FAIL  $1"
        cat output
        failures=$((failures + 1))
    fi
}

passed='Passed: [1-9].*'
for scenario in "${HANDSHAKE_SCENARIOS[@]}"; do
    check "2025-11-25 $scenario" "$passed" node node_modules/@modelcontextprotocol/conformance/dist/index.js \
        server --url "$url" --scenario "$scenario"
done
for scenario in "${STATELESS_SCENARIOS[@]}"; do
    check "2026-07-28 $scenario" "$passed" node node_modules/conformance-next/dist/index.js \
        server --url "$url" --scenario "$scenario" --spec-version 2026-07-28 --expected-failures expected-failures.yaml
done
for era in legacy modern; do
    inspect=(node_modules/.bin/mcp-inspector --cli "$url" --protocol-era "$era" --method)
    check "Inspector $era tools/list" wiki_search "${inspect[@]}" tools/list --strict
    check "Inspector $era tools/call" entities/kiln.md "${inspect[@]}" tools/call --tool-name wiki_search --tool-arg query=kiln
    check "Inspector $era resources/read" '# Kiln' "${inspect[@]}" resources/read --uri wiki://page/entities/kiln.md
done

stop_server
issuer=${url%/mcp}
key=$(python3 -c 'import secrets; print(secrets.token_hex(24))')
MCP_PUBLIC_URL=$issuer MCP_API_KEY=$key start_server "${issuer##*:}"
callback_port=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
client_id=$(curl -sS --noproxy '*' "$issuer/register" \
    -d '{"redirect_uris":["http://127.0.0.1/callback"],"token_endpoint_auth_method":"none"}' |
    python3 -c 'import json, sys; print(json.load(sys.stdin)["client_id"])')

as_owner() { curl -sS --noproxy '*' --location -H "X-API-Key: $key" "$@"; }
field() { grep -o "name=\"$1\" value=\"[^\"]*" consent.html | cut -d'"' -f4; }
# Passes the suite's output on, and gives consent at the address that it asks a person to open.
consenting() {
    while IFS= read -r line; do
        echo "$line"
        if [[ $line == "$issuer/authorize?"* ]]; then
            as_owner "$line" >consent.html
            as_owner "$issuer/ui/consent" -d "token=$(field token)&request=$(field request)" \
                -d 'agent=conformance&access=write&decision=allow' >/dev/null
        fi
    done
}
# Its two scenarios run together, since the code grant takes its addresses from the metadata.
authorization() {
    node node_modules/conformance-next/dist/index.js authorization --url "$issuer" \
        --client-id "$client_id" --resource "$url" --port "$callback_port" 2>&1 | consenting
}
check "authorization: metadata and the code grant" 'Total: [1-9][0-9]* passed, 0 failed' authorization
echo "$failures failed"
[ "$failures" = 0 ]
