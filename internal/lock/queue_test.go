package lock

import (
	"math/rand/v2"
	"slices"
	"testing"
)

type entrant struct {
	Place
	holds bool
	view  []*entrant // those it believes to be ahead; it may include some that left
}

func (e *entrant) blocker() int {
	return Blocker(e.Place, len(e.view), func(i int) Place { return e.view[i].Place })
}

// Entrants arrive, leave and act in a random order, each on a view of its own
// that learns of a departure only by looking at its blocker.
func TestGrantRuleOnStaleViews(t *testing.T) {
	grants, sharedGrants := 0, 0
	for seed := range uint64(500) {
		r := rand.New(rand.NewPCG(seed, 0))
		var queue []*entrant
		act := func(at int) {
			e := queue[at]
			for b := e.blocker(); b >= 0; b = e.blocker() {
				if slices.Contains(queue, e.view[b]) {
					return
				}
				e.view = slices.Delete(e.view, b, b+1)
			}
			for i, other := range queue {
				together := e.Mode == Shared && other.Mode == Shared && (e.Key == "" || e.Key != other.Key)
				if other != e && (other.holds || i < at) && !together {
					t.Fatalf("seed %d: %+v was granted beside or ahead of %+v", seed, e.Place, other.Place)
				}
			}
			if grants++; at > 0 {
				sharedGrants++
			}
			e.holds = true
		}
		for range 200 {
			switch step := r.IntN(10); {
			case step < 3 || len(queue) == 0:
				place := Place{Mode: []Mode{Exclusive, Shared, Shared}[r.IntN(3)], Key: []string{"", "", "a", "b"}[r.IntN(4)]}
				queue = append(queue, &entrant{Place: place, view: slices.Clone(queue)})
			case step < 6:
				at := r.IntN(len(queue))
				queue = slices.Delete(queue, at, at+1)
			default:
				act(r.IntN(len(queue)))
			}
		}
		// Nobody is held up without cause: the head, and the keyless readers
		// that follow it without a writer between, are all granted.
		for i, e := range queue {
			if i > 0 && (e.Mode != Shared || queue[i-1].Mode != Shared || e.Key != "") {
				break
			}
			if act(i); !e.holds {
				t.Fatalf("seed %d: place %d is blocked by nothing", seed, i)
			}
		}
	}
	if grants < 1000 || sharedGrants < 100 {
		t.Errorf("only %d grants, %d of them beside others", grants, sharedGrants)
	}
}

func TestBlockerIsTheNearestConflict(t *testing.T) {
	ahead := []Place{{Mode: Exclusive}, {Mode: Exclusive}, {Mode: Shared, Key: "k"}, {Mode: Shared}}
	for me, want := range map[Place]int{{Mode: Exclusive}: 3, {Mode: Shared}: 1, {Mode: Shared, Key: "k"}: 2, {Mode: Exclusive, Key: "j"}: 3} {
		if got := Blocker(me, len(ahead), func(i int) Place { return ahead[i] }); got != want {
			t.Errorf("%+v waits for %d, want %d", me, got, want)
		}
	}
}

func TestACrowdFitsWithinItsLowestLimit(t *testing.T) {
	for _, c := range []struct {
		limits []int
		fits   bool
	}{
		{nil, true}, {[]int{0, 0, 0}, true}, {[]int{1}, true}, {[]int{3, 0, 5}, true},
		{[]int{1, 0}, false}, {[]int{0, 1}, false}, {[]int{2, 9, 9}, false}, {[]int{9, 9, 2}, false},
	} {
		var crowd Crowd
		for _, limit := range c.limits {
			crowd = crowd.With(Place{Mode: Shared, Limit: limit})
		}
		if crowd.Fits() != c.fits {
			t.Errorf("with the limits %v, Fits is %v", c.limits, !c.fits)
		}
	}
}
