MVN     := mvn --batch-mode --no-transfer-progress $(MVNFLAGS)
ADAPTER := ../../tests/clients/conformance/adapters/java
SOURCES := pom.xml $(wildcard */pom.xml) $(shell find $(wildcard */src) $(ADAPTER) -type f)

# The adapter is compiled with the client's tests.
define write-classpath
mkdir -p target
echo "$(CURDIR)/client/target/test-classes:$(CURDIR)/client/target/classes:$$(cat client/target/runtime.classpath)" >target/adapter.classpath
endef

.NOTPARALLEL:
.PHONY: tools lint test install jdk

# Builds every module, and the conformance suite's adapter.
tools: target/adapter.classpath

target/adapter.classpath: $(SOURCES) | jdk
	$(MVN) --quiet -Padapter -DskipTests package
	$(write-classpath)

# Does what tools does, with Error Prone and NullAway in the compiler. Maven would skip classes that are up to date.
lint: jdk
	rm -rf */target/classes */target/test-classes
	$(MVN) -Padapter,lint -DskipTests package
	$(write-classpath)

# The unit tests need no ZooKeeper.
test: jdk
	$(MVN) -Padapter test

# Puts the artifacts into your local Maven repository.
install: jdk
	$(MVN) --quiet -Dmaven.test.skip install

jdk:
	@./ensure-tools.sh
