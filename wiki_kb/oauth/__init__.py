"""An OAuth authorization server for one owner, on the MCP SDK's handlers. It loads only if MCP_PUBLIC_URL is set."""
