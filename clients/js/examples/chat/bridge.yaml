auth:
  userTokens: true
  adminToken: ${BRIDGE_ADMIN_TOKEN}

policy:
  - {name: confirm, when: annotations.destructiveHint && tool.startsWith("memory__delete"), effect: ask}

mcpServers:
  files:
    command: npx
    args: [-y, "@modelcontextprotocol/server-filesystem", "${userDir}"]
  memory:
    command: npx
    args: [-y, "@modelcontextprotocol/server-memory"]
    env: {MEMORY_FILE_PATH: "${serverDir}/graph.jsonl"}
  notion:
    command: npx
    args: [-y, "@notionhq/notion-mcp-server"]
    allow: [API-get-self]
    env: {NOTION_TOKEN: "${secret:token}"}
    secrets:
      token: {title: Notion token, description: "Make one at https://www.notion.so/profile/integrations."}
  budget:
    command: npx
    args: [-y, "@modelcontextprotocol/server-budget-allocator", --stdio]
  jobs:
    command: npx
    args: [-y, "@modelcontextprotocol/server-everything"]
    allow: [trigger-long-running-operation]
