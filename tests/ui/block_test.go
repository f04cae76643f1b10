package ui_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

// block leaves a lock blocked by a hold that failed for this reason.
func (s *site) block(name, owner, reason string) harness.Answer {
	s.t.Helper()
	grant := s.OK(s.t, harness.Acquire(name, harness.Claim{TTL: long, Owner: owner, BlockOn: "failure"}))
	s.OK(s.t, grant.Release().Query("end", "failed").Query("reason", reason))
	return grant
}

func TestBlockedLocksStandOutAndCanBeListedAlone(t *testing.T) {
	s, b := begin(t)
	s.hold("backup", "cron-1")
	b.open("ui?state=blocked")
	b.want("#no-match", "No lock is blocked.")

	grant := s.block("db/migrate", "deploy-3", "exit status 1")
	s.queue("db/migrate", "deploy-4", 1)
	b.click("#only-blocked")
	b.want("#rows .name", "backup", "db/migrate")
	b.want("#rows .blocked :is(.owner, .others, .reason, .mode, .token, .waiting, .end)",
		"deploy-3", "", "failed: exit status 1", "blocked", tokenOf(grant), "1", "Clear…")
	require.Equal(t, 2, eval[int](b, `new Set([...document.querySelectorAll("#rows tr")].map((row) => getComputedStyle(row).backgroundColor)).size`))
	b.onEveryScreen("blocked-list")

	b.press(" ") // the box still has the focus
	b.want("#rows .name", "db/migrate")
	run(b, chromedp.Reload())
	b.click("#rows .name")
	b.want("#block :is(.owner, .verb, .why:not(:empty))", "deploy-3", "Acquired", "Failed", "exit status 1")
	b.wantPart("#block .steps > :last-child .when", fmt.Sprintf(":%02d", s.AwaitBlock(t, "db/migrate").EndedAt.Second()))
	b.want("#timeline .owner", "deploy-3")
	b.onEveryScreen("blocked-detail")
	b.click("#back")
	b.want("#rows .name", "db/migrate")
	require.True(t, eval[bool](b, `document.getElementById("only-blocked").checked`))

	// A search of a huge tree can end a page before it finds one.
	s.intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path == "/locks" {
			_, _ = w.Write([]byte(`{"locks":[],"next_cursor":"more"}`))
		}
		return r.URL.Path == "/locks"
	})
	b.open("ui?state=blocked")
	b.wantPart("#no-match", "Next searches further")
	b.want("#pager [aria-disabled=false]", "Next")
}

func TestClearingTakesAReasonAndADeliberateAct(t *testing.T) {
	s, b := begin(t)
	grant := s.block("migrate", "deploy-3", "exit status 1")
	s.queue("migrate", "deploy-4", 1)
	b.open("ui?lock=migrate")
	b.click("#offer-clear")
	b.want("#confirm :is(h2, dd, button)", "Clear this block?", "migrate", "deploy-3", tokenOf(grant), "Cancel", "Clear the block")
	b.click("#proceed")
	b.wantFocus("#reason")
	b.proceed("  ")
	b.giveReason("never mind")
	b.press(kb.Escape + kb.Enter)
	b.want("#confirm h2", "Clear this block?")
	b.click("#proceed") // The earlier reason is gone.
	b.paste("rolled back é+1=2#x")
	b.press(kb.Enter)
	b.wantFocus("#proceed")
	require.Zero(t, b.sent("DELETE"))

	b.onEveryScreen("clear")
	b.press(kb.Enter)
	b.want("#notice", "Cleared the block that deploy-3 (token "+tokenOf(grant)+") left on migrate.")
	require.Equal(t, 1, b.sent("DELETE"))
	b.want("#holders .owner", "deploy-4")
	b.want("#block")
	b.want("#timeline :is(.verb, .why:not(:empty))", "Acquired", "Failed", "exit status 1", "Cleared", "rolled back é+1=2#x")
}

func TestClearingOpensOnlyTheBlockShown(t *testing.T) {
	s, b := begin(t)
	first := s.block("migrate", "first", "")
	b.open("ui")
	b.click("#rows .end")
	s.OK(t, harness.Clear("migrate", first.Lease.Token))
	second := s.block("migrate", "second", "")
	b.want("#rows .owner", "second")
	b.proceed("repaired")
	b.wantPart("#confirm-result", tokenOf(first)+" no longer blocks this lock")
	require.Equal(t, second.Lease.Token, s.AwaitBlock(t, "migrate").Token)
}

func TestTheTextOfABlockStaysTextAndFits(t *testing.T) {
	s, b := begin(t)
	odd := `<img src=x onerror="alert(1)"><b>&amp;</b>` + strings.Repeat("W", 200)
	s.block("job", odd, odd)
	b.open("ui")
	b.want("#rows :is(.owner, .reason)", odd, "failed: "+odd)
	b.want("#concerns .why", odd+" failed: "+odd)
	b.onEveryScreen("odd-list")
	b.click("#rows .name")
	b.want("#detail :is(.owner, .why:not(:empty))", odd, odd, odd, odd)
	b.click("#offer-clear")
	b.giveReason(odd)
	b.onEveryScreen("odd-block")
	b.click("#proceed")
	b.want("#timeline .why", "", odd, odd)
	require.Zero(t, eval[int](b, `document.querySelectorAll(":is(main, dialog) :is(img, b)").length`))
}

func TestAFinishedHolderIsNeitherRevokedNorOverdue(t *testing.T) {
	s, b := begin(t)
	grant := s.OK(t, harness.Acquire("nightly", harness.Claim{TTL: long, Owner: "cron-1", BlockOn: "expiry"}))
	b.open("ui?lock=nightly")
	b.want("#holders :is(.finished, .end, .block-on)", "Revoke…", "expiry")
	b.click("#holders .end")
	b.wantPart("#block-help", "leaves the lock blocked")
	b.press(kb.Escape)

	s.OK(t, harness.Finish("nightly", grant.Lease.Token, long))
	b.want("#holders :is(.finished, .end, .block-on)", "finished", "Release…")
	b.want("#timeline .outcome", "released")
	b.onEveryScreen("finished")

	// The replica's clock, as the page learns it, moves past the end of both leases.
	s.hold("working", "cron-2")
	b.beforeLoad(`{
		const realGet = Headers.prototype.get;
		Headers.prototype.get = function (name) { return name === "Date" ? new Date(Date.now() + 864e5).toUTCString() : realGet.call(this, name); };
	}`)
	b.open("ui")
	b.want("#rows :is(.finished, .lease span, .end)", "finished", "ending", "Release…", "", "overdue", "Revoke…")
	b.click("#rows .end")
	b.want("#confirm button", "Cancel", "Force release")
	b.want("#choice p:not(#finished-help)")
	b.proceed("run it again")
	b.want("#rows .name", "working")
}
