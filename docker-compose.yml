services:
  wiki-kb:
    build:
      context: .
      args:
        - WIKI_EXTRAS
    image: wiki-kb:local
    restart: unless-stopped
    init: true
    mem_limit: 512m
    stop_grace_period: 30s
    ports:
      - "${MCP_HOST:-0.0.0.0}:${MCP_PORT:-8764}:8764"
    volumes:
      - "${WIKI_ROOT:-./wiki}:/data"
      - "${WIKI_BACKUP_DIR:-./wiki-backups}:/backups"
    extra_hosts:
      - "host.docker.internal:host-gateway"
    logging:
      driver: json-file
      options:
        max-size: 10m
        max-file: "3"
    # Each comes from .env or the shell, if it is set. An optional env_file needs a newer Compose than many a NAS has.
    environment:
      - PUID
      - PGID
      - TZ
      - WIKI_EXCLUDE
      - WIKI_REQUIRE_EXISTING
      - WIKI_SYNC
      - WIKI_SYNC_SECONDS
      - WIKI_FILE_NAMES
      - WIKI_PEOPLE_WRITABLE
      - WIKI_LANGUAGES
      - WIKI_DISABLED_RULES
      - WIKI_EMBEDDING_MODEL
      - WIKI_LOG_FILE
      - WIKI_LOG_LEVEL
      - MCP_API_KEY
      - MCP_API_KEYS
      - MCP_ALLOWED_HOSTS
      - MCP_PUBLIC_URL
      - MCP_PUBLISHED_AT=${MCP_HOST:-0.0.0.0}:${MCP_PORT:-8764}
      - OPENVIKING_ENDPOINT
      - OPENVIKING_HOST
      - OPENVIKING_PORT
      - OPENVIKING_API_KEY
      - OPENVIKING_ACCOUNT
      - OPENVIKING_USER
      - WIKI_PROVIDERS_FILE
      - WIKI_AGENT_STEPS
      - WIKI_AGENT_SECONDS
      - WIKI_AGENT_CONCURRENCY
      - MAX_BACKUPS
      - NOTION_API_KEY
      - NOTION_DB_ENTITY
      - NOTION_DB_CONCEPT
