package ui_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/internal/keys"
	"example.com/zklock/tests/harness"
)

func TestWaitersAreInTheOrderOfServiceWithTheirPriorities(t *testing.T) {
	s, b := begin(t)
	s.hold("deploy", "ann")
	s.queue("deploy", "bob", 1)
	b.open("ui?lock=deploy")
	b.want("#queue .owner", "bob")
	for owner, priority := range map[string]int{"nightly-cleanup-of-old-images": -100, "hotfix": 10} {
		s.startWaiting("deploy", harness.Claim{Owner: owner, Priority: priority})
	}
	b.want("#queue :is(.owner, .priority)", "hotfix", "priority 10", "bob", "nightly-cleanup-of-old-images", "priority -100")
	b.onEveryScreen("priorities")
	b.click("#back")
	b.want("#rows :is(.first, .rank)", "next: hotfix", ", priority 10")
}

func TestUsage(t *testing.T) {
	var ring keyRing
	team := "billing" + strings.Repeat("x", 50)
	worker := ring.addAccess(keys.Access{Principal: team, Role: keys.Lock, Share: 0.25})
	admin := ring.add("ops", keys.Admin)
	s, b := beginWithKeys(t, &ring, "--max-stored", "64KiB", "--max-waiters", "400")
	for _, name := range []string{"a", "b"} {
		s.as(worker, harness.Acquire(name, harness.Claim{TTL: long}))
	}
	b.open("ui")
	b.signIn(worker)
	b.want("#attention-title", "Nothing needs a person")

	b.click("#to-usage")
	b.want("#principals :is(.principal, .share, .waiters, .leases)", team, "share 25%", "0 of 100", "2")
	b.wantPart("#principals .storage", "KiB of 16 KiB")
	b.wantPart("#total .storage", "KiB of 64 KiB")
	b.want("#rows .name")
	b.awaitIdle()
	reads := b.sent("/usage")
	b.advance(9 * time.Second)
	require.Equal(t, reads, b.sent("/usage"), "a replica may count every lock to answer")
	b.advance(time.Second)
	require.Equal(t, reads+1, b.sent("/usage"))

	// The first screen names a share that is nearly used up.
	harness.Eventually(t, func() error {
		claim := harness.Acquire(harness.NewKey(), harness.Claim{TTL: long})
		if answer := s.Send(t, claim.With("Authorization", "Bearer "+worker)); answer.Problem.Code != "over_quota" {
			return fmt.Errorf("there is still room: %v", answer)
		}
		return nil
	})
	b.click("#change-key")
	b.enterKey("Use another key", admin)
	b.want("#principal", "ops (admin)")
	b.click("#to-usage")
	b.want("#principals .principal", team, "ops")
	b.want("#health", "Ensemble reachable")
	b.onEveryScreen("usage")
	b.click("#usage .back")
	b.want("#concerns :is(.subject, .kind)", "Storage of "+team, "nearly full")
	b.onEveryScreen("nearly-full")
	b.click("#concerns .subject")
	b.wantAddress("ui?show=usage")
}
