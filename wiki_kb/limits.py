"""Every stated limit. docs/guarantees.md lists them for users."""

MIB = 1024 * 1024

REQUEST_BYTES = 16 * MIB
UPLOAD_BYTES = 4_096 * MIB
PAGE_BYTES = 16 * MIB
REGISTRY_BYTES = 256 * MIB
# File systems allow 255; the rest is room for a counter and the extension.
FILE_NAME_BYTES = 200

NAME_CHARS = 200
PATH_CHARS = 4_096
QUERY_CHARS = 4_000
EVENT_CHARS = 10_000
SOURCE_CHARS = 2_000
DESCRIPTION_CHARS = 500_000
CONTENT_CHARS = 1_000_000
REPLY_CHARS = 40_000
# Codex cuts the middle out of a reply of over 40,000 bytes.
LEAN_REPLY_BYTES = 36_000

LIST_ITEMS = 1_000
NESTING = 64
YAML_ALIAS_CHARS = 1_000_000
UNDO_COUNT = 1_000
LINK_DEPTH = 5

GIT_WAIT_SECONDS = 10.0
