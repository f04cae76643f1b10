BIN := $(CURDIR)/node_modules/.bin

.PHONY: tools lint test bench

# Installs the pinned tools in node_modules, and builds the package in dist.
tools: dist/index.js

node_modules/.package-lock.json: package.json package-lock.json
	npm ci --include=dev --ignore-scripts --no-audit --no-fund

dist/index.js: node_modules/.package-lock.json build.js $(wildcard src/*.ts src/*/*.ts)
	node build.js

# ESLint sees only what is below its working directory, so it runs from the top of the checkout.
lint: tools
	"$(BIN)/tsc"
	cd ../.. && "$(BIN)/eslint" --config clients/typescript/eslint.config.js --max-warnings 0 \
		--no-error-on-unmatched-pattern clients/typescript tests/clients

# The unit tests need no ZooKeeper. The first command says which versions of Node.js tests/clients/packages will lack.
test: tools
	./node-versions.sh
	node --test --test-reporter=spec test/*.test.js

# Measures the client against the replica at ZKLOCK_URL.
bench: tools
	node --expose-gc bench.js
