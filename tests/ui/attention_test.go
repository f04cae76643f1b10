package ui_test

import (
	"fmt"
	"net/http"
	"regexp"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

func TestTheFirstScreenNamesBlocksFromAnyPage(t *testing.T) {
	s, b := begin(t)
	names := s.holdMany("a/", 25)
	b.open("ui")
	b.want("#attention :is(h2, #attention-note)", "Nothing needs a person", "No lock is blocked, and there is room.")

	s.block("z/migrate", "deploy-3", "exit status 1")
	s.queue("z/migrate", "deploy-4", 1)
	b.want("#attention :is(h2, .subject, .kind, .why)", "Needs a person", "z/migrate", "blocked", "1 waiting · deploy-3 failed: exit status 1")
	b.want("#rows .name", names...)
	b.wantInView("#attention")
	b.click("#concerns .subject")
	b.click("#offer-clear")
	b.proceed("repaired")
	b.wantPart("#notice", "Cleared")
	b.click("#back")
	b.want("#attention-title", "Nothing needs a person")

	for i := range 7 {
		s.block(fmt.Sprint("z/", i), "deploy-3", "")
	}
	b.want("#concerns .subject", "z/0", "z/1", "z/2", "z/3", "z/4")
	b.want("#attention-note", "More locks are blocked.")
	b.onEveryScreen("attention")
	b.click("#all-blocked")
	b.want("#rows .name", "z/0", "z/1", "z/2", "z/3", "z/4", "z/5", "z/6")
}

func TestTheFirstScreenNamesALongWaitEvenBehindAHigherPriority(t *testing.T) {
	s, b := begin(t)
	s.hold("deploy", "ann")
	s.queue("deploy", "hotfix", 1)
	s.startWaiting("deploy", harness.Claim{Owner: "cleanup", Priority: -1})
	s.AwaitWaiters(t, "deploy", 2)
	page := s.OK(t, harness.List("", 0, "")).Body
	b.open("ui")
	b.want("#attention-title", "Nothing needs a person")

	anHourAgo := time.Now().Add(-time.Hour).UTC().Format(time.RFC3339)
	page = regexp.MustCompile(`("owner":"cleanup","since":")[^"]*`).ReplaceAll(page, []byte("${1}"+anHourAgo))
	s.intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.RawQuery == "limit=25" {
			_, _ = w.Write(page)
		}
		return r.URL.RawQuery == "limit=25"
	})
	b.want("#concerns :is(.subject, .kind, .why)", "deploy", "long wait", "2 waiting · held by ann")
}

func TestTheFirstScreenVouchesOnlyForWhatItHasChecked(t *testing.T) {
	s, b := begin(t)
	b.open("ui")
	b.want("#attention-title", "Nothing needs a person")
	b.awaitIdle()
	searches, counts := b.sent("state=blocked"), b.sent("/usage")
	b.advance(9 * time.Second)
	b.awaitIdle()
	require.Equal(t, searches+counts, b.sent("state=blocked")+b.sent("/usage"), "these cost more than a page")

	s.fail("/usage")
	b.wantPart("#attention-note", "The check of usage failed")
	b.want("#attention-title", "Blocks and room")

	s.intercept(func(w http.ResponseWriter, r *http.Request) bool {
		searching := r.URL.Query().Has("state")
		if searching {
			_, _ = w.Write([]byte(`{"locks":[],"next_cursor":"more"}`))
		}
		return searching
	})
	b.wantPart("#attention-note", "others may be blocked")
	b.want("#attention :is(h2, a)", "Blocks and room", "List the blocked locks")
}

// Its screenshot is docs/ui.png.
func TestEveryKindOfLockIsOnTheFirstScreen(t *testing.T) {
	s, b := begin(t)
	s.block("db/migrate", "ci-run-8836", "exit status 1")
	s.queue("db/migrate", "ci-run-8840", 1)
	s.OK(t, harness.Acquire("account-42", harness.Claim{TTL: long, Owner: "billing-7", Also: []string{"account-77"}}))
	s.OK(t, harness.Acquire("deploy/production", harness.Claim{TTL: long, Owner: "ci-run-8841", Metadata: map[string]string{"reason": "release 2.4"}}))
	s.startWaiting("deploy/production", harness.Claim{Owner: "hotfix", Priority: 10})
	s.queue("deploy/production", "ci-run-8842", 2)
	for i := range 3 {
		s.OK(t, harness.Acquire("gpus", harness.Claim{TTL: time.Hour, Owner: fmt.Sprint("trainer-", i+1), Mode: "shared", MaxHolders: 4}))
	}
	s.OK(t, harness.Finish("nightly", s.hold("nightly", "cron-host-3").Lease.Token, 20*time.Hour))

	run(b, chromedp.EmulateViewport(desktopWidth, 690, chromedp.EmulateScale(1.5)))
	b.open("ui")
	b.want("#rows .mode", "exclusive", "exclusive", "blocked", "exclusive", "3 of 4", "exclusive")
	b.want("#attention :is(h2, .subject, #attention-note:not(:empty))", "Needs a person", "db/migrate")
	b.wantInView("#table")
	b.shoot("readme")
	b.onEveryScreen("kinds")
}
