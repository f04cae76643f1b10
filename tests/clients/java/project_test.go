//go:build clients && unix

package java_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

const readme = "clients/java/README.md"

// java starts a class of a project that has been built.
const java = `java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xmx256m -cp "target/classes:$(cat classpath)"`

// project is a directory outside the checkout. ZKLOCK names where its copy of zklock's source goes.
//
// Its Maven repository has links to all of the user's but com/example. So nothing is
// downloaded twice, no zklock that the user has installed is found, and none is replaced.
func project(t *testing.T) harness.Shell {
	t.Helper()
	repository := t.TempDir()
	shell := harness.NewShell(t.TempDir(), "ZKLOCK="+t.TempDir(), "no_proxy=127.0.0.1",
		"MAVEN_OPTS=-XX:TieredStopAtLevel=1 -XX:+UseSerialGC "+os.Getenv("MAVEN_OPTS")+" -Dmaven.repo.local="+repository)
	shell.Run(t, `
		mkdir "$1/com"
		mkdir -p ~/.m2/repository/com
		find ~/.m2/repository/ -mindepth 1 -maxdepth 1 ! -name com -exec ln -s {} "$1" \;
		find ~/.m2/repository/com/ -mindepth 1 -maxdepth 1 ! -name example -exec ln -s {} "$1/com" \;`, repository)
	return shell
}

// install installs the artifacts as the README says, and removes their source.
func install(t *testing.T, shell harness.Shell) {
	t.Helper()
	shell.Run(t, harness.Examples(t, readme, "sh")[0]+`rm -rf "$ZKLOCK"`)
}

var (
	className  = regexp.MustCompile(`(?m)^public (?:final )?class (\w+)`)
	dependency = regexp.MustCompile(`(?s)<dependency>.*?</dependency>`)
)

// build compiles files of Java with Maven, and notes their class path.
func build(t *testing.T, shell harness.Shell, dependencies, sources []string) {
	t.Helper()
	pom := strings.Replace(harness.Source(t, "tests/clients/java/testdata/pom.xml"),
		"<!-- The test puts the dependencies here. -->", strings.Join(dependencies, "\n"), 1)
	require.NoError(t, os.WriteFile(filepath.Join(shell.Dir, "pom.xml"), []byte(pom), 0o600))

	dir := filepath.Join(shell.Dir, "src/main/java")
	require.NoError(t, os.MkdirAll(dir, 0o700))
	for _, source := range sources {
		require.NoError(t, os.WriteFile(filepath.Join(dir, classOf(t, source)+".java"), []byte(source), 0o600))
	}
	shell.Run(t, "mvn --batch-mode --quiet compile dependency:build-classpath -Dmdep.outputFile=classpath")
}

func classOf(t *testing.T, source string) string {
	t.Helper()
	match := className.FindStringSubmatch(source)
	require.NotNil(t, match, "this example has no public class:\n%s", source)
	return match[1]
}

// dependencyOf returns what a README tells its reader to add to a pom.xml.
func dependencyOf(t *testing.T, page string) string {
	t.Helper()
	return dependency.FindString(harness.Examples(t, page, "xml")[0])
}

func TestAPlainProjectBuildsOnThisCheckout(t *testing.T) {
	t.Parallel()
	shell := project(t)
	// Building in a copy, with whatever has been built here, leaves the classes that other suites run alone.
	shell.Run(t, `mkdir "$ZKLOCK/clients"; cp -Rp "$1" "$ZKLOCK/clients"`, harness.InCheckout(t, "clients/java"))
	install(t, shell)

	require.Subset(t, harness.Examples(t, readme, "java"), harness.Examples(t, "README.md", "java"), "these run in its place")
	fragments := "{\n" + strings.Join(harness.Examples(t, readme, "java"), "}\n{\n") + "}"
	program := strings.Replace(harness.Source(t, "tests/clients/java/testdata/Readme.java"), "// The test puts the fragments here.", fragments, 1)
	programs := append([]string{program}, harness.Examples(t, "docs/from-curator.md", "java")...)
	build(t, shell, []string{dependencyOf(t, readme)}, programs)
	require.NotRegexp(t, "spring|shedlock", shell.Run(t, `tr : '\n' <classpath | sed 's|.*/||'`), "the client needs neither adapter")

	shell = shell.With("ZKLOCK_URL=http://" + cluster.Replica(t, harness.NewRoot()).Addr())
	var output string
	for _, program := range programs {
		output += shell.Run(t, java+" "+classOf(t, program))
	}
	require.Regexp(t, `^saving with token \d+\ntraining on GPU 0\nsaving with token \d+\nthrew LeaseLostException\ncharging with token \d+\n$`, output)
}
