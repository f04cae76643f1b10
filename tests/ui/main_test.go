// Package ui_test drives /ui and /docs in Chromium, against real replicas.
package ui_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"example.com/zklock/tests/harness"
)

// long is a TTL that no test outlasts.
const long = 10 * time.Minute

var (
	cluster harness.Cluster
	browser context.Context // nil without Chromium
)

func TestMain(m *testing.M) {
	path := findChromium()
	if path == "" {
		os.Exit(m.Run())
	}
	os.Exit(harness.Main(harness.EnsembleSpec{Servers: 1}, func(shared harness.Cluster) error {
		allocator, stop := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
			chromedp.ExecPath(path),
			chromedp.NoSandbox, // containers lack what it needs, and only our own pages are opened
			chromedp.DisableGPU,
			chromedp.Flag("kiosk", true), // Even when headless, drawing the tabs and the toolbar takes much of its time.
			chromedp.Flag("force-prefers-reduced-motion", true),
			chromedp.StartTimeout(harness.Patience),
			// The defaults turn off most background requests. With no name
			// resolving and no proxy, the rest cannot leave the machine.
			chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
			chromedp.Flag("no-proxy-server", true),
			chromedp.Flag("disable-component-update", true),
			chromedp.Flag("disable-domain-reliability", true),
			chromedp.Flag("no-pings", true),
			// Browsers keep a page that was left in memory, for Back, unless they have little of it.
			chromedp.Flag("enable-features", "NetworkService,NetworkServiceInProcess,BackForwardCache"),
			// Even when headless, the last four would each start a renderer of their own.
			chromedp.Flag("disable-features", "BackForwardCacheMemoryControls,Translate,SpareRendererForSitePerProcess,WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI"),
		)...)
		defer stop()
		ctx, cancel := chromedp.NewContext(allocator)
		defer cancel()
		if err := chromedp.Do(ctx); err != nil {
			return fmt.Errorf("start %s: %w", path, err)
		}
		cluster, browser = shared, ctx
		return harness.Run(m)
	}))
}

// findChromium returns the browser's path, or "".
func findChromium() string {
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	return ""
}

// needChromium skips a test without the browser, except in CI, which must run them all.
func needChromium(t *testing.T) {
	t.Helper()
	if browser != nil {
		return
	}
	const reason = "Chromium is not on PATH; install it (on Debian, apt-get install chromium)"
	if os.Getenv("CI") == "true" {
		t.Fatal(reason)
	}
	t.Skip(reason)
}

// launch starts a replica that outwaits a busy machine, since a page whose clock stands still would not retry a 503.
func launch(t *testing.T, root string, flags ...string) *harness.Replica {
	t.Helper()
	replica := cluster.Launch(t, harness.ReplicaSpec{Root: root, Flags: append([]string{"--request-timeout", "30s"}, flags...)})
	harness.Must(t, replica.WaitReady(harness.Context(t)))
	return replica
}

// begin gives a test a replica with no locks, and a tab. The tests take turns,
// because a dozen renderers at once starve ZooKeeper on a small machine.
func begin(t *testing.T) (*site, *tab) {
	t.Helper()
	needChromium(t)
	s := newSite(t, launch(t, harness.NewRoot()))
	return s, newTab(t, s.url)
}

// beginWithKeys is begin, for a replica that needs one of the ring's keys.
func beginWithKeys(t *testing.T, ring *keyRing, flags ...string) (*site, *tab) {
	t.Helper()
	needChromium(t)
	s := newSite(t, ring.launch(t, harness.NewRoot(), flags...))
	return s, newTab(t, s.url)
}
