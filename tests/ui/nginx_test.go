package ui_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"

	"example.com/zklock/internal/ensemble"
	"example.com/zklock/internal/keys"
	"example.com/zklock/tests/harness"
)

// startNginx runs deploy/nginx.conf in front of two replicas, and returns its address.
func startNginx(t *testing.T, binary string, first, second *harness.Replica) string {
	t.Helper()
	port, err := ensemble.FreePort()
	require.NoError(t, err)
	dir, addr := t.TempDir(), fmt.Sprint("127.0.0.1:", port)
	local := "\nhttp { access_log off;\n"
	for _, kind := range []string{"client_body", "proxy", "fastcgi", "uwsgi", "scgi"} {
		local += kind + "_temp_path tmp;\n"
	}
	config := strings.NewReplacer("\nhttp {", local, "127.0.0.1:8080", addr, "127.0.0.1:8081", first.Addr(), "127.0.0.1:8082", second.Addr()).
		Replace(harness.Source(t, "deploy/nginx.conf"))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "nginx.conf"), []byte("daemon off; master_process off; pid pid;\n"+config), 0o644))

	cmd := exec.CommandContext(t.Context(), binary, "-p", dir, "-c", "nginx.conf", "-e", "stderr")
	cmd.Stderr = t.Output()
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // killed with the test's context
	proxy, err := harness.NewCaller(addr)
	require.NoError(t, err)
	require.NoError(t, proxy.WaitFor(harness.Context(t), "/readyz"))
	return addr
}

// This is also the test in which the page's own timers run.
func TestThePageWorksBehindNginxAndOutlivesAReplica(t *testing.T) {
	needChromium(t)
	nginx := find("nginx", "/usr/sbin/nginx")
	need(t, nginx != "", "nginx is not installed; run apt-get install nginx-light, or brew install nginx")
	var ring keyRing
	admin := ring.add("ops", keys.Admin)
	root := harness.NewRoot()
	first, second := ring.launch(t, root), ring.launch(t, root)
	take := func(claim harness.Claim) {
		second.OK(t, harness.Acquire("a b/%41?#é", claim).With("Authorization", "Bearer "+admin))
	}
	take(harness.Claim{TTL: long, Owner: "stuck", History: true})

	b := newRealTimeTab(t, "http://"+startNginx(t, nginx, first, second)+"/")
	b.open("")
	b.signIn(admin)
	b.want("#attention-title", "Nothing needs a person")
	require.NoError(t, first.Kill())
	// By keyboard, since a slow machine may bring a banner that moves the page.
	b.want("#rows .name", "a b/%41?#é")
	b.tabTo("#rows .name")
	b.press(kb.Enter)
	b.want("#holders .owner", "stuck")
	b.tabTo("#holders .end")
	b.press(kb.Enter + kb.Tab + kb.ArrowRight + kb.Tab + "its host is off" + kb.Enter + kb.Enter)
	b.want("#timeline .outcome", "forced")

	take(harness.Claim{TTL: long, Owner: "next"})
	b.want("#holders .owner", "next")
	b.want("#health", "Ensemble reachable")
}
