package random

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestARoundFollowsItsSeedAndHasEveryKind(t *testing.T) {
	deal := func(seed uint64) []turn {
		l := lane{faults: make([]fault, 9), rest: time.Second, random: rand.New(rand.NewPCG(seed, 0))}
		l.deal()
		return l.turns
	}
	require.Equal(t, deal(1), deal(1))
	require.NotEqual(t, deal(1), deal(2))

	var kinds []int
	for _, turn := range deal(1) {
		kinds = append(kinds, turn.fault)
	}
	require.ElementsMatch(t, []int{0, 1, 2, 3, 4, 5, 6, 7, 8}, kinds)
}
