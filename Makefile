VERSION ?= $(shell git describe --tags --always --dirty)
LINT     = go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
APIDIFF  = golang.org/x/exp/cmd/apidiff@v0.0.0-20261121134650-e1094eeca1b5
TSC      = npx --yes --package typescript@5.9.3 tsc
BUILD    = CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X main.version=$(VERSION)"
TARGETS ?= linux-amd64 linux-arm64 darwin-amd64 darwin-arm64 windows-amd64
MODULES  = . bench test/browser
SHA256   = $(shell command -v sha256sum || echo shasum -a 256)

# For a rule whose stem is OS-ARCH.
PLATFORM = GOOS=$(word 1,$(subst -, ,$*)) GOARCH=$(word 2,$(subst -, ,$*))
# Goes on after a failure, so that one run shows them all.
in_each_module = status=0; for module in $(MODULES); do (cd $$module && $(1)) || status=1; done; exit $$status

.PHONY: build test lint typecheck apidiff cross tidy bench dist clean

build:
	$(BUILD) ./cmd/mailpool

test:
	$(call in_each_module,go test -race -shuffle=on ./...)

lint:
	$(call in_each_module,go vet ./... && $(LINT) run)

# The dashboard is served as it is written. This only checks it against its JSDoc types.
typecheck:
	$(TSC) --checkJs --project httpapi/tsconfig.json

# The nested modules repeat the root's requirements, so a change to one go.mod is a change to all.
tidy:
	$(call in_each_module,go mod tidy)

apidiff:
	.ci/apidiff $(APIDIFF)

# Compiles and links what dist does. Without optimizing, that takes far less time.
cross: $(TARGETS:%=cross-%)
cross-%:
	CGO_ENABLED=0 $(PLATFORM) go build -gcflags='all=-N -l -dwarf=false' -ldflags='-s -w' -o /dev/null ./cmd/mailpool

bench:
	cd bench && go run . $(ARGS)

dist:
	rm -rf dist
	$(MAKE) $(TARGETS:%=dist/mailpool-$(VERSION)-%)
	cd dist && $(SHA256) mailpool-* > SHA256SUMS

# One archive for OS-ARCH: a zip for Windows, else a tarball.
dist/mailpool-$(VERSION)-%:
	mkdir -p $@
	$(PLATFORM) $(BUILD) -o $@/ ./cmd/mailpool
	cp -R LICENSE CHANGELOG.md CONTRIBUTING.md README.md README.zh-CN.md docs deploy $@
	cd dist && $(if $(findstring windows,$*),zip -qr $(@F).zip,tar -czf $(@F).tar.gz) $(@F)
	rm -r $@

clean:
	rm -rf dist mailpool
