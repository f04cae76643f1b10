package random

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/faults/checker"
)

func grantAt(millis int, epoch, write int64) checker.Op {
	at := time.Duration(millis) * time.Millisecond
	return checker.Op{Kind: checker.Acquire, Status: 200, Token: epoch<<32 | write, Sent: at - 1, Done: at}
}

func TestMeasuresFollowTheHistory(t *testing.T) {
	history := []checker.Op{
		grantAt(100, 1, 7), grantAt(101, 1, 7),
		{Kind: checker.Fault, Name: "kill-leader servers [0], leader 0", Sent: time.Second, Done: 3 * time.Second},
		grantAt(1001, 1, 9), // the dead leader made this one
		{Kind: checker.Renew, Status: 503, Sent: 2 * time.Second, Done: 3 * time.Second},
		grantAt(3500, 2, 3),
		{Kind: checker.Inspect, Status: 200, Sent: 5 * time.Second, Done: 6 * time.Second},
	}
	require.Equal(t, measures{
		outcomes: map[string]int{"acquire 200": 4, "renew 503": 1}, calls: 5, definite: 4,
		seconds: 4, secondsWithGrant: 3, writeCalls: 4, grants: 4, zkWrites: 12, grantingWrites: 3,
	}, measure(history, 4*time.Second))
	require.Equal(t, []time.Duration{2500 * time.Millisecond}, recoveries(history, "kill-leader"))
}
