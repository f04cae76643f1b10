package random

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"example.com/zklock/tests/faults/checker"
)

// A name is given up after so many calls or so long. That keeps Porcupine's
// search small, and an unknown outcome from excusing 409s for ever.
const (
	callsPerName = 300
	nameLife     = 5 * time.Second
)

// crowd is a few clients that fight over one name at a time.
type crowd struct {
	temper
	prefix string
	quota  *quota

	mu        sync.Mutex
	name      string
	serial    int
	recording bool // its clients may ask for history on this name
	calls     int
	since     time.Time
	spent     []checker.Op // the latest leases that their holders have finished with
}

// current returns the name, or the stem of the names, and whether holds of it may be recorded.
func (c *crowd) current() (name string, recording bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.calls++
	if c.name == "" || c.wornOut() {
		c.serial++
		c.name = fmt.Sprintf("%s/%d", c.prefix, c.serial)
		c.calls = 0
		c.since = time.Now()
		c.recording = c.history > 0 && (c.quota.onPace() || c.operated && c.quota.hasRoom())
	}
	return c.name, c.recording
}

func (c *crowd) wornOut() bool {
	if c.nameCalls != 0 {
		return c.calls > c.nameCalls
	}
	return c.calls > callsPerName || time.Since(c.since) > nameLife
}

// moveOn gives a name up early, unless the crowd has left it already.
func (c *crowd) moveOn(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.name == name {
		c.name = ""
	}
}

// names returns, in a random order, the names that the crowd makes of a stem.
func (c *crowd) names(stem string, random *rand.Rand) []string {
	if c.also+c.or == 0 {
		return []string{stem}
	}
	names := []string{stem + "a", stem + "b", stem + "c"}
	if c.also > 0 {
		names = append(names, stem+"d")
	}
	random.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
	return names
}

func (c *crowd) remember(lease checker.Op) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.spent = append(c.spent, lease); len(c.spent) > 3 {
		c.spent = slices.Delete(c.spent, 0, 1)
	}
}

// oldLease is one of the latest that a holder has finished with. Its token must go to
// its own name, since on another it may be the token of a grant that nobody has seen.
func (c *crowd) oldLease(name string, random *rand.Rand) checker.Op {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.spent) == 0 {
		return checker.Op{Name: name, Token: 1}
	}
	return c.spent[random.IntN(len(c.spent))]
}
