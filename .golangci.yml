version: "2"

run:
  build-tags: [components, kafka, pasted]

linters:
  default: standard
  enable: [depguard, errorlint, lll, misspell, revive, unconvert, unparam]
  exclusions:
    paths:
      # The baselines stay as they are, so that results compare over time.
      - ^bench/cmd/(relay|fastecho)/
      - node_modules/
    rules:
      # A swag annotation cannot be wrapped. lll itself passes over go:generate.
      - {linters: [lll], source: '^//\s+@'}
  settings:
    lll:
      line-length: 140
      tab-width: 4
    depguard:
      # Imports run one way: cmd -> api -> bridge/app -> the features -> bridge -> its parts.
      rules:
        gateway:
          files: ["${base-path}/bridge/**"]
          deny:
            - {pkg: mcpbridge/api, desc: the gateway knows nothing of HTTP routes}
        gateway-parts:
          files:
            - ${base-path}/bridge/access/auth/**
            - ${base-path}/bridge/access/jwtauth/**
            - ${base-path}/bridge/access/keys/**
            - ${base-path}/bridge/access/pins/**
            - ${base-path}/bridge/access/rules/**
            - ${base-path}/bridge/access/scan/**
            - ${base-path}/bridge/access/seal/**
            - ${base-path}/bridge/config/**
            - ${base-path}/bridge/connect/**
            - ${base-path}/bridge/observe/**
            - ${base-path}/bridge/servers/**
            - ${base-path}/bridge/storage/**
            - ${base-path}/bridge/tools/catalog/**
            - ${base-path}/bridge/tools/schema/**
            - ${base-path}/bridge/wire/**
            - "!$test"
          deny:
            - {pkg: mcpbridge/bridge$, desc: the gateway imports its parts and not the reverse}
        features:
          files: ["${base-path}/bridge/**", "!${base-path}/bridge/app/**", "!$test"]
          deny:
            - {pkg: mcpbridge/bridge/app, desc: app imports the features and not the reverse}
        sse:
          files: ["${base-path}/sse/**", "!$test"]
          allow: [$gostd, github.com/r3labs/sse, mcpbridge/bridge/share, mcpbridge/sse]
        product:
          files: ["${base-path}/api/**", "${base-path}/bridge/**", "${base-path}/cmd/**", "${base-path}/sse/**"]
          deny:
            - {pkg: mcpbridge/bench, desc: the product does not depend on its benchmarks}
            - {pkg: mcpbridge/e2e, desc: the product does not depend on its end-to-end tests}
        echo:
          files: ["!${base-path}/api/**"]
          deny:
            - {pkg: github.com/labstack/echo, desc: Echo stays under api}
        r3labs:
          files: ["!${base-path}/sse/**"]
          deny:
            - {pkg: github.com/r3labs/sse, desc: r3labs stays in sse}
        viper:
          files: ["!${base-path}/bridge/config/**"]
          deny:
            - {pkg: github.com/spf13/viper, desc: viper stays in bridge/config}
        redis:
          files: ["!$test", "!${base-path}/bridge/storage/redis/**", "!${base-path}/e2e/**"]
          deny:
            - {pkg: github.com/redis/go-redis, desc: Redis stays behind the stores' interfaces}
        go-sdk:
          files: ["!$test", "!${base-path}/bridge/tools/demo/**", "!${base-path}/e2e/**", "!${base-path}/bench/**"]
          deny:
            - {pkg: github.com/modelcontextprotocol/go-sdk/mcp, desc: the SDK changes the messages that it relays}

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [mcpbridge]
  exclusions:
    paths:
      - ^bench/cmd/(relay|fastecho)/
      - node_modules/

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
