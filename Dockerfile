ARG GO_IMAGE=golang:1.26-bookworm
ARG PYTHON_IMAGE=python:3.13-slim-bookworm
# Any Debian image with Node and npm.
ARG NODE_IMAGE=node:24-bookworm-slim

FROM ${GO_IMAGE} AS build
WORKDIR /src
ENV CGO_ENABLED=0 GOTOOLCHAIN=auto
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN go build -trimpath -ldflags "-s -w" -o /out/bridge ./cmd/bridge
RUN sh release/image-licenses.sh /out/licenses

FROM ${PYTHON_IMAGE} AS uv
RUN python3 -m pip install --no-cache-dir --only-binary :all: --target /out uv

FROM ${NODE_IMAGE}
# Python is for uvx, git for servers that use or come from a repository, curl for the health check.
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates curl git python3 \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 10001 --user-group --create-home bridge \
 && install -d -o bridge -g bridge -m 700 /var/lib/bridge-users
COPY --from=uv /out/bin/uv /out/bin/uvx /usr/local/bin/
COPY --from=build /out/bridge /usr/local/bin/bridge
COPY LICENSE NOTICE /usr/share/doc/mcp-bridge/
COPY api/web/third_party/*.txt /usr/share/doc/mcp-bridge/licenses/web/
COPY --from=build /out/licenses /usr/share/doc/mcp-bridge/licenses/go

USER 10001:10001
# The state folder, with the keys and the users' folders, lies under HOME.
WORKDIR /home/bridge
VOLUME /home/bridge
# Off loopback, the bridge does not start without a token or --no-auth.
ENV HOME=/home/bridge BRIDGE_HOST=0.0.0.0
EXPOSE 7557

# The second try is for a bridge that serves TLS, whose certificate does not name 127.0.0.1.
HEALTHCHECK --interval=15s --timeout=5s --start-period=2m \
  CMD url="127.0.0.1:${BRIDGE_PORT:-7557}/health"; \
      curl -fsS --noproxy '*' "http://$url" || curl -fsSk --noproxy '*' "https://$url" || exit 1

ENTRYPOINT ["bridge"]
CMD ["serve"]
