package production_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

func failure(grant harness.Answer) harness.Request {
	return harness.Fail(grant.Lease.Name, grant.Lease.Token).Keyed()
}

func clearing(grant harness.Answer) harness.Request {
	return harness.Clear(grant.Lease.Name, grant.Lease.Token).Query("reason", "repaired").Keyed()
}

func TestAKeySeesAndClearsOnlyWhatItMay(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "keys")
	ann, annInA := keygen(t, file, "ann", "--prefix", "*"), keygen(t, file, "ann", "--prefix", "a/")
	annReading := keygen(t, file, "ann", "--role", "read", "--prefix", "a/")
	bob := keygen(t, file, "bob", "--prefix", "*")
	ops, opsInA := keygen(t, file, "ops", "--role", "admin"), keygen(t, file, "ops", "--role", "admin", "--prefix", "a/")
	replica := start(t, harness.NewRoot(), "--keys", file)

	block := func(t *testing.T, name string, also ...string) harness.Answer {
		grant := replica.OK(t, ann.on(harness.TakeBlocking(name, also...)))
		replica.OK(t, ann.on(failure(grant)))
		return grant
	}
	refuse := func(t *testing.T, r harness.Request, keys ...apiKey) {
		t.Helper()
		for _, key := range keys {
			refusal := replica.Send(t, key.on(r)).WantProblem(t, http.StatusForbidden, "forbidden")
			require.NotContains(t, string(refusal.Body), "hidden")
		}
		replica.Send(t, r).WantProblem(t, http.StatusUnauthorized, "unauthorized")
	}
	state := func(t *testing.T, name string) string {
		return replica.OK(t, ops.on(harness.Inspect(name))).State.State
	}
	onlyHold := func(t *testing.T, key apiKey, name string) harness.Hold {
		holds := replica.OK(t, key.on(harness.History(name))).History.Holds
		require.Len(t, holds, 1)
		return holds[0]
	}

	t.Run("history and the list of blocks keep to its prefixes", func(t *testing.T) {
		block(t, "a/seen")
		block(t, "b/unseen")
		for _, key := range []apiKey{annReading, annInA, opsInA, bob} {
			require.Equal(t, "ann", onlyHold(t, key, "a/seen").Principal)
		}
		refuse(t, harness.History("b/unseen"), annReading, annInA, opsInA)
		refuse(t, harness.History("b/never-held"), annReading)
		blocked := harness.List("", 0, "").Query("state", "blocked")
		require.Len(t, replica.OK(t, bob.on(blocked)).Page.Locks, 2)
		locks := replica.OK(t, annReading.on(blocked)).Page.Locks
		require.Len(t, locks, 1)
		require.Equal(t, "a/seen", locks[0].Name)
	})
	t.Run("a lock key clears its principal's block, and an admin's any", func(t *testing.T) {
		for principal, key := range map[string]apiKey{"ann": annInA, "ops": opsInA} {
			name := "a/for-" + principal
			grant := block(t, name)
			refuse(t, clearing(grant), bob, annReading)
			require.Equal(t, "blocked", state(t, name))
			replica.OK(t, key.on(clearing(grant)))
			require.Equal(t, "free", state(t, name))
			require.Equal(t, principal, onlyHold(t, annReading, name).ClearedBy)
		}
		refuse(t, clearing(block(t, "b/outside")), annInA, opsInA)
	})
	t.Run("the repeat of a clearing is its own principal's", func(t *testing.T) {
		request := clearing(block(t, "a/repeat"))
		replica.OK(t, ann.on(request))
		replica.OK(t, ann.on(request))
		replica.Send(t, bob.on(request)).WantProblem(t, http.StatusGone, "not_holder")
	})
	t.Run("a block of several names needs them all", func(t *testing.T) {
		grant := block(t, "a/both", "b/hidden")
		for _, r := range []harness.Request{harness.Inspect("a/both"), harness.History("a/both"), harness.List("", 0, ""), harness.TakeBlocking("a/both")} {
			answer := replica.Send(t, annInA.on(r)).Want(t, http.StatusOK, http.StatusConflict)
			require.Contains(t, string(answer.Body), fmt.Sprint(grant.Lease.Token))
			require.NotContains(t, string(answer.Body), "hidden")
		}
		refuse(t, clearing(grant), annInA, opsInA)
		require.Equal(t, []string{"blocked", "blocked"}, []string{state(t, "a/both"), state(t, "b/hidden")})
		replica.OK(t, ann.on(clearing(grant)))
		require.Equal(t, []string{"free", "free"}, []string{state(t, "a/both"), state(t, "b/hidden")})
	})
	t.Run("another principal's release is forced, and blocks nothing", func(t *testing.T) {
		for _, end := range []string{"released", "failed"} {
			name := "a/" + end
			release := replica.OK(t, ann.on(harness.TakeBlocking(name))).Release().Query("end", end).Query("reason", "stuck")
			refuse(t, release, bob)
			replica.OK(t, ops.on(release))
			hold := onlyHold(t, annReading, name)
			require.Equal(t, []string{"ann", "forced", "ops", "stuck"}, []string{hold.Principal, hold.End, hold.EndedBy, hold.EndReason})
			require.Equal(t, "free", state(t, name))
		}
	})
}

// endLine is an audit line, as far as it says how a hold ended.
type endLine struct {
	Event, Name, Principal, Reason, End string
	Token                               int64
	Blocked, Forced                     bool
	Holder                              string  `json:"holder_principal"`
	KeepSeconds                         float64 `json:"keep_seconds"`
}

func endLines(t *testing.T, replica *harness.Replica, events ...string) (lines []endLine) {
	t.Helper()
	for text := range strings.Lines(logOf(t, replica)) {
		if strings.HasSuffix(text, `"message":"audit"}`+"\n") {
			var line endLine
			require.NoError(t, json.Unmarshal([]byte(text), &line))
			if slices.Contains(events, line.Event) {
				lines = append(lines, line)
			}
		}
	}
	return lines
}

// stop makes the replica write the rest of its log.
func stop(t *testing.T, replica *harness.Replica) {
	t.Helper()
	require.NoError(t, replica.Terminate())
	require.Zero(t, replica.ExitStatus(t))
}

func TestAuditLinesSayHowAHoldEnded(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "keys")
	ann, ops := keygen(t, file, "ann", "--prefix", "*"), keygen(t, file, "ops", "--role", "admin")
	replica := start(t, harness.NewRoot(), "--keys", file)
	var grant harness.Answer
	var want []endLine
	take := func(name string) { grant = replica.OK(t, ann.on(harness.TakeBlocking(name))) }
	send := func(r harness.Request, line endLine) {
		replica.OK(t, r.Keyed())
		line.Name = grant.Lease.Name
		line.Token = grant.Lease.Token
		line.Holder = "ann"
		want = append(want, line)
	}

	take("done")
	send(ann.on(grant.Release()), endLine{Event: "release", Principal: "ann", End: "released"})
	take("kept")
	send(ann.on(harness.Finish("kept", grant.Lease.Token, harness.Long)), endLine{Event: "release", Principal: "ann", End: "released", KeepSeconds: harness.Long.Seconds()})
	take("forced")
	send(ops.on(failure(grant)), endLine{Event: "release", Principal: "ops", End: "forced", Forced: true})
	grant = replica.OK(t, ann.on(harness.Take("harmless")))
	send(ann.on(failure(grant)), endLine{Event: "release", Principal: "ann", End: "failed"})
	take("failed")
	send(ann.on(failure(grant).Query("reason", "exit status 1")), endLine{Event: "release", Principal: "ann", End: "failed", Reason: "exit status 1", Blocked: true})
	send(ops.on(clearing(grant)), endLine{Event: "clear", Principal: "ops", Reason: "repaired", Forced: true})
	replica.Send(t, ops.on(clearing(grant))).Want(t, http.StatusGone)

	stop(t, replica)
	require.ElementsMatch(t, want, endLines(t, replica, "release", "clear", "expiry"))
}

func TestAnExpiryIsAuditedUnlessTheHolderHadFinished(t *testing.T) {
	t.Parallel()
	replica := start(t, harness.NewRoot())
	// An expiry has no line if ZooKeeper comes first, so a busy machine needs several rounds.
	round := 0
	harness.Eventually(t, func() error {
		round++
		finished, plain, blocking := fmt.Sprint("finished/", round), fmt.Sprint("plain/", round), fmt.Sprint("blocking/", round)
		replica.OK(t, harness.Finish(finished, replica.OK(t, harness.TakeBlocking(finished)).Lease.Token, 2*time.Second))
		replica.OK(t, harness.Acquire(plain, harness.Claim{TTL: 2 * time.Second, History: true}))
		replica.OK(t, harness.Acquire(blocking, harness.Claim{TTL: 2 * time.Second, BlockOn: "expiry"}))
		replica.AwaitBlock(t, blocking)
		replica.OK(t, harness.Acquire(finished, harness.Claim{TTL: harness.Long, Wait: harness.Long}))
		lines := endLines(t, replica, "expiry")
		for _, kind := range []string{"plain/", "blocking/"} {
			if !slices.ContainsFunc(lines, func(line endLine) bool { return strings.HasPrefix(line.Name, kind) }) {
				return errors.New("no expiry line names " + kind)
			}
		}
		return nil
	})
	stop(t, replica)
	for _, line := range endLines(t, replica, "expiry") {
		require.NotContains(t, line.Name, "finished/")
		require.Equal(t, endLine{Event: "expiry", Name: line.Name, Token: line.Token, End: "expired", Blocked: strings.HasPrefix(line.Name, "blocking/")}, line)
	}
}

func TestEveryReplicaCountsTheBlockedLocks(t *testing.T) {
	t.Parallel()
	root := harness.NewRoot()
	first, second := start(t, root), start(t, root)
	wantBlocked := func(count int) {
		t.Helper()
		for _, replica := range []*harness.Replica{first, second} {
			awaitMetrics(t, replica, fmt.Sprint("zklock_blocked_locks ", count))
		}
	}
	first.OK(t, harness.TakeBlocking("working"))
	one, two := first.OK(t, harness.TakeBlocking("a")), first.OK(t, harness.TakeBlocking("b", "c"))
	wantBlocked(0)
	first.OK(t, failure(one))
	first.OK(t, failure(two))
	wantBlocked(3)
	second.OK(t, clearing(one))
	second.OK(t, clearing(two))
	wantBlocked(0)
}
