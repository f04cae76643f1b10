package compat_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// hold is one grant, as its holder saw it.
type hold struct {
	name     string
	token    int64
	shared   bool
	released bool      // whether a released replica granted it
	from     time.Time // when the grant was answered
	until    time.Time // the holder's last deadline, or when it first sent a release
}

// judge reports a lock that was granted twice. Of two holds that conflict, the
// one with the higher token must begin after the other has ended. A slow machine
// only makes answers later, so it cannot cause a failure.
func judge(holds []hold) error {
	byName := map[string][]hold{}
	for _, h := range holds {
		for _, other := range byName[h.name] {
			lower, higher := other, h
			if lower.token > higher.token {
				lower, higher = higher, lower
			}
			if lower.token == higher.token {
				return fmt.Errorf("two grants have one token:\n%+v\n%+v", lower, higher)
			}
			if (!lower.shared || !higher.shared) && higher.from.Before(lower.until) {
				return fmt.Errorf("a grant came %v before a lower token's hold ended:\n%+v\n%+v", lower.until.Sub(higher.from), lower, higher)
			}
		}
		byName[h.name] = append(byName[h.name], h)
	}
	return nil
}

// crossings counts the grants that followed one of the same lock by the other build.
func crossings(holds []hold) (toCurrent, toReleased int) {
	last := map[string]hold{}
	for _, h := range holds {
		if before, ok := last[h.name]; ok && before.released != h.released {
			if h.released {
				toReleased++
			} else {
				toCurrent++
			}
		}
		last[h.name] = h
	}
	return toCurrent, toReleased
}

func TestTheJudgeTellsDoubleGrantsFromGoodOnes(t *testing.T) {
	at := func(token, from, until int64, shared bool) hold {
		return hold{name: "x", token: token, shared: shared, from: time.Unix(from, 0), until: time.Unix(until, 0)}
	}
	require.NoError(t, judge([]hold{at(2, 5, 9, false), at(1, 0, 5, false)}), "one after the other")
	require.NoError(t, judge([]hold{at(1, 0, 5, true), at(2, 1, 4, true)}), "two readers")
	require.Error(t, judge([]hold{at(1, 0, 5, true), at(2, 4, 9, false)}), "a writer beside a reader")
	require.Error(t, judge([]hold{at(2, 0, 5, false), at(1, 6, 9, false)}), "a token that falls")
	require.Error(t, judge([]hold{at(1, 0, 5, true), at(1, 6, 9, true)}), "a token that repeats")
}
