GOLANGCI_LINT_VERSION := 2.15.0

VERSION  ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
FUZZTIME ?= 30s

# These suites take minutes each, so "make test" leaves them to "make long-test".
LONG := cli/bench cli/dev compat compat/format1 contention examples fairness faults/random mutations snapshots zookeeper

# Go cannot see that the black-box suites depend on the product's code, so nothing is cached.
TEST_OPTIONS := -race -count 1 -timeout 15m

# This is "go test", except that it names the skipped tests, and fails on them in CI.
GO_TEST := go run ./scripts/gotest

# Every package of every module in go.work.
PACKAGES = $(shell go list -m -f '{{.Dir}}/...')

QUICK = $(shell go list work | grep -v $(foreach suite,$(LONG) cli/dist stack,-e '/tests/$(suite)$$'))
CLIENTS = $(filter-out $(QUICK),$(shell go list -tags clients ./tests/clients/...))
ALL  := test long-test model dist-test debian-test versions-test clients-test container-test stack-test

# The suites start servers of their own, and must not compete for the processors.
.NOTPARALLEL:
.PHONY: help build run $(ALL) test-all test-tools dist lint fuzz zookeeper faults bench

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-15s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build bin/zklock
	go build -trimpath -ldflags '-X main.version=$(VERSION)' -o bin/zklock .

run: zookeeper build ## Run a local ensemble and a replica; flags go in ARGS='--servers 1'
	@exec bin/zklock dev $(ARGS)

# The suites mostly wait for leases and elections, so several run side by side, each
# with few tests at once: a burst of new replicas would starve the servers, and cause 503s.
# "go list" compiles them first, since a compiler beside them would starve their servers.
test: zookeeper test-tools ## Run the unit tests, and every route on a real ensemble; PKGS=./tests/cli picks others
	@go list -race -test -export -deps $(or $(PKGS),$(QUICK)) >/dev/null
	@$(GO_TEST) -p 3 -parallel 5 $(TEST_OPTIONS) $(TESTFLAGS) $(or $(PKGS),$(QUICK))
	@echo 'The longer suites, and those of the other clients, are left to "make test-all".'

test-all: $(filter-out $(WITHOUT),$(ALL)) ## Run every suite; with no Docker engine, add WITHOUT='container-test stack-test'

long-test: zookeeper test-tools ## Run the suites that take minutes each, such as faults and compat
	$(GO_TEST) -p 1 $(TEST_OPTIONS) $(TESTFLAGS) $(wildcard $(LONG:%=./tests/%))

clients-test: zookeeper test-tools ## Lint and test the Python and TypeScript clients, and the generated SDKs
	$(MAKE) -C clients/python lint test
	$(MAKE) -C clients/typescript lint test
	scripts/ensure-sdk-tools.sh
	clients/python/.venv/bin/ruff check .
	clients/python/.venv/bin/mypy --strict --cache-dir /dev/null examples
	$(GO_TEST) -tags clients -p 1 $(TEST_OPTIONS) $(TESTFLAGS) $(CLIENTS)

container-test: ## Run the black-box tests on containers
	@scripts/container-tests.sh $(TEST_OPTIONS) $(TESTFLAGS)

stack-test: ## Bring docker-compose.yml up, break it, and remove it
	ZKLOCK_TEST_BACKEND=containers $(GO_TEST) $(TEST_OPTIONS) -v $(TESTFLAGS) ./tests/stack

# These two have no race detector, since "make test" runs the same code with it.
debian-test: export ZOOKEEPER_HOME = /usr/share/zookeeper
debian-test: ## Run every route, and what an old ZooKeeper needs, on Debian's package
	@scripts/ensure-zookeeper.sh --system
	$(GO_TEST) -p 1 -count 1 $(TESTFLAGS) ./internal/ensemble ./tests/api
	$(GO_TEST) -p 1 -count 1 -run '^Test(FollowersThatRejoin|AStockEnsemble)' $(TESTFLAGS) ./tests/zookeeper ./tests/faults/scripted

versions-test: zookeeper ## Refuse ZooKeeper 3.5, and upgrade 3.8 to the pinned version under load
	$(GO_TEST) -tags versions -count 1 $(TESTFLAGS) ./tests/versions

model: ## Check the protocol's model with Spin, installing that if need be
	@tests/model/check.sh

dist: ## Build the release archives into dist/; TARGETS=linux/amd64 narrows them
	@scripts/dist.sh '$(VERSION)'

dist-test: zookeeper dist ## Check the archives, and an install from a clone
	ZKLOCK_TEST_DIST_VERSION='$(VERSION)' $(GO_TEST) -count 1 $(TESTFLAGS) ./tests/cli/dist

# No race detector here: a long run needs the speed, and make test has it.
faults: zookeeper ## Inject faults and check the history; FAULTS_FLAGS='-seed 7 -servers 3 -duration 11m'
	go test -count 1 -timeout 0 -v -run '^TestFaults$$' ./tests/faults/random -args $(FAULTS_FLAGS)

lint: ## Run golangci-lint, installing it into bin/ if need be
	@bin/golangci-lint version 2>/dev/null | grep -qF '$(GOLANGCI_LINT_VERSION) ' || { \
		echo 'Installing golangci-lint $(GOLANGCI_LINT_VERSION) into bin/'; \
		GOBIN="$$PWD/bin" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(GOLANGCI_LINT_VERSION); }
	bin/golangci-lint run --allow-parallel-runners --build-tags clients,versions $(or $(PKGS),$(PACKAGES))

fuzz: ## Run every fuzz target for FUZZTIME (30s) each
	@scripts/fuzz.sh $(FUZZTIME) $(or $(PKGS),work)

bench: zookeeper build ## Measure zklock beside etcd; flags go in BENCH_FLAGS='--only mission'
	GOWORK=off go build -C bench -o ../bin/bench .
	@exec bin/bench $(BENCH_FLAGS)

zookeeper: ## Fetch the pinned ZooKeeper, and install Java, if they are missing
	@scripts/ensure-zookeeper.sh $(ARGS)

test-tools: ## Install a C compiler, git, curl and ps if they are missing
	@scripts/ensure-test-tools.sh
