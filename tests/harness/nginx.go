package harness

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"example.com/zklock/internal/ensemble"
)

// findNginx returns the path of nginx. Without one it skips the test, except in
// CI, which must run them all.
func findNginx(t testing.TB) string {
	t.Helper()
	for _, name := range []string{"nginx", "/usr/sbin/nginx"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	const reason = "nginx is not installed; run apt-get install nginx-light, or brew install nginx"
	if os.Getenv("CI") == "true" {
		t.Fatal(reason)
	}
	t.Skip(reason)
	return ""
}

// StartNginx runs deploy/nginx.conf in front of two addresses, until the test ends.
func StartNginx(t testing.TB, first, second string) *Caller {
	t.Helper()
	binary := findNginx(t)
	port, err := ensemble.FreePort()
	Must(t, err)
	dir, addr := t.TempDir(), fmt.Sprint("127.0.0.1:", port)
	local := "\nhttp { access_log off;\n"
	for _, kind := range []string{"client_body", "proxy", "fastcgi", "uwsgi", "scgi"} {
		local += kind + "_temp_path tmp;\n"
	}
	config := strings.NewReplacer("\nhttp {", local, "127.0.0.1:8080", addr, "127.0.0.1:8081", first, "127.0.0.1:8082", second).
		Replace(Source(t, "deploy/nginx.conf"))
	Must(t, os.WriteFile(filepath.Join(dir, "nginx.conf"), []byte("daemon off; master_process off; pid pid;\n"+config), 0o600))

	// One process can be killed cleanly, but it ignores worker_rlimit_nofile.
	var log strings.Builder
	cmd := exec.CommandContext(t.Context(), "sh", "-c", `ulimit -n "$(ulimit -Hn)"; exec "$@"`, "sh", binary, "-p", dir, "-c", "nginx.conf", "-e", "stderr")
	cmd.Stderr = &log
	Must(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Wait() // killed with the test's context
		if t.Failed() {
			t.Logf("nginx's log ends:\n%s", log.String()[max(0, log.Len()-4000):])
		}
	})
	proxy, err := NewCaller(addr)
	Must(t, err)
	Must(t, proxy.WaitFor(Context(t), "/readyz"))
	return proxy
}
