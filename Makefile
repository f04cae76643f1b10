GOLANGCI_LINT_VERSION := 2.15.0

VERSION  ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
FUZZTIME ?= 30s

# "make test" leaves these suites to "make long-test". The first take minutes, or need a
# browser, nginx or PostgreSQL; the slowest lead. The others each need the whole machine.
LONG  := ui production zookeeper snapshots manual compat contention cli/bench cli/dev \
	examples deploy clients/generated/go compat/format1
ALONE := fairness faults/random

# Go cannot see that the black-box suites depend on the product's code, so nothing is cached.
TEST_OPTIONS := -count 1 -timeout 20m

# This is "go test", except that it names the skipped tests, and fails on them in CI.
GO_TEST := go run ./scripts/gotest

# The black-box suites share one build of zklock, which has the race detector.
ON_RACE_BUILD := ZKLOCK_TEST_BINARY="$(CURDIR)/bin/race/zklock" GORACE=atexit_sleep_ms=0

# Suites mostly wait for leases and elections, so several run side by side, each with
# few tests at once: a burst of new replicas would starve the servers, and cause 503s.
SIDE_BY_SIDE := -p 3 -parallel 5

# A compiler would starve the servers too, so this runs it before them.
COMPILE := go list -test -export -deps >/dev/null

# "work" is every package of the modules in go.work. The slowest lead here too.
SLOWEST := $(addprefix example.com/zklock/,tests/faults/scripted tests/cli tests/api zkstore tests/clients/go)
QUICK    = $(SLOWEST) $(filter-out $(SLOWEST) $(addprefix %/tests/,$(LONG) $(ALONE) mutations cli/dist stack),$(shell go list work))
CLIENTS  = $(filter-out $(shell go list ./tests/clients/...),$(shell go list -tags clients ./tests/clients/...))
MODULES  = $(shell go list -m -f '"{{.Dir}}/..."')

ALL := test long-test model dist-test debian-test versions-test clients-test container-test stack-test

# The suites start servers of their own, and must not compete for the processors.
.NOTPARALLEL:
.PHONY: help build run $(ALL) test-all list-tests side-by-side-test mutation-test alone-test race-build clients-lint test-tools all-test-tools dist lint fuzz zookeeper faults bench

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-15s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build bin/zklock
	go build -trimpath -ldflags '-X main.version=$(VERSION)' -o bin/zklock .

run: zookeeper build ## Run a local ensemble and a replica; flags go in ARGS='--servers 1'
	@exec bin/zklock dev $(ARGS)

race-build:
	go build -race -buildvcs=false -o bin/race/zklock .

test: zookeeper test-tools race-build ## Run the unit tests, and every route on a real ensemble; PKGS=./tests/ui picks others
	@$(COMPILE) -race $(or $(PKGS),$(QUICK))
	@$(ON_RACE_BUILD) $(GO_TEST) -race $(SIDE_BY_SIDE) $(TEST_OPTIONS) $(TESTFLAGS) $(or $(PKGS),$(QUICK))
	@echo 'The longer suites, and those of the other clients, are left to "make test-all".'

test-all: $(filter-out $(WITHOUT),$(ALL)) ## Run every suite; with no Docker engine, add WITHOUT='container-test stack-test'

list-tests:
	@echo $(filter-out $(WITHOUT),$(ALL))

long-test: side-by-side-test mutation-test alone-test ## Run the suites that take minutes each, or need more tools

# From here on a suite's own process runs none of the product, and needs no race detector.
side-by-side-test: zookeeper all-test-tools race-build
	@$(COMPILE) $(LONG:%=./tests/%)
	$(ON_RACE_BUILD) $(GO_TEST) $(SIDE_BY_SIDE) $(TEST_OPTIONS) $(TESTFLAGS) $(LONG:%=./tests/%)

mutation-test: zookeeper test-tools ## Check that the tests catch deliberate mistakes; MUTATION_FLAGS=-short skips the fault runs
	$(GO_TEST) -parallel 3 $(TEST_OPTIONS) -timeout 45m $(MUTATION_FLAGS) $(TESTFLAGS) ./tests/mutations

# In its quiet periods a fault run demands every answer within 5 s. Under that load, two cores
# cannot give those with the race detector. So a run without such periods looks for data races.
alone-test: zookeeper test-tools race-build
	$(ON_RACE_BUILD) $(GO_TEST) $(TEST_OPTIONS) $(TESTFLAGS) ./tests/fairness
	$(GO_TEST) $(TEST_OPTIONS) $(TESTFLAGS) ./tests/faults/random
	$(ON_RACE_BUILD) $(GO_TEST) $(TEST_OPTIONS) -run '^TestFaults$$' ./tests/faults/random -args -servers 3 -duration 40s -no-quiet

clients-lint: ## Install the tools of the Python, TypeScript and Java clients, and lint those
	$(MAKE) -C clients/python lint
	$(MAKE) -C clients/typescript lint
	$(MAKE) -C clients/java lint
	clients/python/.venv/bin/ruff check .
	clients/python/.venv/bin/mypy --strict --cache-dir /dev/null examples
	scripts/ensure-sdk-tools.sh

clients-test: clients-lint zookeeper test-tools race-build ## Lint and test those clients, and the generated SDKs
	$(MAKE) -C clients/python test
	$(MAKE) -C clients/typescript test
	$(MAKE) -C clients/java test
	@$(COMPILE) -tags clients $(CLIENTS)
	$(ON_RACE_BUILD) $(GO_TEST) -tags clients -p 2 $(TEST_OPTIONS) $(TESTFLAGS) $(CLIENTS)

container-test: ## Run the black-box tests on containers
	@scripts/container-tests.sh $(TEST_OPTIONS) $(TESTFLAGS)

stack-test: ## Bring docker-compose.yml up, break it, and remove it
	ZKLOCK_TEST_BACKEND=containers $(GO_TEST) $(TEST_OPTIONS) -v $(TESTFLAGS) ./tests/stack

# These two have no race detector, since "make test" runs the same code with it.
debian-test: export ZOOKEEPER_HOME = /usr/share/zookeeper
debian-test: ## Run every route, and what an old ZooKeeper needs, on Debian's package
	@scripts/ensure-zookeeper.sh --system
	$(GO_TEST) -count 1 $(TESTFLAGS) ./internal/ensemble ./tests/api
	$(GO_TEST) -count 1 -run '^Test(FollowersThatRejoin|AStockEnsemble)' $(TESTFLAGS) ./tests/zookeeper ./tests/faults/scripted

versions-test: zookeeper ## Refuse ZooKeeper 3.5, and upgrade 3.8 to the pinned version under load
	$(GO_TEST) -tags versions -count 1 $(TESTFLAGS) ./tests/versions

model: ## Check the protocol's model with Spin, installing that if need be
	@tests/model/check.sh

dist: ## Build the release archives into dist/; TARGETS=linux/amd64 narrows them
	@scripts/dist.sh '$(VERSION)'

dist-test: zookeeper dist ## Check the archives, and an install from a clone
	ZKLOCK_TEST_DIST_VERSION='$(VERSION)' $(GO_TEST) -count 1 $(TESTFLAGS) ./tests/cli/dist

faults: zookeeper ## Inject faults and check the history; FAULTS_FLAGS='-seed 7 -servers 3 -duration 11m'
	go test -count 1 -timeout 0 -v -run '^TestFaults$$' ./tests/faults/random -args $(FAULTS_FLAGS)

lint: ## Run golangci-lint, installing it into bin/ if need be
	@bin/golangci-lint version 2>/dev/null | grep -qF '$(GOLANGCI_LINT_VERSION) ' || { \
		echo 'Installing golangci-lint $(GOLANGCI_LINT_VERSION) into bin/'; \
		GOBIN="$$PWD/bin" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(GOLANGCI_LINT_VERSION); }
	bin/golangci-lint run --allow-parallel-runners --build-tags clients,versions $(or $(PKGS),$(MODULES))

fuzz: ## Run every fuzz target for FUZZTIME (30s) each
	@scripts/fuzz.sh $(FUZZTIME) $(or $(PKGS),work)

bench: zookeeper build ## Measure zklock beside etcd; flags go in BENCH_FLAGS='--only mission'
	GOWORK=off go build -C bench -o ../bin/bench .
	@exec bin/bench $(BENCH_FLAGS)

zookeeper: ## Fetch the pinned ZooKeeper, and install Java, if they are missing
	@scripts/ensure-zookeeper.sh $(ARGS)

test-tools: ## Install a C compiler, git, curl and ps if they are missing
	@scripts/ensure-test-tools.sh

all-test-tools: ## Also install Chromium, nginx, PostgreSQL and the rest that long-test needs
	@scripts/ensure-test-tools.sh --all
