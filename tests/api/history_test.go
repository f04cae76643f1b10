package api_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

func recorded(name, owner string) harness.Request {
	return harness.Acquire(name, harness.Claim{TTL: harness.Long, Owner: owner, History: true, Key: harness.NewKey()})
}

// story is each hold's owner and end, newest first.
func story(holds []harness.Hold) (lines []string) {
	for _, h := range holds {
		lines = append(lines, strings.TrimSpace(h.Owner+" "+h.End))
	}
	return lines
}

func TestHistorySaysHowEachHoldEndedAndSoDoesTheNextLease(t *testing.T) {
	name := begin(t)
	require.Empty(t, a.Holds(t, name))
	var last *harness.Hold
	for i, end := range []string{"released", "failed", "forced", "expired", "released"} {
		claim := harness.Claim{TTL: harness.Long, Wait: harness.Long, Owner: end, History: true, Metadata: map[string]string{"reason": "<why>"}}
		if end == "expired" {
			claim.TTL = 3 * time.Second
		}
		grant := either(i).OK(t, harness.Acquire(name, claim))
		require.Equal(t, last, grant.Lease.Previous)
		want := harness.Hold{Token: grant.Lease.Token, Mode: "exclusive", Owner: end, Reason: "<why>", AcquiredAt: grant.Lease.AcquiredAt, End: end}
		if end == "expired" {
			b.OK(t, b.Outwait(t, grant).Release().Keyed()) // not recorded
		} else {
			either(i/2).OK(t, grant.Renewal())
			open := want
			open.End = ""
			require.Equal(t, open, b.Holds(t, name)[0])
			want.EndReason = "exit status 1"
			either(i/2).OK(t, grant.Release().Query("end", end).Query("reason", want.EndReason))
		}
		holds := either(i+1).Holds(t, name)
		require.Len(t, holds, i+1)
		last = &holds[0]
		if want.EndedAt = last.EndedAt; end != "expired" { // a slow replica leaves an expiry to ZooKeeper
			require.WithinRange(t, last.EndedAt, want.AcquiredAt, time.Now())
		}
		require.Equal(t, want, *last)
	}
	require.Empty(t, a.ListAll(t, name, 0))
}

func TestAHoldWithoutHistoryLeavesNoRecordAndIsToldOfNone(t *testing.T) {
	name := begin(t)
	a.OK(t, a.OK(t, recorded(name, "first")).Release().Keyed())
	plain := a.OK(t, harness.TakeWithoutKey(name))
	require.Nil(t, plain.Lease.Previous)
	a.OK(t, harness.Fail(name, plain.Lease.Token).Keyed())
	require.Equal(t, "first", b.OK(t, recorded(name, "third")).Lease.Previous.Owner)
	require.Equal(t, []string{"third", "first released"}, story(a.Holds(t, name)))
}

func TestAWaiterIsToldOfTheHoldThatItWaitedFor(t *testing.T) {
	name := begin(t)
	holder := a.OK(t, recorded(name, "0"))
	for i, on := range []*harness.Replica{a, b, b, a} {
		next := on.Begin(t, harness.Acquire(name, harness.Claim{TTL: 30 * time.Second, Wait: harness.Long, History: true}))
		a.AwaitWaiters(t, name, 1)
		either(i/2).OK(t, harness.Fail(name, holder.Lease.Token).Keyed())
		granted := next().Want(t, http.StatusOK)
		require.Equal(t, holder.Lease.Token, granted.Lease.Previous.Token)
		require.Equal(t, "failed", granted.Lease.Previous.End)
		holder = granted
	}
}

func TestRacingRepeatsMakeOneEntryAndAllGetThePreviousHold(t *testing.T) {
	name := begin(t)
	a.OK(t, a.OK(t, recorded(name, "first")).Release().Keyed())
	request := recorded(name, "second")
	answers := race(t, 6, request)
	answers = append(answers, a.OK(t, request))
	for _, answer := range answers {
		if answer.Want(t, http.StatusOK, http.StatusConflict).Status == http.StatusOK {
			require.Equal(t, "first", answer.Lease.Previous.Owner)
		}
	}
	for _, answer := range race(t, 4, harness.Fail(name, answers[6].Lease.Token).With("Idempotency-Key", "k")) {
		answer.Want(t, http.StatusNoContent)
	}
	require.Equal(t, []string{"second failed", "first released"}, story(b.Holds(t, name)))
}

func TestARepeatMustAskForTheSameRecord(t *testing.T) {
	name := begin(t)
	claim := harness.Claim{TTL: harness.Long, Key: harness.NewKey(), History: true}
	a.OK(t, harness.Acquire(name, claim))
	for parameter, other := range map[string]harness.Claim{"history": {}, "block_on": {BlockOn: "expiry"}} {
		other.TTL, other.Key = claim.TTL, claim.Key
		require.Contains(t, b.Send(t, harness.Acquire(name, other)).Want(t, http.StatusUnprocessableEntity).Problem.Detail, parameter)
	}
}

func TestSharedHoldsAreInTheOrderOfTheirGrantsHoweverTheyEnd(t *testing.T) {
	for limit := range 2 {
		t.Run([]string{"readers", "semaphore"}[limit], func(t *testing.T) {
			name := begin(t)
			var grants []harness.Answer
			for i, owner := range []string{"1", "2", "3", "4"} {
				grant := either(i).OK(t, harness.Acquire(name, harness.Claim{TTL: harness.Long, Owner: owner, Mode: "shared", MaxHolders: 4 * limit, History: true}))
				require.Nil(t, grant.Lease.Previous)
				grants = append(grants, grant)
			}
			together := []func() harness.Answer{a.Begin(t, harness.Fail(name, grants[3].Lease.Token)), b.Begin(t, grants[1].Release())}
			for _, await := range together {
				await().Want(t, http.StatusNoContent)
			}
			require.Equal(t, []string{"4 failed", "3", "2 released", "1"}, story(a.Holds(t, name)))
			a.OK(t, grants[2].Release().Keyed())
			b.OK(t, grants[0].Release().Keyed())
			require.Equal(t, "4", a.OK(t, recorded(name, "writer")).Lease.Previous.Owner)
		})
	}
}

func TestAGrantOfSeveralNamesIsInTheHistoryOfEach(t *testing.T) {
	prefix := begin(t)
	x, y := prefix+"/x", prefix+"/y"
	a.OK(t, a.OK(t, recorded(x, "alone")).Release().Keyed())
	both := a.OK(t, harness.Acquire(y, harness.Claim{TTL: harness.Long, Owner: "both", Also: []string{x}, History: true}))
	require.Nil(t, both.Lease.Previous, "it is about the name in the path")
	b.OK(t, harness.Fail(x, both.Lease.Token).Keyed())
	require.Equal(t, []string{"both failed", "alone released"}, story(a.Holds(t, x)))
	require.Equal(t, a.Holds(t, x)[:1], a.Holds(t, y))
}

func TestHistoryIsPagedAndAskedAboutATime(t *testing.T) {
	name := begin(t)
	for _, owner := range []string{"1", "2", "3", "4"} {
		grant := a.OK(t, recorded(name, owner))
		time.Sleep(3 * time.Millisecond) // so that no two times are equal
		a.OK(t, grant.Release().Keyed())
		time.Sleep(3 * time.Millisecond)
	}
	a.OK(t, recorded(name, "5"))
	var pages [][]string
	for cursor := ""; cursor != "" || pages == nil; {
		page := b.OK(t, harness.History(name).Query("limit", "2").Query("cursor", cursor)).History
		pages, cursor = append(pages, story(page.Holds)), page.NextCursor
	}
	require.Equal(t, [][]string{{"5", "4 released"}, {"3 released", "2 released"}, {"1 released"}}, pages)

	holds := a.Holds(t, name)
	for at, want := range map[time.Time][]string{
		holds[4].AcquiredAt.Add(-time.Millisecond): nil,
		holds[3].AcquiredAt:                        {"2 released"},
		holds[2].EndedAt.Add(-time.Millisecond):    {"3 released"},
		holds[2].EndedAt.Add(time.Millisecond):     nil,
		time.Now().In(time.FixedZone("", 7200)):    {"5"},
	} {
		require.Equal(t, want, story(b.OK(t, harness.History(name).Query("at", at.Format(time.RFC3339Nano))).History.Holds), at)
	}
}

func TestALongReasonIsCutBetweenTwoCharacters(t *testing.T) {
	name := begin(t)
	a.OK(t, harness.Acquire(name, harness.Claim{History: true, Metadata: map[string]string{"reason": strings.Repeat("é", 2000)}}))
	require.Equal(t, strings.Repeat("é", 127), a.Holds(t, name)[0].Reason)
}
