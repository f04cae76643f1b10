package ui_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

func TestASemaphoreShowsItsSlotsAndItsLowestLimit(t *testing.T) {
	s, b := begin(t)
	take := func(owner string, limit int) harness.Answer {
		return s.OK(t, harness.Acquire("exports", harness.Claim{TTL: long, Owner: owner, Mode: "shared", MaxHolders: limit}))
	}
	take("first", 10)
	gone := take("second", 10)
	take("third", 4)
	s.OK(t, gone.Release())

	b.open("ui")
	b.want("#rows .mode", "2 of 4")
	b.click("#rows .name")
	b.want("#occupancy", "Semaphore: 2 of 4 in use")
	b.want("#holders :is(.owner, .slot, .limit)", "first", "0", "10", "third", "2", "4")
	b.shoot("semaphore")

	b.click("#holders article:last-child .end")
	b.proceed("hung")
	b.want("#holders .revoked", "", "revoked")
	b.click("#back")
	b.want("#rows .revoked", "1 revoked")
}

func TestAGrantOfSeveralNamesLinksThemAndEndsAsOne(t *testing.T) {
	s, b := begin(t)
	const odd = "b/<i>&x"
	s.OK(t, harness.Acquire("a", harness.Claim{TTL: long, Owner: "mover", Also: []string{"c", odd}}))
	b.open("ui")
	b.want("#rows .companions", "with "+odd+" and 1 more", "with a and 1 more", "with a and 1 more")
	b.click("#rows .name")
	b.want("#holders .names a", odd, "c")
	b.want("#holders .slot")
	b.click("#holders .names a")
	b.want("#lock-name", odd)
	b.want("#holders .names a", "a", "c")

	b.click("#holders .end")
	b.want("#confirm .names", "a\nc")
	b.shoot("several")
	b.forceRelease("hung")
	b.want("#free", "Nobody holds this lock.")
	s.WantFree(t, "a")
	s.WantFree(t, "c")
}

func TestALongLeaseAndItsReasonAreReadable(t *testing.T) {
	s, b := begin(t)
	reason := "<b>frozen</b> for the audit" + strings.Repeat(", and then some", 12)
	grant := s.OK(t, harness.Acquire("deploy", harness.Claim{
		TTL: 36*time.Hour + 30*time.Minute, Owner: "dana", Metadata: map[string]string{"reason": reason},
	}))
	b.open("ui")
	b.want("#rows .reason", reason)
	b.want("#rows .lease span", "1d 12h")
	b.onEveryScreen("long")

	b.click("#rows .name")
	b.want("#holders :is(.reason, .ttl)", reason, "1d 12h 30m")
	s.OK(t, harness.Lengthen("deploy", grant.Lease.Token, 7*24*time.Hour))
	b.want("#holders :is(.lease span, .ttl)", "6d 23h", "7d")
	b.click("#holders .end")
	b.wantPart("#revoke-help", "7d, so")
}

func TestHoldersAndWaitersPastTheFirstHundredAreInReach(t *testing.T) {
	s, b := begin(t)
	reader := func(owner string) harness.Request {
		return harness.Acquire("catalog", harness.Claim{TTL: long, Owner: owner, Mode: "shared"})
	}
	s.AllOK(t, 100, func(i int) harness.Request { return reader(fmt.Sprint("reader-", i)) })
	last := s.OK(t, reader("last reader"))
	for range 99 {
		s.startWaiting("catalog", harness.Claim{TTL: long})
	}
	s.queue("catalog", "writer", 100)
	s.queue("catalog", "last writer", 101)

	b.open("ui?lock=catalog")
	b.want("#lock h2", "Holders (1 to 100 of 101)", "Queue (1 to 100 of 101)")
	b.click("#later-holders")
	b.want("#holders .owner", "last reader")
	b.wantInView("#holders-title")
	b.click("#later-waiters")
	b.want("#queue .owner", "last writer")
	run(b, chromedp.Reload())
	b.want("#lock h2", "Holders (101 to 101 of 101)", "Queue (101 to 101 of 101)")
	require.Equal(t, 101, eval[int](b, `document.getElementById("queue").start`))
	b.onEveryScreen("later-holders")

	b.click("#holders .end")
	b.forceRelease("hung")
	b.wantPart("#notice", "last reader (token "+tokenOf(last))
	b.want("#holders-title", "Holders (100, but none on this page)")
	b.click("#earlier-holders")
	b.want("#holders-title", "Holders (100)")
}
