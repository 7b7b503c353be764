"""The HTTP door: it guards the port, and serves the MCP server and the web page on it."""
