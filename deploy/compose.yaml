# Two bridges, Redis and nginx. See docs/cluster.md.
name: mcp-bridge

x-bridge: &bridge
  build: ..
  command: [serve, --config, /etc/bridge.yaml]
  environment:
    BRIDGE_ADMIN_TOKEN: ${BRIDGE_ADMIN_TOKEN:?set it to the output of openssl rand -hex 32}
    BRIDGE_REDIS: redis://:${REDIS_PASSWORD:?set it to the output of openssl rand -hex 32}@redis:6379/0
    BRIDGE_PUBLIC_URL: ${BRIDGE_PUBLIC_URL:-http://localhost:7557}
  volumes:
    - ./bridge.yaml:/etc/bridge.yaml:ro
    - users:/var/lib/bridge-users
  depends_on:
    redis: {condition: service_healthy}
  stop_grace_period: 35s # drainTimeout plus 5 s
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  bridge-1: *bridge
  bridge-2: *bridge

  redis:
    image: redis:7-alpine
    # Redis holds the API keys, so it keeps a log on disk and evicts nothing.
    command:
      - redis-server
      - --requirepass
      - ${REDIS_PASSWORD:?}
      - --appendonly
      - "yes"
      - --maxmemory
      - 1gb
      - --maxmemory-policy
      - noeviction
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?}
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 2s
      start_period: 1m
    volumes:
      - redis:/data
    restart: unless-stopped

  nginx:
    image: nginx:stable-alpine
    # Plain HTTP, so loopback only. Add TLS before you publish it further.
    ports: ["127.0.0.1:7557:8080"]
    volumes:
      - ./nginx.conf:/etc/nginx/conf.d/default.conf:ro
    # nginx looks the bridges up once, so it restarts when Compose replaces one.
    depends_on:
      bridge-1: {condition: service_started, restart: true}
      bridge-2: {condition: service_started, restart: true}
    restart: unless-stopped

volumes:
  redis:
  users:
