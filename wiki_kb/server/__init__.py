"""The MCP server, for any transport."""
