GOLANGCI_LINT_VERSION := 2.15.0

VERSION  ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
PKGS     ?= ./...
FUZZTIME ?= 30s

.PHONY: help build run test lint fuzz zookeeper

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-10s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build bin/zklock
	go build -trimpath -ldflags '-X main.version=$(VERSION)' -o bin/zklock .

run: zookeeper build ## Run a local ensemble and a replica; flags go in ARGS='--servers 1'
	@exec bin/zklock dev $(ARGS)

# One package at a time, because each suite starts JVMs of its own. No caching,
# because Go cannot see that the black-box suites depend on the product's code.
test: zookeeper ## Run the tests with the race detector; narrow them with PKGS and TESTFLAGS
	go test -race -p 1 -count 1 -timeout 15m $(TESTFLAGS) $(PKGS)

lint: ## Run golangci-lint, installing it into bin/ if need be
	@bin/golangci-lint version 2>/dev/null | grep -qF '$(GOLANGCI_LINT_VERSION) ' || { \
		echo 'Installing golangci-lint $(GOLANGCI_LINT_VERSION) into bin/'; \
		GOBIN="$$PWD/bin" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(GOLANGCI_LINT_VERSION); }
	bin/golangci-lint run --allow-parallel-runners $(PKGS)

fuzz: ## Run every fuzz target for FUZZTIME (30s) each
	@scripts/fuzz.sh $(FUZZTIME) $(PKGS)

zookeeper: ## Install ZooKeeper and Java if they are missing
	@scripts/ensure-zookeeper.sh $(ARGS)
