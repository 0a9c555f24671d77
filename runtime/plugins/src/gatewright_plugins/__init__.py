"""Plugins that make MCP gateways ask `gatewright serve`. They hold no policy."""
