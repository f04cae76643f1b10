package bench

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestWitness(t *testing.T) {
	start := time.Now()
	deadline, late := start.Add(time.Second), start.Add(2*time.Second)
	slot := func(slot int, token int64) heldLease {
		return heldLease{Lease{LockRequest: LockRequest{MaxHolders: 2}, Slot: slot, Token: token}, deadline}
	}
	pair := func(name, also string, token int64) heldLease {
		return heldLease{Lease{LockRequest: LockRequest{Name: name, Also: also}, Token: token}, deadline}
	}
	afterExpiry := slot(0, 6)
	afterExpiry.deadline = late.Add(time.Second)

	for name, test := range map[string]struct {
		first, second heldLease
		firstLeaves   bool
		arrival       time.Time // of the second
		breach        string
	}{
		"two slots":                {slot(0, 5), slot(1, 4), false, start, ""},
		"a slot in turn":           {slot(0, 5), slot(0, 6), true, start, ""},
		"a slot twice":             {slot(0, 5), slot(0, 6), false, start, BreachHeldTwice},
		"a slot over the limit":    {slot(0, 5), slot(2, 6), false, start, BreachBadSlot},
		"no slot":                  {slot(0, 5), slot(noSlot, 6), false, start, BreachBadSlot},
		"an earlier grant":         {slot(0, 5), slot(0, 4), true, start, BreachTokenOrder},
		"an answer that came late": {slot(0, 5), slot(0, 4), true, late, ""},
		"after a lease ran out":    {slot(0, 5), afterExpiry, false, late, ""},
		"four accounts":            {pair("a", "b", 5), pair("c", "d", 5), false, start, ""},
		"accounts in turn":         {pair("a", "b", 5), pair("b", "a", 6), true, start, ""},
		"an account twice":         {pair("a", "b", 5), pair("b", "c", 6), false, start, BreachHeldTwice},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWitness()
			w.enter(test.first, start)
			if test.firstLeaves {
				w.leave(test.first)
			}
			w.enter(test.second, test.arrival)
			want := map[string]int64{}
			if test.breach != "" {
				want[test.breach] = 1
			}
			require.Equal(t, want, w.breaches)
		})
	}
}
