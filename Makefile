BINARIES := bin/hcloud-server bin/ansible-hcloud-inventory bin/kubectl-hstage
SERVERS := bin/tools/hcloud-sim bin/tools/test-cluster
PREFIX ?= $(HOME)/.local
# Not every shell expands the ~ in PREFIX=~/opt.
BINDIR = $(DESTDIR)$(if $(filter ~ ~/%,$(firstword $(PREFIX))),$(subst ~,$(HOME),$(PREFIX)),$(PREFIX))/bin
VERSION ?= $(shell tools/version)
LDFLAGS := -s -w -X github.com/hstage/hstage/pkg/version.stamped=$(VERSION)

# Every target compiles with the same settings, so that they share Go's build cache.
export CGO_ENABLED := 0
export GOFLAGS := $(shell go env GOFLAGS) -trimpath

BENCH ?= .
FUZZTIME ?= 30s

.PHONY: help build demo quick test bench fuzz lint tidy-check install uninstall krew-install dist release clean $(BINARIES) $(SERVERS)

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  make %-13s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

build: $(BINARIES) ## Build the three binaries into bin/

$(BINARIES):
	go build -ldflags '$(LDFLAGS)' -o $@ ./cmd/$(@F)

$(SERVERS):
	go build -o $@ ./tools/$(@F)

demo: build $(SERVERS) ## Bring up examples/stage, with no account, cluster or Docker
	@tools/with-tools demo tools/demo

quick: ## Run the tests that need no outside tool, in under a minute
	go test -short ./...

test: build $(SERVERS) ## Get the tools and run every test
	@tools/with-tools test tools/test

bench: build ## Time hstage beside the tools that it replaces; BENCH=Heat picks some
	HSTAGE_TEST_PREBUILT=1 tools/with-tools bench go test ./test/bench -run '^$$' -bench '$(BENCH)' -benchtime=1x -timeout=2h $(BENCHFLAGS)

fuzz: ## Fuzz each parser for FUZZTIME
	@tools/fuzz $(FUZZTIME)

lint: ## Run the linters on Go, shell, Python and the workflows
	@tools/with-tools lint tools/lint

tidy-check: ## Fail if `go mod tidy` would change something
	go mod tidy -diff

install: build ## Install the binaries into PREFIX/bin (default ~/.local)
	install -d '$(BINDIR)'
	install $(BINARIES) '$(BINDIR)'
	ln -sf kubectl-hstage '$(BINDIR)/kubectl_complete-hstage'
	ln -sf kubectl-hstage '$(BINDIR)/hstage'

uninstall: ## Remove them from there
	rm -f $(foreach name,$(notdir $(BINARIES)) kubectl_complete-hstage hstage,'$(BINDIR)/$(name)')

krew-install: bin/kubectl-hstage ## Install the kubectl plugin through Krew
	@tools/krew-install

dist: ## Pack archives, packages and the Ansible collection for this platform into dist/
	@VERSION='$(VERSION)' tools/with-tools dist tools/dist

release: ## The same for every platform, from the tag VERSION; it publishes nothing
	@VERSION='$(VERSION)' tools/with-tools dist tools/dist --release

clean: ## Remove what the other targets built
	rm -rf bin dist
