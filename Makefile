BINARIES := bin/hcloud-server bin/ansible-hcloud-inventory bin/kubectl-hstage
VERSION ?= $(shell git describe --tags --match 'v*' --dirty 2>/dev/null || echo v0.0.0-dev)
LDFLAGS := -s -w -X github.com/hstage/hstage/internal/version.stamped=$(VERSION)

.PHONY: build $(BINARIES)

build: $(BINARIES) ## Build the three binaries into bin/

$(BINARIES):
	CGO_ENABLED=0 go build -trimpath -ldflags '$(LDFLAGS)' -o $@ ./cmd/$(@F)
