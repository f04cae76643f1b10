package production_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

// escaped is a JSON string with every character written as \uXXXX.
func escaped(text string) string {
	var quoted strings.Builder
	for _, unit := range utf16.Encode([]rune(text)) {
		fmt.Fprintf(&quoted, `\u%04x`, unit)
	}
	return `"` + quoted.String() + `"`
}

// It is serial, because its writes would slow the others.
func TestTheLargestClaimsAreAcceptedWhenEscaped(t *testing.T) {
	root := harness.NewRoot()
	replica, other := start(t, root), start(t, root)
	// Control characters and many short keys make the largest record, as well as the largest body.
	metadata, members := map[string]string{}, []string{}
	for i := range 2048 {
		key := string([]rune{rune(i / 32), rune(i % 32)})
		metadata[key] = ""
		members = append(members, escaped(key)+`: ""`)
	}
	for _, c := range []struct {
		parameter, letter string
		count             int
	}{{"also", `"`, 15}, {"or", "я", 63}, {"or", "🔒", 63}} {
		name := func(i int) string {
			return fmt.Sprintf("%.1s%02d", c.parameter, i) + strings.Repeat(c.letter, 252/len(c.letter))
		}
		var names []string
		for i := range c.count {
			names = append(names, escaped(name(i+1)))
		}
		const indent = ",\n        "
		request := harness.Take(name(0))
		request.Body = fmt.Sprintf(`{"ttl_seconds": 600, "block_on": "failure", "owner": %s, %q: [%s], "metadata": {%s}}`,
			escaped(strings.Repeat("\x01", 255)), c.parameter, strings.Join(names, indent), strings.Join(members, indent))
		lease := replica.Settle(t, request).Want(t, http.StatusOK).Lease
		require.Equal(t, metadata, other.WantHeld(t, lease).Holders[0].Metadata)

		entry := fmt.Sprintf(`{"name": %s, "token": %d}`, escaped(lease.Name), lease.Token)
		bulk := harness.Request{Method: http.MethodPost, Target: "/locks", Body: `{"leases": [` + strings.Repeat(entry+indent, 999) + entry + `]}`}
		harness.Eventually(t, func() error {
			answer := other.Settle(t, bulk).Want(t, http.StatusOK)
			if strings.Count(string(answer.Body), `"status":200`) != 1000 {
				return fmt.Errorf("%v; want all to be renewed", answer)
			}
			return nil
		})
	}
}
