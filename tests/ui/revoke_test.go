package ui_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"

	"example.com/zklock/internal/keys"
	"example.com/zklock/tests/harness"
)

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
	b.want("#confirm button", "Cancel", "Revoke")
	b.wantPart("#revoke-help", "10m, so two holders never overlap")
	b.giveReason("hung on é+1=2#x")
	b.press(kb.Enter)
	b.wantPart("#notice", "Revoked job from stuck (token "+tokenOf(grant)+"). The lease is due to end at ")
	b.want("#rows :is(.owner, .revoked, .end)", "stuck", "revoked", "Release…")
	b.shoot("revoked")
	s.wantLogged("hung on é+1=2#x")
	require.True(t, s.Send(t, grant.Renewal()).Want(t, http.StatusGone).Problem.Revoked)

	b.click("#rows .end")
	b.want("#confirm button", "Cancel", "Force release")
	b.wantPart("#revoked-help", "already revoked")
	require.Empty(t, eval[string](b, `document.getElementById("reason").value`))
	b.proceed("its host is off")
	b.want("#rows :is(.owner, .revoked, .end)", "next", "", "Revoke…")
	s.wantLogged("its host is off")
}

func TestARefusedRevocationReleasesNothing(t *testing.T) {
	s, b := begin(t)
	grant := s.hold("job", "stuck")
	b.open("ui")
	b.click("#rows .end")
	b.giveReason(strings.Repeat("é", 128)) // The field takes it, but that is one byte too many.

	b.click("#proceed")
	b.wantPart("#confirm-result", "The lease was not revoked, and nothing was released: reason")
	b.shoot("refused")
	b.click("#way-release")
	b.click("#proceed")
	b.wantPart("#confirm-result", "The lock was not released: reason")
	s.WantHeld(t, grant.Lease)
	s.OK(t, grant.Renewal())
}

func TestNoTapsAloneEndALease(t *testing.T) {
	s, b := begin(t)
	grant := s.hold("job", "stuck")
	b.usePhone()
	b.open("ui")
	b.click("#rows .end")
	centre := func(selector string) point { return eval[point](b, fmt.Sprintf(`probe.centre(%q)`, selector)) }

	// The second half of a double tap does nothing, whatever it lands on.
	for _, control := range []string{"#way-release", "#proceed", "#cancel"} {
		b.tapAt(centre(control))
	}
	require.True(t, eval[bool](b, `document.getElementById("confirm").open && document.getElementById("way-revoke").checked`))
	b.wantReadable("confirm")

	// Later taps work, but no number of them types a reason.
	for _, control := range []string{"#proceed", "#proceed", "#way-release", "#proceed", "#proceed"} {
		b.click(control)
	}
	b.want("#proceed", "Force release")
	require.Zero(t, b.sent("DELETE"))
	s.OK(t, grant.Renewal())

	b.wantReadable("force")
	b.proceed("its host is off")
	b.wantPart("#notice", "Released job from stuck")
	s.WantFree(t, "job")
}

func TestTheKeyboardAloneIsEnoughAndNoStrayKeyEndsALease(t *testing.T) {
	var ring keyRing
	admin := ring.add("ops", keys.Admin)
	s, b := beginWithKeys(t, &ring)
	s.as(admin, harness.Acquire("job", harness.Claim{TTL: long, Owner: "stuck"}))
	s.as(admin, harness.Acquire("other", harness.Claim{TTL: long}))
	b.open("ui")
	b.signIn(admin)
	b.wantFocus("#list-title")
	b.tabTo("#prefix")
	b.press("j")
	b.want("#rows .name", "job")
	b.tabTo("#rows .name")
	b.press(kb.Enter)
	b.wantFocus("#lock-name")
	b.want("#holders .owner", "stuck")

	b.tabTo("#holders .end")
	b.press(kb.Enter + kb.Enter + " " + kb.Enter)
	b.tabTo("#reason")
	b.press(kb.Enter + " " + kb.Enter)
	b.tabTo("#proceed")
	b.press(kb.Enter + kb.Escape)
	b.wantFocus("#holders .end")

	b.press(kb.Enter)
	b.tabTo("#way-revoke")
	b.press(kb.ArrowRight + kb.Tab + "its host is off" + kb.Enter)
	b.wantFocus("#proceed")
	call(b, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: "keyDown", Key: "Enter", Text: "\r", AutoRepeat: new(true)})
	require.Zero(t, b.sent("DELETE"))
	b.press(kb.Enter)
	b.wantPart("#notice", "Released job from stuck")
	b.want("#free", "Nobody holds this lock.")
	b.wantFocus("main")
	b.tabTo("#forget-key")
	b.press(kb.Enter)
	b.want("#key-title", "This service needs a key")
}

func TestOnAPhoneTheResultAndAnOutageAreInViewAndLongNamesReadable(t *testing.T) {
	s, b := begin(t)
	s.holdMany("a/", 12)
	name, owner := "z/"+strings.Repeat("name", 30), "worker-"+strings.Repeat("0123456789", 9)
	s.hold(name, owner)
	b.usePhone()
	b.open("ui")
	b.click("#rows tr:last-child .end")
	b.wantReadable("long-confirm")
	b.proceed("hung")
	b.want("#rows tr:last-child .revoked", "revoked")
	b.wantInView("#outcome")
	b.wantReadable("revoked")

	s.fail("/")
	b.wantInView("#trouble")
	b.wantReadable("outage")
	require.Greater(t, eval[float64](b, `scrollY`), 1000.0)
	b.click("#dismiss")
	b.want("#notice")

	s.mend()
	b.want("#trouble")
	b.click("#rows tr:last-child .name")
	b.want("#holders .revoked", "revoked")
	b.wantReadable("revoked-detail")
}
