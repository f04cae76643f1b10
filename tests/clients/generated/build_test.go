//go:build clients

package generated_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

// driver is a program of testdata, with the shell commands that compile and start it.
type driver struct {
	language string // its heading in docs/sdks.md
	packaged bool   // it is first built into a jar, as documented
	compile  string
	start    string
}

const javaJars = `"classes:sdk/java/target/openapi-java-client-0.1.0.jar:sdk/java/target/lib/*"`

var (
	python     = driver{language: "Python", start: "python driver.py"}
	typeScript = typeScriptDriver("driver")
	java       = javaDriver("Driver")

	// packagedJava has only what Maven has built and copied.
	packagedJava = driver{
		language: "Java",
		packaged: true,
		compile:  "javac -cp " + javaJars + " -d classes Driver.java",
		start:    "java -cp " + javaJars + " Driver",
	}

	defaultPython = driver{language: "Python", start: "python default_driver.py"}
	defaultJava   = javaDriver("DefaultDriver")
)

// historyDrivers make the calls that the released spec lacks. Each is compiled after its language's driver.
var historyDrivers = map[driver]driver{
	python:       python,
	typeScript:   typeScriptDriver("history_driver"),
	packagedJava: {language: "Java", compile: "javac -cp " + javaJars + " -d classes HistoryDriver.java", start: "java -cp " + javaJars + " HistoryDriver"},
}

func typeScriptDriver(program string) driver {
	return driver{
		language: "TypeScript",
		compile:  "tsc --strict --target es2022 --module node16 --outDir dist " + program + ".ts",
		start:    "node dist/" + program + ".js",
	}
}

func javaDriver(class string) driver {
	return driver{
		language: "Java",
		compile:  "javac -d classes $(find sdk/java/src/main/java -name '*.java') " + class + ".java",
		start:    "java " + class,
	}
}

// documented returns the first shell block under a heading of docs/sdks.md.
func documented(t *testing.T, heading string) string {
	t.Helper()
	_, section, found := strings.Cut(harness.Source(t, "docs/sdks.md"), "# "+heading+"\n")
	require.True(t, found, "docs/sdks.md has no heading %q", heading)
	_, section, found = strings.Cut(section, "```sh\n")
	require.True(t, found, "docs/sdks.md has no commands under %q", heading)
	commands, _, _ := strings.Cut(section, "```")
	return commands
}

func currentSpec(t *testing.T) []byte { return []byte(harness.Source(t, "openapi.yaml")) }

func releasedSpec(t *testing.T) []byte {
	t.Helper()
	spec, err := exec.CommandContext(harness.Context(t), "git", "show", string(harness.LatestRelease)+":openapi.yaml").Output()
	require.NoError(t, err, "use a clone with its whole history (git fetch --unshallow)")
	return spec
}

// sdk is a directory with a generated SDK and its driver, both built.
type sdk struct {
	driver
	shell harness.Shell
}

// build runs the commands beside the spec and the generator, as a reader of the docs would.
func build(t *testing.T, d driver, spec []byte, commands string) sdk {
	t.Helper()
	tools := harness.InCheckout(t, "bin/sdk-tools")
	require.FileExists(t, tools+"/stamp", "the tools are missing; run make clients-test")

	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata")))
	require.NoError(t, os.WriteFile(dir+"/openapi.yaml", spec, 0o644))
	require.NoError(t, os.Symlink(tools+"/openapi-generator-cli.jar", dir+"/openapi-generator-cli.jar"))
	s := sdk{driver: d, shell: harness.NewShell(dir,
		"PATH="+tools+"/venv/bin:"+tools+"/node_modules/.bin:"+os.Getenv("PATH"),
		"CLASSPATH=classes:"+tools+"/jars/*",
		"JAVA_TOOL_OPTIONS=-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
		"LC_ALL=C.UTF-8", "NO_COLOR=1", "no_proxy=*",
		// With these, pip fetches nothing and installs into this directory. It
		// reads the last one backwards: 0 builds with the setuptools at hand.
		"PYTHONPATH=site", "PIP_TARGET=site", "PIP_NO_INDEX=1", "PIP_NO_DEPS=1", "PIP_NO_BUILD_ISOLATION=0",
	)}
	if d.packaged {
		commands += documented(t, "The jar")
	}
	s.shell.Run(t, commands+d.compile)

	version, err := os.ReadFile(filepath.Join(dir, "sdk", strings.ToLower(d.language), ".openapi-generator/VERSION"))
	require.NoError(t, err)
	require.Contains(t, documented(t, "Other languages"), ":"+strings.TrimSpace(string(version))+" ", "the docs name another generator")
	return s
}

// call runs the driver, and returns what it printed.
func (s sdk) call(t *testing.T, to service, command, name string) string {
	t.Helper()
	shell := s.shell.With("ZKLOCK_URL="+to.url, "ZKLOCK_API_KEY="+to.key)
	return strings.TrimSpace(shell.Run(t, "exec "+s.start+` "$@"`, command, name))
}
