BIN := $(CURDIR)/node_modules/.bin

.PHONY: tools lint test bench

# Installs the pinned tools in node_modules, and builds the package in dist.
tools: dist/index.js

node_modules/.package-lock.json: package.json package-lock.json
	npm ci --include=dev --no-audit --no-fund

dist/index.js: node_modules/.package-lock.json tsconfig.json $(wildcard src/*.ts)
	rm -rf dist
	"$(BIN)/tsc" --noEmitOnError

# ESLint sees only what is below its working directory, so it runs from the top of the checkout.
lint: tools
	"$(BIN)/tsc" --noEmit
	cd ../.. && "$(BIN)/eslint" --config clients/typescript/eslint.config.js --max-warnings 0 \
		--no-error-on-unmatched-pattern clients/typescript tests/clients

# The unit tests need no ZooKeeper.
test: tools
	node --test --test-reporter=spec test/*.test.js

# Measures the client against the replica at ZKLOCK_URL.
bench: tools
	node --expose-gc bench.js
