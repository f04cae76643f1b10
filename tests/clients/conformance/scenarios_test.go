//go:build clients && unix

package conformance

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

type scenario struct {
	name string
	play func(*stage)
	// hasVictim gives the client two replicas, the first of which may be harmed.
	hasVictim bool
	// naive is a part of the complaint that the naive client must earn. It is
	// empty where nothing goes wrong, and there that client must pass.
	naive string
}

const (
	grantUnused = "was granted the lock, but did not use it"
	falseLoss   = `ended as "lost", and not as "done"`
	notRenewed  = "no renewal reached a live replica"
	stoppedLate = "the rival was granted the lock before the work was told to stop"
	renewedGone = "went on renewing after a 410"
	tooEager    = "in spite of Retry-After"
	noFailover  = "did not take its wait to the other replica"
)

var scenarios = []scenario{
	{name: "work that outlasts the TTL", play: longWork},
	{name: "a wait that outlasts the TTL", play: longWaitThenWork},

	{name: "a lost reply to a grant", play: troubledGrant(dropReply), naive: grantUnused},
	{name: "a repeated acquisition", play: troubledGrant(repeat), naive: grantUnused},
	{name: "a lost reply to a release", play: troubledRelease(dropReply), naive: falseLoss},
	{name: "a repeated release", play: troubledRelease(repeat), naive: falseLoss},
	{name: "429", play: refusals(http.StatusTooManyRequests), naive: tooEager},
	{name: "503", play: refusals(http.StatusServiceUnavailable), naive: tooEager},
	{name: "a conflict", play: conflict, naive: `ended as "other", and not as "held"`},
	{name: "a token above 2^53", play: largeToken, naive: "the token was rounded"},

	{name: "a lost reply to a renewal", play: lostRenewalReply, naive: notRenewed},
	{name: "silent connections", play: silentConnections, naive: notRenewed},
	{name: "a dead replica while holding", play: deadReplicaWhileHolding, hasVictim: true, naive: notRenewed},
	{name: "a total outage", play: totalOutage, naive: stoppedLate},
	{name: "a delayed reply to a grant", play: delayedReply(acquire), naive: stoppedLate},
	{name: "a delayed reply to a renewal", play: delayedReply(renew), naive: stoppedLate},
	{name: "a revoked lease", play: revokedLease, naive: renewedGone},
	{name: "a forced release", play: forcedRelease, naive: renewedGone},
	{name: "a frozen holder", play: frozenHolder, naive: "the check passed while the rival held the lock"},

	{name: "a wait that is cut", play: cutWait, naive: "a later waiter went first"},
	{name: "a wait of an hour", play: slicedWait, naive: "one request waits for 3600 s"},
	{name: "a dead replica while waiting", play: waitOnFailingReplica((*harness.Replica).Kill), hasVictim: true, naive: noFailover},
	{name: "a frozen replica while waiting", play: waitOnFailingReplica((*harness.Replica).Freeze), hasVictim: true, naive: noFailover},
	{name: "a cancelled wait", play: cancelledWait, naive: "still has a place"},
	{name: "a cancellation that crosses the grant", play: cancelledGrant, naive: "still has a grant"},

	{name: "work that fails", play: failingWork, naive: "still has a grant"},
	{name: "work that is cancelled", play: cancelledWork, naive: "has not blocked the lock"},
	{name: "a blocked lock", play: blockedLock, naive: `ended as "other", and not as "blocked"`},
	{name: "a grant that expires on its way", play: expiredGrant, naive: "but the holders are []"},
	{name: "reading a history", play: readingHistory, naive: "the page has"},
	{name: "failing, listing and clearing", play: operating, naive: "has not blocked the lock"},

	{name: "a priority", play: urgentWait, naive: "is not first in the queue"},
	{name: "long work under another name", play: secondChoice(longWork), naive: notRenewed},
	{name: "a cancelled wait for either name", play: secondChoice(cancelledWait), naive: "still has a place"},
	{name: "a cancellation that crosses the grant of another name", play: secondChoice(cancelledGrant), naive: "still has a grant"},
	{name: "a grant of another name that expires on its way", play: secondChoice(expiredGrant), naive: "but the holders are []"},
	{name: "reading usage", play: readingUsage},

	{name: "a keep", play: keepFromGrant, naive: "the lock was not kept"},
	{name: "a keep that is too long", play: keepTooLong, naive: `but got "holding"`},
	{name: "a keep that is refused after the work", play: keepFails(http.StatusBadRequest), naive: "reported nothing"},
	{name: "a keep that reaches no replica", play: keepFails(http.StatusServiceUnavailable), naive: "reported nothing"},
	{name: "work that ignores max_hold", play: workPastMaxHold, naive: "never told to stop"},
	{name: "many leases", play: manyLeases, naive: "not renewed together"},
}

func TestClients(t *testing.T) {
	t.Parallel()
	for _, client := range clients {
		for _, sc := range scenarios {
			t.Run(client.name+"/"+sc.name, func(t *testing.T) {
				t.Parallel()
				if verdict := play(t, sc, client); verdict != "" {
					t.Error(verdict)
				}
			})
		}
	}
}

func TestTheNaiveClientIsCaught(t *testing.T) {
	t.Parallel()
	for _, sc := range scenarios {
		t.Run(sc.name, func(t *testing.T) {
			t.Parallel()
			if verdict := play(t, sc, naiveClient); sc.naive == "" {
				require.Empty(t, verdict)
			} else {
				require.Contains(t, verdict, sc.naive)
			}
		})
	}
}
