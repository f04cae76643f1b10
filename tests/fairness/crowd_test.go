package fairness_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"example.com/zklock/tests/harness"
)

const (
	// busyTurns shows that a crowd is under way, and that nothing holds it back.
	busyTurns = 10
	// backOff is a caller's pause after a 429 or a wrong answer.
	backOff = 100 * time.Millisecond
)

// crowd is busy callers of one replica. A wrong answer to any of them fails the test.
type crowd struct {
	*harness.Load
	replica *harness.Caller
	turns   atomic.Int64 // answers of 200

	mu    sync.Mutex
	wrong []string
}

func newCrowd(t *testing.T, replica *harness.Replica) *crowd {
	c := &crowd{replica: replica.Unchecked()}
	t.Cleanup(func() { // after the Load has stopped
		if len(c.wrong) > 0 {
			t.Errorf("the crowd had %d turns and %d wrong answers, such as %s", c.turns.Load(), len(c.wrong), c.wrong[0])
		}
	})
	c.Load = harness.NewLoad(t)
	return c
}

// send sees a request through even when the crowd is stopped, so that it leaves no
// grant behind. A 429 is right only for a PUT.
func (c *crowd) send(request harness.Request, right ...int) harness.Answer {
	ctx, cancel := context.WithTimeout(context.Background(), harness.Patience)
	defer cancel()
	answer, err := c.replica.Do(ctx, request)
	switch {
	case answer.Status == http.StatusTooManyRequests && request.Method == http.MethodPut:
		time.Sleep(backOff)
	case err != nil:
		c.noteWrong(err.Error())
	case !slices.Contains(right, answer.Status):
		c.noteWrong(answer.String())
	case answer.Status == http.StatusOK:
		c.turns.Add(1)
	}
	return answer
}

func (c *crowd) noteWrong(answer string) {
	c.mu.Lock()
	c.wrong = append(c.wrong, answer)
	c.mu.Unlock()
	time.Sleep(backOff)
}

// job takes a lock and releases it. Only a claim that does not wait may be refused.
func (c *crowd) job(name string, claim harness.Claim) {
	right := []int{http.StatusOK}
	if claim.Wait == 0 {
		right = append(right, http.StatusConflict)
	}
	if grant := c.send(acquire(name, claim), right...); grant.Status == http.StatusOK {
		c.send(grant.Release(), http.StatusNoContent)
	}
}

// addJobs adds callers who run jobs without pause.
func (c *crowd) addJobs(callers int, name string, claim harness.Claim) {
	for range callers {
		c.Repeat(func(context.Context) { c.job(name, claim) })
	}
}

func (c *crowd) awaitBusy(t *testing.T) {
	t.Helper()
	c.awaitTurns(t, busyTurns)
}

// awaitTurns returns once the crowd has had so many more turns.
func (c *crowd) awaitTurns(t *testing.T, more int64) {
	t.Helper()
	before := c.turns.Load()
	harness.Eventually(t, func() error {
		if turns := c.turns.Load() - before; turns < more {
			return fmt.Errorf("the crowd is stuck after %d more turns", turns)
		}
		return nil
	})
}

// takeAtOnce sends count requests in one instant, and repeats only those that get 429.
// It returns the grants.
func (c *crowd) takeAtOnce(count int, request func(i int) harness.Request) []harness.Answer {
	answers := make([]harness.Answer, count)
	giveUp := time.Now().Add(harness.Patience)
	var callers sync.WaitGroup
	for i := range answers {
		callers.Go(func() {
			answers[i] = c.send(request(i), http.StatusOK)
			for answers[i].Status == http.StatusTooManyRequests && time.Now().Before(giveUp) {
				answers[i] = c.send(request(i), http.StatusOK)
			}
		})
	}
	callers.Wait()
	return slices.DeleteFunc(answers, func(a harness.Answer) bool { return a.Status != http.StatusOK })
}

// during runs a subtest once the crowd is busy again, so that it does not profit from
// an earlier one having held the crowd back.
func (c *crowd) during(t *testing.T, name string, test func(t *testing.T)) {
	t.Helper()
	c.awaitBusy(t)
	t.Run(name, test)
}
