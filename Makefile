GOLANGCI_VERSION := v2.15.0
WASMTIME_VERSION := 48.0.8
UV_VERSION := 0.14.0
FIXTURE_VERSIONS := v1.8.0 v1.6.1
PYTHON ?= python3

TOOLS    := $(CURDIR)/.tools
NPM_BIN  := $(CURDIR)/e2e/tools/node_modules/.bin
NPM      := e2e/tools/node_modules/.installed
JS       := clients/js/node_modules/.installed
VENV     := .tools/venv/.installed
GOLANGCI := .tools/golangci-lint-$(GOLANGCI_VERSION)/golangci-lint
OUTSIDE  := .tools/outside/.installed
UV       := .tools/uv/.installed-$(UV_VERSION)
FIXTURES := $(FIXTURE_VERSIONS:%=.tools/fixture-%/everything-server)

# Everything without the race detector is compiled as a release is, so that each package is compiled once for all of it.
PLAIN := CGO_ENABLED=0 GOFLAGS="$$(go env GOFLAGS) -trimpath"
# The pointer checks that come with -race would double the time in SQLite, which is translated C. Races in it are still found.
# With -trimpath, a clone in another folder can use the build cache.
RACE := -race -trimpath -gcflags=modernc.org/...=-d=checkptr=0
# Tests spend much of their time waiting, so two packages run on each core.
PACKAGES_AT_ONCE = -p $$((2 * $$(getconf _NPROCESSORS_ONLN)))

.PHONY: build quick test precompile test-kafka test-pasted test-components soak fuzz tools linter lint generate check-generated cross dist bench

build:
	$(PLAIN) go build -o bin/ ./cmd/bridge

# Runs the unit tests, which need only Go.
quick:
	$(PLAIN) go test -vet=off $(PACKAGES_AT_ONCE) $$(go list ./... | grep -v '/e2e')

# Runs every test with the race detector, after installing the servers and clients that they use. make lint runs vet.
test:
	@$(MAKE) --no-print-directory --jobs 4 precompile $(NPM) $(JS) $(VENV)
	@$(MAKE) --no-print-directory tools
	@command -v chromium-headless-shell >/dev/null || command -v chromium >/dev/null || command -v chromium-browser >/dev/null || \
		command -v google-chrome >/dev/null || \
		echo "Chromium is absent, so the browser tests will skip. On Debian: apt-get install chromium-headless-shell"
	@command -v firefox-esr >/dev/null || command -v firefox >/dev/null || \
		echo "Firefox is absent, so its test will skip. On Debian: apt-get install firefox-esr"
	@command -v nginx >/dev/null || test -x /usr/sbin/nginx || \
		echo "nginx is absent, so the proxy tests will skip. On Debian: apt-get install nginx; on macOS: brew install nginx"
	@command -v redis-server >/dev/null || \
		echo "Redis is absent, so the cluster tests will skip. On Debian: apt-get install redis-server; on macOS: brew install redis"
	GORACE=atexit_sleep_ms=0 go test $(RACE) -vet=off $(PACKAGES_AT_ONCE) -timeout 30m ./...

# Fills the build cache while the tools download. Otherwise the tests that need a plain build wait for it, and keep others from starting.
# The compiler is faster when it collects less garbage.
precompile:
	GOGC=400 $(PLAIN) go build ./cmd/bridge ./e2e/faultserver
	GOGC=400 go build $(RACE) ./...

# The long soak. SOAK_SEED picks another run.
SOAK_CALLS ?= 1000000
soak:
	SOAK_CALLS=$(SOAK_CALLS) go test -count=1 -timeout 30m -v -run '^TestSoak' ./e2e

# Runs each fuzz target for FUZZTIME, and schemathesis at length. make test runs only their seeds, and a few examples.
FUZZTIME ?= 10s
fuzz: $(VENV)
	git grep '^func Fuzz' -- '*_test.go' | sed -E 's|/[^/]*:func ([A-Za-z0-9]*).*| \1|' | while read -r package target; do \
		go test -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) ./$$package || exit 1; \
	done
	SCHEMATHESIS_EXAMPLES=100 go test -count=1 -v -run '^TestEveryReplyToGeneratedRequestsIsDocumented$$' ./e2e

# Runs the registry's events through a real broker. It needs Maven and Java 17 or later.
test-kafka: .tools/kafka/.installed
	go test -tags kafka -count=1 -run RealKafka ./e2e

.tools/kafka/.installed: bridge/tools/registry/testdata/kafka-pom.xml
	rm -rf $(@D)
	mvn --batch-mode --quiet --file $< dependency:copy-dependencies -DoutputDirectory=$(TOOLS)/kafka
	@touch $@

# Runs real servers from the lines of their READMEs, for two users. It needs the npm and PyPI registries.
test-pasted: $(VENV)
	go test -tags pasted -count=1 -timeout 30m -run TestPastedLines ./e2e

# Runs a real component in wasmtime. Unless that is on the PATH, it is built, which needs Rust and takes about 25 minutes of one core.
test-components: .tools/guest.wasm $(if $(shell command -v wasmtime),,.tools/wasmtime/bin/wasmtime)
	PATH="$$PATH:$(TOOLS)/wasmtime/bin" go test -tags components -count=1 -timeout 40m -run TestComponents ./e2e

.tools/wasmtime/bin/wasmtime:
	CARGO_PROFILE_RELEASE_OPT_LEVEL=1 cargo install wasmtime-cli --version $(WASMTIME_VERSION) --locked --root .tools/wasmtime \
		--no-default-features --features run,compile,cranelift,component-model,wasi-http,cache,parallel-compilation,gc,gc-drc,clap/default

.tools/guest.wasm: $(wildcard e2e/tools/component/guest.*)
	$(PYTHON) -m venv --clear .tools/componentize
	.tools/componentize/bin/pip install --quiet --disable-pip-version-check componentize-py==0.25.1
	cp $^ .tools/componentize
	cd .tools/componentize && bin/componentize-py --wit-path guest.wit --world guest componentize guest -o ../guest.wasm

tools: $(NPM) $(JS) $(VENV) $(OUTSIDE) $(FIXTURES)

linter: $(GOLANGCI)

# With -race, the linter reads the packages that make test has compiled.
lint: linter $(NPM) $(JS) $(VENV)
	GOFLAGS="$(RACE)" $(GOLANGCI) run ./...
	$(NPM_BIN)/node $(NPM_BIN)/oxlint --deny-warnings .
	$(NPM_BIN)/node clients/js/node_modules/.bin/tsc --project clients/js --noEmit
	.tools/venv/bin/mypy --strict clients/python/src release bench/clients
	$(NPM_BIN)/node $(NPM_BIN)/tsc -p api/web
	$(NPM_BIN)/node $(NPM_BIN)/tsc -p api/admin
	.tools/venv/bin/ruff check .
	.tools/venv/bin/ruff format --check .

# The JS client's bundle is committed, so that building needs only Go.
generate: $(JS)
	cd clients/js && npm run --silent bundle
	go generate ./...

# Compares the files before and after, so that edits which are not yet committed do not fail it.
SNAPSHOT = git ls-files -z --cached --others --exclude-standard | xargs -0 cksum 2>/dev/null | sort -k3
check-generated: $(JS)
	@mkdir -p .tools
	@$(SNAPSHOT) >.tools/before-generate
	@$(MAKE) --no-print-directory generate
	@$(SNAPSHOT) | diff .tools/before-generate - || { echo "These generated files were stale. They are current now: commit them."; exit 1; }

# Shows that macOS and Windows build. Nobody runs these binaries, so no time goes on optimising them.
CROSS = CGO_ENABLED=0 go build -gcflags='all=-N -l -dwarf=false' -ldflags=-w -o /dev/null ./cmd/bridge
cross:
	GOOS=darwin GOARCH=arm64 $(CROSS)
	GOOS=windows GOARCH=amd64 $(CROSS)

# Builds a release into dist/. For fewer archives: make dist PLATFORMS=linux/amd64
PLATFORMS := linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64
dist: $(JS) $(VENV)
	.tools/venv/bin/python release/dist.py $(PLATFORMS)

# Fails when a floor is missed. To measure another bridge too: make bench BENCH="-peer 'NAME /PATH COMMAND'"
bench: $(NPM) $(VENV) $(UV)
	PATH="$(TOOLS)/uv/bin:$$PATH" go run ./bench/cmd/compare $(BENCH)

$(NPM): e2e/tools/package.json e2e/tools/package-lock.json
	cd e2e/tools && npm ci --no-audit --no-fund --loglevel=error
	$(NPM_BIN)/node --version
	@touch $@

$(JS): clients/js/package.json clients/js/package-lock.json
	cd clients/js && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error
	@touch $@

$(VENV): e2e/tools/requirements.txt
	$(PYTHON) -m venv --clear .tools/venv
	.tools/venv/bin/pip install --quiet --disable-pip-version-check --requirement $<
	@touch $@

$(OUTSIDE): e2e/tools/outside.txt $(VENV)
	rm -rf $(@D)
	.tools/venv/bin/pip install --quiet --disable-pip-version-check --no-deps --no-compile --target $(@D) --requirement $<
	@touch $@

$(UV): | $(VENV)
	rm -rf $(@D)
	.tools/venv/bin/pip install --quiet --disable-pip-version-check --target $(@D) uv==$(UV_VERSION)
	@touch $@

.tools/fixture-%/everything-server:
	$(PLAIN) GOBIN=$(TOOLS)/fixture-$* go install github.com/modelcontextprotocol/go-sdk/conformance/everything-server@$*

$(GOLANGCI):
	$(PLAIN) GOBIN=$(CURDIR)/$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_VERSION)
