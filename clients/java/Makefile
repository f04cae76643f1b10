MVN     := mvn --batch-mode --no-transfer-progress $(MVNFLAGS)
ADAPTER := ../../tests/clients/conformance/adapters/java
SOURCES := pom.xml $(wildcard */pom.xml) $(shell find $(wildcard */src) $(ADAPTER) -type f)

# The adapter is compiled with the client's tests.
define write-classpath
mkdir -p target
echo "$(CURDIR)/client/target/test-classes:$(CURDIR)/client/target/classes:$$(cat client/target/runtime.classpath)" >target/adapter.classpath
endef

.NOTPARALLEL:
.PHONY: tools lint test install bench jdk

# Builds every module, and the conformance suite's adapter.
tools: target/adapter.classpath

target/adapter.classpath: $(SOURCES) | jdk
	$(MVN) --quiet -Padapter -DskipTests package
	$(write-classpath)

# Does what tools does, with Error Prone and NullAway in the compiler. Maven would skip classes that are up to date.
lint: jdk
	rm -rf */target/classes */target/test-classes
	$(MVN) -Padapter,bench,lint -DskipTests package
	$(write-classpath)

# The unit tests need no ZooKeeper.
test: jdk
	$(MVN) -Padapter test

# Puts the artifacts into your local Maven repository.
install: jdk
	$(MVN) --quiet -Dmaven.test.skip install

# Measures the client beside Curator. URL is a replica, and ZK lists its ZooKeeper servers with commas.
URL      ?= http://127.0.0.1:8080
ROUND_MS ?= 1500
bench: jdk
	$(MVN) --quiet -Pbench --projects bench --also-make -Dmaven.test.skip package
	@java -cp "bench/target/classes:$$(cat bench/target/runtime.classpath)" com.example.zklock.bench.Bench '$(URL)' '$(ZK)' '$(ROUND_MS)'

jdk:
	@./ensure-tools.sh
