package ui_test

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

func TestARefreshKeepsFocusAndSelection(t *testing.T) {
	s, b := begin(t)
	gone := s.hold("b", "")
	s.hold("c", "chosen")
	b.open("ui")
	b.want("#rows .name", "b", "c")
	require.True(t, eval[bool](b, `{
		const row = document.querySelector("#rows tr:last-child");
		row.querySelector(".end").focus();
		const text = row.querySelector(".owner").firstChild;
		getSelection().setBaseAndExtent(text, 1, text, 5);
		document.activeElement.matches(".end");
	}`))
	s.OK(t, gone.Release())
	s.hold("a", "")
	s.hold("d", "")
	b.want("#rows .name", "a", "c", "d")
	require.Equal(t, "Revoke c from chosen", eval[string](b, `document.activeElement.ariaLabel`))
	require.Equal(t, "hose", eval[string](b, `String(getSelection())`))
}

// The page's timers are held here and fired by hand, so that the test sees
// the schedule itself instead of timing it.
func TestRefreshesBackOffPauseAndNeverOverlap(t *testing.T) {
	s, b := begin(t)
	b.beforeLoad(`{
		const timers = new Map(), realFetch = fetch;
		let last = 0;
		globalThis.setTimeout = (run, ms) => (timers.set(++last, { run, ms }), last);
		globalThis.clearTimeout = (id) => timers.delete(id);
		globalThis.delays = () => [...timers.values()].map((timer) => timer.ms).join();
		globalThis.fire = () => [...timers].map(([id, timer]) => (timers.delete(id), timer.run())).length;
		globalThis.fetches = { all: 0, open: 0, most: 0 };
		globalThis.fetch = (...given) => {
			fetches.all++;
			fetches.most = Math.max(fetches.most, ++fetches.open);
			return realFetch(...given).finally(() => fetches.open--);
		};
		globalThis.hide = (hidden) => {
			Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
			return document.dispatchEvent(new Event("visibilitychange"));
		};
	}`)
	wantDelay := func(ms string) {
		t.Helper()
		harness.Eventually(t, func() error {
			if got := eval[string](b, `delays()`); got != ms {
				return fmt.Errorf("the timers are %q, not %q", got, ms)
			}
			return nil
		})
	}
	var failing atomic.Bool
	s.intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path != "/locks" {
			return false
		}
		if failing.Load() {
			w.WriteHeader(http.StatusBadGateway)
		} else {
			_, _ = w.Write([]byte(`{"locks":[]}`))
		}
		return true
	})
	b.open("ui")
	wantDelay("2000")
	failing.Store(true)
	for _, ms := range []string{"4000", "8000", "16000", "30000", "30000"} {
		eval[int](b, `fire()`)
		wantDelay(ms)
	}
	require.Equal(t, 6, eval[int](b, `fetches.all`), "one request a refresh")
	failing.Store(false)

	eval[bool](b, `hide(true)`)
	require.Zero(t, eval[int](b, `fire()`))
	require.Equal(t, 6, eval[int](b, `fetches.all`))

	// Each of these asks for a refresh while the first is under way.
	eval[bool](b, `hide(false), hide(false), hide(false)`)
	wantDelay("2000")
	require.Equal(t, 1, eval[int](b, `fetches.most`))
}

func TestALostReplicaAndALostEnsembleAreToldApart(t *testing.T) {
	needChromium(t)
	tap := cluster.Wiretap(t)
	s := newSite(t, cluster.Replica(t, harness.NewRoot(), tap.Addrs()...))
	b := newTab(t, s.url)
	s.hold("deploy/production", "ci-run-8841")
	b.open("ui")
	b.want("#rows .name", "deploy/production")

	require.NoError(t, s.Kill())
	b.want("#health", "Connection lost")
	b.wantPart("#trouble", "out of date")
	b.want(".stale #rows .name", "deploy/production")
	b.shoot("lost")

	require.NoError(t, s.Start())
	require.NoError(t, s.WaitReady(harness.Context(t)))
	eval[bool](b, `dispatchEvent(new Event("online"))`)
	b.want("#health", "Ensemble reachable")
	b.want("#trouble")

	tap.Close()
	b.want("#health", "Ensemble unreachable")
	b.wantPart("#trouble", "quorum")
}
