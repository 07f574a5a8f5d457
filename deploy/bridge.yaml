# Every node reads the same settings. Put your own servers here.
drainTimeout: 30s
usersDir: /var/lib/bridge-users # a volume that all nodes share
auth:
  keys: true
mcpServers:
  everything:
    command: npx
    args: [-y, "@modelcontextprotocol/server-everything"]
