package mutations_test

import (
	"io/fs"
	"os"
	"os/exec"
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
const queueSuite = "../zkstore/internal/queue"

var catches = []catch{
	{"a-write-on-a-session-that-is-too-old", "faults/scripted", "TestAGrantThroughAFollowerThatThenFreezesLastsItsFullTTL", "before the holder's deadline"},
	{"a-renewal-counted-from-its-arrival", "faults/scripted", "TestADelayedRenewalDoesNotMoveTheLeaseToAnOlderSession", "ends before its deadline"},
	{"two-grants-of-one-name-in-a-batch", "api", "TestReadersHoldTogetherAndDoNotStarveAWriter", "should have 20 item(s)"},
	{"a-writer-without-its-version-check", "faults/scripted", "TestOfTwoWaitersThatBothGetTheirTurnOneIsGranted", "conflicting holders"},
	{"a-reader-without-its-version-check", "faults/scripted", "TestOfTwoWaitersThatBothGetTheirTurnOneIsGranted", "conflicting holders"},
	{"a-grant-that-spares-its-place", "faults/scripted", "TestAReaderWhoseFirstAttemptIsHeldUpIsGrantedOnce", "one key got two tokens"},
	{"a-semaphore-one-over-its-limit", "api", "TestEveryHoldersLimitCounts", "want 409 held"},
	{"a-partial-grant", "api", "TestSeveralNamesAreGrantedAllOrNoneAndInTurn", "a partial grant"},
	{"a-revoked-lease-that-is-renewed", "faults/scripted", "TestARenewalThatWasOnItsWayLosesToARevocation", "a revoked lease was renewed"},
	{"an-expiry-that-comes-early", "api", "TestPromiseALeaseIsNeverCutShort", "before the holder's deadline"},
	{"a-format-1-holder-that-is-moved", "compat/format1", "TestAFormat1HolderIsRenewedInPlace", "was moved"},
	{"a-read-without-its-barrier", "faults/scripted", "TestAReplicaOnALaggingFollowerGivesNoStaleAnswer", "stale answer: GET"},
	{"410-from-a-stale-read", "faults/scripted", "TestAReplicaOnALaggingFollowerGivesNoStaleAnswer", "stale answer: POST"},
	{"a-lost-write-without-its-cutoff", "faults/scripted", "TestAWriteThatWasGivenUpCannotTakeTheLockLater", "want it free"},
	{"a-holder-found-without-its-token", "api", "TestARepeatedReleaseSparesTheNextHolder", ": 204 after"},
	{"node-name-without-its-nonce", "faults/scripted", "TestADelayedReleaseSparesTheNextHolder", "want it held by"},
	{"xids-that-count-from-one", "compat/format1", "TestAWriteIsNeverAnsweredWithAnothersOutcome", ": 200 after"},
	{"a-grant-that-follows-any-other", queueSuite, "TestGrantsInFlightTogetherFailBehindOneThatFails", "no such node"},
	{"a-release-inside-a-readers-grant", queueSuite, "TestNoReaderIsCalledBeforeAWritersReleaseIsApplied", "Should be false"},
	{"a-waiter-that-is-forgotten", "faults/random", shortFaultRun, "left waiting although there was room"},
	{"a-waiter-that-anybody-may-pass", "faults/random", shortFaultRun, "left waiting although there was room"},
	{"a-holder-that-never-pauses", "faults/random", shortFaultRun, "a 503 in a quiet period"},
	{"a-holder-that-is-created-once", "snapshots", "TestAReplayHidesNoHolder", "the replay hid"},
	{"a-holder-that-is-created-once", "faults/random", shortFaultRun, "hides the holder of token"},
	{"an-open-entry-that-is-created-once", "snapshots", "TestAReplayHidesNoEntryAndOpensNoBlockedLock", "the replay opened a blocked lock"},
	{"a-closed-entry-that-is-created-once", "snapshots", "TestAReplayHidesNoEntryAndOpensNoBlockedLock", `the history of "ended"`},
	{"a-grant-rule-that-ignores-a-block", "api", "TestABlockedLockIsRefusedToEverybodyUntilItIsCleared", `"replayed":false}; want 409 blocked`},
	{"a-failure-that-is-handed-over", "api", "TestAWaiterBesideTheHolderThatFailsIsNotGranted", "Should be true"},
	{"a-grant-taken-back-as-an-expiry", "faults/scripted", "TestAGrantThatIsTakenBackIsNotRecordedAndBlocksNothing", `"code":"blocked"`},
	{"a-finished-lease-that-is-renewed", "api", "TestAFinishedLeaseKeepsItsLocksAndCannotBeRenewed", `"replayed":false}; want 410`},
	{"a-stale-previous-hold", "api", "TestSharedHoldsAreInTheOrderOfTheirGrantsHoweverTheyEnd", `expected: "4"`},
	{"a-priority-that-raises-no-counter", queueSuite, "TestANewcomerElsewherePassesAWaiterThatIsListedAlready", "ahead of a higher priority"},
	{"a-low-priority-from-an-old-listing", queueSuite, "TestANewcomerBehindAnEqualRaisesNoCounterAndStillPasses", "ahead of a higher priority"},
	{"a-choice-that-keeps-its-other-places", queueSuite, "TestAPlaceThatNeedsOneLockHasOneTurnAtATime", "Should be empty"},
	{"a-choice-without-its-keyed-record", "faults/scripted", "TestAnAttemptThatIsHeldUpGetsNoSecondName", "one key got two names"},
	{"room-given-out-without-a-census", "../zkstore/internal/usage", "TestThreeReplicasTogetherStopOnePrincipalAtFourFifths", "is not less than"},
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

	// One copy serves them all, so that Go's build cache does too.
	tree := copyProject(t)
	history, err := exec.Command("git", "rev-parse", "--absolute-git-dir").Output()
	require.NoError(t, err, "tests/compat/format1 builds an earlier release from git's history")
	run := func(name string, args ...string) (string, error) {
		cmd := exec.CommandContext(t.Context(), name, args...)
		cmd.Dir = tree
		cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "ZKLOCK_TEST_") })
		if name == "go" {
			cmd.Env = append(cmd.Env, "GIT_DIR="+strings.TrimSpace(string(history)), "ZOOKEEPER_HOME="+zooKeeper.Home)
		}
		output, err := cmd.CombinedOutput()
		return string(output), err
	}
	for _, c := range catches {
		t.Run(c.patch+"/"+c.suite, func(t *testing.T) {
			patch := "tests/mutations/patches/" + c.patch + ".patch"
			output, err := run("git", "apply", patch)
			require.NoError(t, err, "the patch no longer fits the code: %s", output)
			defer func() {
				output, err := run("git", "apply", "--reverse", patch)
				require.NoError(t, err, output)
			}()
			// Every ZooKeeper from 3.9.4 on has that change, and none of those needs the setting.
			if strings.HasSuffix(c.patch, replayBreak) && zooKeeper.NeedsSnapshotSync() {
				t.Logf("NOT TRIED: the ZooKeeper in %s may lack ZOOKEEPER-4846, and then hides no holder", zooKeeper.Home)
				return
			}
			words := strings.Fields(c.test)
			args := append([]string{"test", "-vet=off", "-count=1", "-run", "^" + words[0] + "$", "./tests/" + c.suite, "-args"}, words[1:]...)
			for attempt := range attempts {
				output, err = run("go", args...)
				if err != nil && strings.Contains(output, c.verdict) {
					t.Logf("caught at attempt %d", attempt+1)
					return
				}
			}
			t.Fatalf("%s did not catch it:\n%s", c.test, output)
		})
	}
}

func copyProject(t *testing.T) string {
	source, target := os.DirFS("../.."), t.TempDir()
	require.NoError(t, fs.WalkDir(source, ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case slices.Contains([]string{".git", "bin", "clients", "dist", "artifacts"}, path) && entry.IsDir():
			return fs.SkipDir
		case entry.IsDir():
			return os.MkdirAll(filepath.Join(target, path), 0o700)
		case path == ".git" || !entry.Type().IsRegular():
			return nil
		}
		content, err := fs.ReadFile(source, path)
		if err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(target, path), content, 0o600)
	}))
	return target
}
