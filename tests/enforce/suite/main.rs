//! End-to-end tests. Those that need the official MCP clients and servers are TypeScript, in `src`.

mod audit_log;
mod scrubbing;
mod typescript;
