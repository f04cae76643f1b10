package ui_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"example.com/zklock/tests/harness"
)

func (s *site) record(name, owner string) harness.Answer {
	s.t.Helper()
	return s.OK(s.t, harness.Acquire(name, harness.Claim{TTL: long, Owner: owner, History: true}))
}

func TestTheTimelineSaysHowEachHoldEnded(t *testing.T) {
	s, b := begin(t)
	const name = "deploy/a%2Fb?c#d"
	s.OK(t, harness.Acquire(name, harness.Claim{TTL: time.Second, Owner: "died", History: true}))
	s.OK(t, s.OK(t, harness.Acquire(name, harness.Claim{
		TTL: long, Wait: long, Owner: "reader", Mode: "shared", History: true, Metadata: map[string]string{"reason": "release 2.4"},
	})).Release())
	s.OK(t, s.record(name, "broke").Release().Query("end", "failed").Query("reason", "exit status 1"))

	// The lock is free, so only its name leads to it.
	b.open("ui")
	b.want("#empty h2", "No locks are held")
	b.click("#open-name")
	b.paste(" " + name + " ")
	b.press(kb.Enter)
	b.want("#free", "Nobody holds this lock.")
	b.want("#timeline :is(.owner, .mode, .outcome)", "broke", "failed", "reader", "shared", "released", "died", "expired")
	b.want("#timeline :is(.verb, .why:not(:empty))",
		"Acquired", "Failed", "exit status 1", "Acquired", "release 2.4", "Released", "Acquired", "Expired")
	b.want("#history button")

	stuck := s.record(name, "stuck")
	b.want("#timeline li:first-child :is(.owner, .outcome, .token, .verb)", "stuck", "holding", tokenOf(stuck), "Acquired")
	b.click("#holders .end")
	b.forceRelease("its host is off")
	b.want("#timeline li:first-child :is(.outcome, .verb, .why:not(:empty))", "forced", "Acquired", "Forced out", "its host is off")
	b.onEveryScreen("timeline")

	b.open("ui?lock=never")
	b.wantPart("#no-holds", "No hold is recorded")
	for name, complaint := range map[string]string{"a//b": "segment", "..": "not a lock name"} {
		b.open("ui?lock=" + name)
		b.wantPart("#trouble", complaint)
	}
}

// Only an expiry while no replica runs has no time, so the proxy plays these.
func TestTheTimelineInventsNoTime(t *testing.T) {
	s, b := begin(t)
	s.intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path != "/history/job" {
			return false
		}
		_, _ = w.Write([]byte(`{"holds":[
			{"token":9223372036854775805,"mode":"exclusive","acquired_at":"2026-03-01T04:00:00Z","end":"expired"},
			{"token":7,"mode":"exclusive","acquired_at":"2026-03-01T03:10:00Z","end":"released","ended_at":"2026-03-01T03:14:07Z"}]}`))
		return true
	})
	b.open("ui?lock=job")
	b.want("#timeline :is(.length, .token)", "", "9223372036854775805", "after 4m 07s", "7")
	b.want("#timeline li:first-child .steps > :last-child .when", "at an unknown time")
	b.wantPart("#timeline li:last-child .steps > :last-child .when", ":07")
}

func TestOlderHoldsComeInPages(t *testing.T) {
	s, b := begin(t)
	var owners []string
	for i := range 52 {
		owners = slices.Insert(owners, 0, fmt.Sprint("run-", i))
		s.OK(t, s.record("job", owners[0]).Release())
	}
	b.open("ui?lock=job")
	b.want("#timeline .owner", owners[:25]...)
	b.click("#older")
	b.want("#timeline .owner", owners[25:50]...)
	b.wantFocus("#history-title")
	b.wantInView("#history-title")
	b.click("#older")
	b.want("#timeline .owner", owners[50:]...)
	b.want("#history [aria-disabled=true]", "Older")
	run(b, chromedp.Reload())
	b.want("#timeline .owner", owners[50:]...)
	b.click("#newer")
	b.want("#timeline .owner", owners[25:50]...)

	// Another lock's history begins at its own start.
	s.record("other", "newest")
	b.click("#back")
	b.click("#rows .name")
	b.want("#timeline .owner", "newest")
}

func TestALockIsShownWithoutItsHistory(t *testing.T) {
	s, b := begin(t)
	s.record("job", "worker")
	s.fail("/history/")
	b.open("ui?lock=job")
	b.wantPart("#history-trouble", "status 502")
	b.want("#holders .owner", "worker")
	b.want("#no-holds")

	s.mend()
	b.want("#timeline .owner", "worker")
	b.want("#history-trouble")

	// A history that hangs is marked as late, and does not hold up the rest.
	b.awaitIdle()
	b.manual = true
	s.hang("/history/")
	b.advance(2 * time.Second)
	b.wantTrue(`probe.busy === 1`)
	s.queue("job", "next", 1)
	b.advance(4 * time.Second)
	b.want("#queue .owner", "next")
	b.want("#health", "Ensemble reachable")
	b.wantPart("#history-trouble", "late")
	b.want("#history.stale .owner", "worker")
}
