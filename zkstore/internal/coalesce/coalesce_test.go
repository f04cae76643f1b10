package coalesce

import (
	"testing"
	"testing/synctest"
)

func TestLateCallersShareTheNextCallNotTheRunningOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var g Group[string, int]
		calls, proceed, got := 0, make(chan struct{}), make(chan int, 4)
		do := func() {
			n, _ := g.Do(t.Context(), "k", func() (int, error) {
				calls++
				<-proceed
				return calls, nil
			})
			got <- n
		}
		go do()
		synctest.Wait()
		for range 3 {
			go do()
		}
		synctest.Wait()
		proceed <- struct{}{}
		if n := <-got; n != 1 {
			t.Errorf("the first caller got call %d", n)
		}
		proceed <- struct{}{}
		for range 3 {
			if n := <-got; n != 2 {
				t.Errorf("a late caller got call %d, want 2", n)
			}
		}
		synctest.Wait()
		if len(g.next) != 0 {
			t.Errorf("%d keys are left", len(g.next))
		}
	})
}
