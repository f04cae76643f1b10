package ui_test

import (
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
	b.click("#revoke")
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
	b.click("#release")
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
	require.True(t, eval[bool](b, fits))
	b.shoot("long")
	run(b, chromedp.EmulateViewport(375, 760))
	require.True(t, eval[bool](b, fits))

	b.click("#rows .name")
	b.want("#holders :is(.reason, .ttl)", reason, "1d 12h 30m")
	s.OK(t, harness.Lengthen("deploy", grant.Lease.Token, 7*24*time.Hour))
	b.want("#holders :is(.lease span, .ttl)", "6d 23h", "7d")
	b.click("#holders .end")
	b.wantPart("#revoke-help", "7d, so")
	b.shoot("phone-confirm")
}
