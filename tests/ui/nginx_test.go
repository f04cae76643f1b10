package ui_test

import (
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"

	"example.com/zklock/internal/keys"
	"example.com/zklock/tests/harness"
)

// This is also the test in which the page's own timers run.
func TestThePageWorksBehindNginxAndOutlivesAReplica(t *testing.T) {
	needChromium(t)
	var ring keyRing
	admin := ring.add("ops", keys.Admin)
	root := harness.NewRoot()
	first, second := ring.launch(t, root), ring.launch(t, root)
	take := func(claim harness.Claim) {
		second.OK(t, harness.Acquire("a b/%41?#é", claim).With("Authorization", "Bearer "+admin))
	}
	take(harness.Claim{TTL: long, Owner: "stuck", History: true})

	b := newRealTimeTab(t, harness.StartNginx(t, first.Addr(), second.Addr()).BaseURL()+"/")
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
