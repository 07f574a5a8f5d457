# Every node reads the same settings. Put your own servers here.
drainTimeout: 30s
auth:
  keys: true
mcpServers:
  everything:
    command: npx
    args: [-y, "@modelcontextprotocol/server-everything"]
