package ui_test

import (
	"fmt"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

func (b *tab) giveReason(reason string) {
	b.t.Helper()
	b.click("#reason")
	b.paste(reason)
}

func (s *site) wantLogged(text string) {
	s.t.Helper()
	harness.Eventually(s.t, func() error {
		log, err := s.Log()
		if err == nil && !strings.Contains(log, text) {
			return fmt.Errorf("the replica has not logged %q", text)
		}
		return err
	})
}

func TestRevokingComesFirstAndLeavesTheLockHeld(t *testing.T) {
	s, b := begin(t)
	grant := s.hold("job", "stuck")
	s.queue("job", "next", 1)
	b.open("ui")
	b.want("#rows .end", "Revoke…")
	b.click("#rows .end")
	b.want("#confirm button", "Cancel", "Revoke", "Force release")
	b.wantPart("#revoke-help", "10m, so two holders never overlap")
	b.giveReason("hung on é+1=2#x")
	b.press(kb.Tab + kb.Tab + kb.Enter)
	b.wantPart("#notice", "Revoked job from stuck (token "+tokenOf(grant)+"). The lease is due to end at ")
	b.want("#rows :is(.owner, .revoked, .end)", "stuck", "revoked", "Release…")
	b.shoot("revoked")
	s.wantLogged("hung on é+1=2#x")
	require.True(t, s.Send(t, grant.Renewal()).Want(t, http.StatusGone).Problem.Revoked)

	b.click("#rows .end")
	b.want("#confirm button", "Cancel", "Force release")
	b.wantPart("#revoked-help", "already revoked")
	require.Empty(t, eval[string](b, `document.getElementById("reason").value`))
	b.giveReason("its host is off")
	b.click("#release")
	b.want("#rows :is(.owner, .revoked, .end)", "next", "", "Revoke…")
	s.wantLogged("its host is off")
}

func TestARefusedRevocationReleasesNothing(t *testing.T) {
	needChromium(t)
	local, ok := cluster.Backend.(*harness.Local)
	require.True(t, ok, "this test needs a local binary")
	_, err := local.Released() // A build can take longer than a start may.
	require.NoError(t, err)
	root := harness.NewRoot()
	old := cluster.Launch(t, harness.ReplicaSpec{Root: root, Released: true})
	require.NoError(t, old.WaitReady(harness.Context(t)))
	grant := old.OK(t, harness.Acquire("job", harness.Claim{TTL: long, Owner: "veteran"}))

	// The site plays a load balancer in the middle of an upgrade.
	s := newSite(t, cluster.Replica(t, root))
	toOld := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: old.Addr()})
	var useOld atomic.Bool
	s.intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if r.Method != http.MethodDelete || !useOld.Load() {
			return false
		}
		toOld.ServeHTTP(w, r)
		return true
	})
	b := newTab(t, s.url)
	b.open("ui")
	b.click("#rows .end")

	const notRevoked = "The lease was not revoked, and nothing was released: "
	b.click("#revoke")
	b.wantPart("#confirm-result", notRevoked)
	b.wantPart("#confirm-result", "an older replica granted it")
	b.shoot("refused")
	useOld.Store(true)
	b.click("#revoke")
	b.wantPart("#confirm-result", notRevoked+"this replica is too old to revoke")
	b.giveReason("stuck")
	b.click("#release")
	b.wantPart("#confirm-result", "The lock was not released: this replica is too old to record a reason")
	s.WantHeld(t, grant.Lease)
	s.OK(t, grant.Renewal())
}
