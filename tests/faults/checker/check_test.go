package checker

import (
	"bytes"
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestTooLittleHappened(t *testing.T) {
	history := closed(put(0, 10, "a", 200, 1), put(20, 30, "b", 503, 0), call(Fault, 0, 10, 0, 0))
	require.Empty(t, broken(history, Options{MinAnswers: 2, MinGrants: 1, MinFaults: 1}))
	for _, options := range []Options{{MinAnswers: 3}, {MinGrants: 2}, {MinFaults: 2}, {MinExpiries: 1}} {
		require.Equal(t, []Rule{RuleEnough}, broken(history, options), "%+v", options)
	}
}

func TestOnlyAnUnsettledHistoryMayEndWithAHolder(t *testing.T) {
	history := []Op{put(0, 10, "a", 200, 1)}
	require.Equal(t, []Rule{RuleFreed}, broken(history, Options{}))
	require.Empty(t, broken(history, Options{Unsettled: true}))
}

func TestASearchThatTimesOutFails(t *testing.T) {
	// Only the last call is wrong, and the others have 2⁶⁰ subsets to rule out.
	var history []Op
	for range 60 {
		history = append(history, get(0, 10))
	}
	history = closed(append(history, post(20, 30, 7, 200))...)
	require.Equal(t, []Rule{RuleTimeout}, broken(history, Options{Timeout: 20 * time.Millisecond}))
}

func TestOneStaleAnswerAmongManyUnknowns(t *testing.T) {
	var history []Op
	for i := range 200 {
		at, token := i*100, int64(i+1)
		history = append(history, put(at, at+5, fmt.Sprint("lost", i), 0, 0), put(at, at+10, fmt.Sprint("a", i), 200, token),
			post(at+20, at+30, token, 503), del(at+40, at+50, token, 0), del(at+60, at+70, token, 410))
	}
	require.Empty(t, broken(closed(history...), Options{}))
	history = append(history, get(19_980, 19_990).holder("a199", 200))
	require.Equal(t, []Rule{RuleLinearizable}, broken(closed(history...), Options{}))
}

func TestAHistorySurvivesSaving(t *testing.T) {
	history := closed(put(0, 10, "a", 200, 1<<60+1).shared().waiting(5, 2).replayed(), get(20, 30).holder("a", 1).waiter("b", "x"),
		watch(40, 50, "v1", "v2"), list(60, 70).after("m").entry("n", "a", 1).more(), fault(80, 90, Restart))
	var saved bytes.Buffer
	require.NoError(t, Write(&saved, history))
	read, err := Read(&saved)
	require.NoError(t, err)
	require.Equal(t, history, read)

	_, err = Read(strings.NewReader("{}\n{\"colour\":1}\n"))
	require.ErrorContains(t, err, "line 2")
}

func TestPictureShowsTheCalls(t *testing.T) {
	var page strings.Builder
	require.NoError(t, Picture(&page, closed(put(0, 10, "a", 200, 1), post(20, 30, 7, 200)), "n"))
	require.Contains(t, page.String(), "renew token 7: 200")
}

func TestImportsNothingFromThisModule(t *testing.T) {
	out, err := exec.Command("go", "list", "-deps", "-f", "{{if and .Module .Module.Main}}{{.ImportPath}}{{end}}", ".").Output()
	require.NoError(t, err)
	require.Equal(t, []string{"example.com/zklock/tests/faults/checker"}, strings.Fields(string(out)))
}
