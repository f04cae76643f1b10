package mutations_test

import (
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/zklock/internal/ensemble"
)

// A catch is a test that must fail once a patch is applied.
type catch struct {
	patch   string
	suite   string
	test    string // with any flags that it needs
	verdict string // part of the failure, so that failing for another reason does not count
}

// replayBreak ends the name of each patch that does harm only on a ZooKeeper that has ZOOKEEPER-4846.
const replayBreak = "-created-once"

const shortFaultRun = "TestFaults -servers=3 -duration=5s"

// queueSuite can order steps in ways that real servers cannot be made to.
const queueSuite = "zkstore/internal/queue"

var catches = []catch{
	{"a-write-on-a-session-that-is-too-old", "tests/faults/scripted", "TestAGrantThroughAFollowerThatThenFreezesLastsItsFullTTL", "before the holder's deadline"},
	{"a-renewal-counted-from-its-arrival", "tests/faults/scripted", "TestADelayedRenewalDoesNotMoveTheLeaseToAnOlderSession", "ends before its deadline"},
	{"two-grants-of-one-name-in-a-batch", "tests/api", "TestReadersHoldTogetherAndDoNotStarveAWriter", "should have 20 item(s)"},
	{"a-writer-without-its-version-check", "tests/faults/scripted", "TestOfTwoWaitersThatBothGetTheirTurnOneIsGranted", "conflicting holders"},
	{"a-reader-without-its-version-check", "tests/faults/scripted", "TestOfTwoWaitersThatBothGetTheirTurnOneIsGranted", "conflicting holders"},
	{"a-grant-that-spares-its-place", "tests/faults/scripted", "TestAReaderWhoseFirstAttemptIsHeldUpIsGrantedOnce", "one key got two tokens"},
	{"a-semaphore-one-over-its-limit", "tests/api", "TestEveryHoldersLimitCounts", "want 409 held"},
	{"a-partial-grant", "tests/api", "TestSeveralNamesAreGrantedAllOrNoneAndInTurn", "a partial grant"},
	{"a-revoked-lease-that-is-renewed", "tests/faults/scripted", "TestARenewalThatWasOnItsWayLosesToARevocation", "a revoked lease was renewed"},
	{"an-expiry-that-comes-early", "tests/api", "TestPromiseALeaseIsNeverCutShort", "before the holder's deadline"},
	{"a-format-1-holder-that-is-moved", "tests/compat/format1", "TestAFormat1HolderIsRenewedInPlace", "was moved"},
	{"a-read-without-its-barrier", "tests/faults/scripted", "TestAReplicaOnALaggingFollowerGivesNoStaleAnswer", "stale answer: GET"},
	{"410-from-a-stale-read", "tests/faults/scripted", "TestAReplicaOnALaggingFollowerGivesNoStaleAnswer", "stale answer: POST"},
	{"a-lost-write-without-its-cutoff", "tests/faults/scripted", "TestAWriteThatWasGivenUpCannotTakeTheLockLater", "want it free"},
	{"a-holder-found-without-its-token", "tests/api", "TestARepeatedReleaseSparesTheNextHolder", ": 204 after"},
	{"node-name-without-its-nonce", "tests/faults/scripted", "TestADelayedReleaseSparesTheNextHolder", "want it held by"},
	{"xids-that-count-from-one", "tests/compat/format1", "TestAWriteIsNeverAnsweredWithAnothersOutcome", ": 200 after"},
	{"a-grant-that-follows-any-other", queueSuite, "TestGrantsInFlightTogetherFailBehindOneThatFails", "no such node"},
	{"a-release-inside-a-readers-grant", queueSuite, "TestNoReaderIsCalledBeforeAWritersReleaseIsApplied", "Should be false"},
	{"a-waiter-that-is-forgotten", "tests/faults/random", shortFaultRun, "left waiting although there was room"},
	{"a-waiter-that-anybody-may-pass", "tests/faults/random", shortFaultRun, "left waiting although there was room"},
	{"a-holder-that-never-pauses", "tests/faults/random", shortFaultRun, "a 503 in a quiet period"},
	{"a-holder-that-is-created-once", "tests/snapshots", "TestAReplayHidesNoHolder", "the replay hid"},
	{"a-holder-that-is-created-once", "tests/faults/random", shortFaultRun, "hides the holder of token"},
	{"an-open-entry-that-is-created-once", "tests/snapshots", "TestAReplayHidesNoEntryAndOpensNoBlockedLock", "the replay opened a blocked lock"},
	{"a-closed-entry-that-is-created-once", "tests/snapshots", "TestAReplayHidesNoEntryAndOpensNoBlockedLock", `the history of "ended"`},
	{"a-grant-rule-that-ignores-a-block", "tests/api", "TestABlockedLockIsRefusedToEverybodyUntilItIsCleared", `"replayed":false}; want 409 blocked`},
	{"a-failure-that-is-handed-over", "tests/api", "TestAWaiterBesideTheHolderThatFailsIsNotGranted", "Should be true"},
	{"a-grant-taken-back-as-an-expiry", "tests/faults/scripted", "TestAGrantThatIsTakenBackIsNotRecordedAndBlocksNothing", `"code":"blocked"`},
	{"a-finished-lease-that-is-renewed", "tests/api", "TestAFinishedLeaseKeepsItsLocksAndCannotBeRenewed", `"replayed":false}; want 410`},
	{"a-stale-previous-hold", "tests/api", "TestSharedHoldsAreInTheOrderOfTheirGrantsHoweverTheyEnd", `expected: "4"`},
	{"a-priority-that-raises-no-counter", queueSuite, "TestANewcomerElsewherePassesAWaiterThatIsListedAlready", "ahead of a higher priority"},
	{"a-low-priority-from-an-old-listing", queueSuite, "TestANewcomerBehindAnEqualRaisesNoCounterAndStillPasses", "ahead of a higher priority"},
	{"a-choice-that-keeps-its-other-places", queueSuite, "TestAPlaceThatNeedsOneLockHasOneTurnAtATime", "Should be empty"},
	{"a-choice-without-its-keyed-record", "tests/faults/scripted", "TestAnAttemptThatIsHeldUpGetsNoSecondName", "one key got two names"},
	{"room-given-out-without-a-census", "zkstore/internal/usage", "TestThreeReplicasTogetherStopOnePrincipalAtFourFifths", "is not less than"},
}

// attempts allows for luck: a follower may report a touch in the instant
// before it is frozen, and the mistake then does no harm.
const attempts = 5

func TestEachDeliberateBreakIsCaught(t *testing.T) {
	patches, err := filepath.Glob("patches/*.patch")
	require.NoError(t, err)
	for _, patch := range patches {
		name := strings.TrimSuffix(filepath.Base(patch), ".patch")
		require.True(t, slices.ContainsFunc(catches, func(c catch) bool { return c.patch == name }), "no test has to catch %s", name)
	}
	zooKeeper, err := ensemble.Find("")
	require.NoError(t, err)

	suites := &suites{dir: t.TempDir(), programs: map[string]string{}}
	for _, c := range catches {
		t.Run(c.patch+"/"+path.Base(c.suite), func(t *testing.T) {
			if c.test != shortFaultRun { // That needs quiet periods, and so the whole machine.
				t.Parallel()
			}
			overlay := overlayOf(t, c.patch)
			// Every ZooKeeper from 3.9.4 on has that change, and none of those needs the setting.
			if strings.HasSuffix(c.patch, replayBreak) && zooKeeper.NeedsSnapshotSync() {
				t.Logf("NOT TRIED: the ZooKeeper in %s may lack ZOOKEEPER-4846, and then hides no holder", zooKeeper.Home)
				return
			}
			if c.test == shortFaultRun && testing.Short() {
				t.Log("NOT TRIED: -short leaves out the fault runs")
				return
			}
			runTest := suites.build(t, c, overlay)
			var output string
			for attempt := range attempts {
				var err error
				output, err = runTest()
				if err != nil && strings.Contains(output, c.verdict) {
					t.Logf("caught at attempt %d", attempt+1)
					return
				}
			}
			t.Fatalf("%s did not catch it:\n%s", c.test, output)
		})
	}
}
