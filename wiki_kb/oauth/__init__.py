"""An OAuth authorization server for one owner, on the MCP SDK's handlers. MCP_PUBLIC_URL turns it on."""
