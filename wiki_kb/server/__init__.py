"""The MCP server and its HTTP door."""
