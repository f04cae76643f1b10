package client

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestAWatchOutlastsCutsButNotAnOutage(t *testing.T) {
	withFake(t, 1, func(t *testing.T, f *fake) {
		f.get = func(c call) *http.Response {
			switch {
			case c.URL.Query().Has("after"):
				return c.after(20*time.Second, nil)
			case c.at > 5*time.Minute:
				return nil
			}
			return reply(200, fmt.Sprintf(`{"name":"x","state":"free","version":"%d"}`, c.at/(2*time.Minute)))
		}
		var versions []string
		var last error
		for state, err := range f.Watch(t.Context(), "x") {
			versions, last = append(versions, state.Version), err
		}
		require.Equal(t, []string{"0", "1", "2", ""}, versions)
		require.ErrorIs(t, last, ErrUnavailable)
	})
}
