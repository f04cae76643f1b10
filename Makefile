GOLANGCI_LINT_VERSION := 2.15.0

VERSION  ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
PKGS     ?= ./...
FUZZTIME ?= 30s

# One package at a time, because each suite starts JVMs of its own. No caching,
# because Go cannot see that the black-box suites depend on the product's code.
TEST_OPTIONS := -race -p 1 -count 1 -timeout 15m

# This is "go test", except that it names the skipped tests, and fails on them in CI.
GO_TEST := go run ./scripts/gotest

.PHONY: help build run test test-tools container-test stack-test zookeeper-test model dist dist-test lint fuzz zookeeper faults bench

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-15s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build bin/zklock
	go build -trimpath -ldflags '-X main.version=$(VERSION)' -o bin/zklock .

run: zookeeper build ## Run a local ensemble and a replica; flags go in ARGS='--servers 1'
	@exec bin/zklock dev $(ARGS)

test: zookeeper test-tools ## Run the tests, then some on containers; PKGS or TESTFLAGS narrow them to local ones
	$(GO_TEST) -may-skip=tests/stack,tests/dist $(TEST_OPTIONS) $(TESTFLAGS) $(PKGS)
ifeq ($(PKGS)$(TESTFLAGS),./...)
	@scripts/container-tests.sh $(TEST_OPTIONS)
else
	@echo 'SKIPPED, because PKGS or TESTFLAGS is set: the tests on containers (make container-test).'
endif

container-test: ## Run only the black-box tests on containers
	@ZKLOCK_TEST_NO_SKIP=1 scripts/container-tests.sh $(TEST_OPTIONS) $(TESTFLAGS)

stack-test: ## Bring docker-compose.yml up, break it, and remove it
	ZKLOCK_TEST_BACKEND=containers $(GO_TEST) $(TEST_OPTIONS) -v $(TESTFLAGS) ./tests/stack

zookeeper-test: zookeeper ## Run the black-box tests on ZooKeeper 3.8 and 3.9, and upgrade one to the other; ZOOKEEPER=3.9 narrows it
	@TESTFLAGS='$(TESTFLAGS)' scripts/zookeeper-tests.sh $(ZOOKEEPER)

model: ## Check the protocol's model with Spin, installing that if need be
	@tests/model/check.sh

dist: ## Build the release archives into dist/; TARGETS=linux/amd64 narrows them
	@scripts/dist.sh '$(VERSION)'

dist-test: zookeeper dist ## Check the archives, and an install from a clone
	ZKLOCK_TEST_DIST_VERSION='$(VERSION)' $(GO_TEST) -count 1 $(TESTFLAGS) ./tests/dist

# No race detector here: a long run needs the speed, and make test has it.
faults: zookeeper ## Inject faults and check the history; FAULTS_FLAGS='-seed 7 -servers 3 -duration 11m'
	go test -count 1 -timeout 0 -v -run '^TestFaults$$' ./tests/faults -args $(FAULTS_FLAGS)

lint: ## Run golangci-lint, installing it into bin/ if need be
	@bin/golangci-lint version 2>/dev/null | grep -qF '$(GOLANGCI_LINT_VERSION) ' || { \
		echo 'Installing golangci-lint $(GOLANGCI_LINT_VERSION) into bin/'; \
		GOBIN="$$PWD/bin" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(GOLANGCI_LINT_VERSION); }
	bin/golangci-lint run --allow-parallel-runners --build-tags versions $(PKGS)

fuzz: ## Run every fuzz target for FUZZTIME (30s) each
	@scripts/fuzz.sh $(FUZZTIME) $(PKGS)

bench: zookeeper build ## Measure zklock beside etcd; flags go in BENCH_FLAGS='--only mission'
	go build -C bench -o ../bin/bench .
	@exec bin/bench $(BENCH_FLAGS)

zookeeper: ## Install ZooKeeper and Java if they are missing
	@scripts/ensure-zookeeper.sh $(ARGS)

test-tools: ## Install a C compiler, git, curl and ps if they are missing
	@scripts/ensure-test-tools.sh
