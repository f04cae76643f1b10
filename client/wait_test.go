package client

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func (f *fake) waits() (waits []float64) {
	for _, c := range f.seen("PUT") {
		waits = append(waits, c.wait.Seconds())
	}
	return waits
}

func TestAGrantAtTheEndOfTheLongestSliceIsKept(t *testing.T) {
	for _, delay := range []time.Duration{0, 2 * time.Second} {
		withFake(t, 1, func(t *testing.T, f *fake) {
			f.cfg.WaitSlice = time.Hour
			f.put = func(c call) *http.Response { return c.after(c.wait+delay*9/10, granted(1, c.wait, false)) }
			l := f.acquire(t, Options{Wait: Forever, StopMargin: 5 * time.Second})
			grantedAt := f.now()
			time.Sleep(time.Minute)
			require.NoError(t, l.Err())
			require.Equal(t, []float64{2400}, f.waits())
			require.Equal(t, grantedAt, f.seen("POST")[0].at, "so little is left that it renews at once")
		})
	}
}

func TestSlicesShortenOnlyAfterACut(t *testing.T) {
	for name, tc := range map[string]struct {
		after  time.Duration
		status int
		code   string
		next   float64
	}{
		"504":              {30 * time.Second, 504, "", 24},
		"502":              {5 * time.Minute, 502, "", 50},
		"EOF":              {time.Minute, 0, "", 48},
		"502 at once":      {0, 502, "", 2400},
		"a replica drains": {time.Minute, 503, "unavailable", 2400},
	} {
		t.Run(name, func(t *testing.T) {
			withFake(t, 1, func(t *testing.T, f *fake) {
				f.put = func(c call) *http.Response {
					switch c.nth {
					case 1:
						if tc.status == 0 {
							return c.after(tc.after, nil)
						}
						return c.after(tc.after, refused(tc.status, tc.code, ""))
					case 2:
						return refused(409, "held", "1")
					}
					return granted(1, 0, false)
				}
				f.acquire(t, Options{Wait: Forever})
				time.Sleep(cutMemory)
				f.acquire(t, Options{Wait: Forever})
				require.Equal(t, []float64{2400, tc.next, tc.next, 2400}, f.waits())
				puts := f.seen("PUT")
				require.Equal(t, puts[0].key(), puts[2].key(), "the first attempt may still be queued")
			})
		})
	}
}

func TestAWaitLeavesAFrozenReplicaBehindOneURL(t *testing.T) {
	for name, frozen := range map[string]handler{
		"alone":    call.hang,
		"balanced": func(call) *http.Response { return reply(200, `{"name":"x","state":"free"}`) },
	} {
		t.Run(name, func(t *testing.T) {
			withFake(t, 1, func(t *testing.T, f *fake) {
				f.get = func(c call) *http.Response {
					if c.at > 10*time.Minute {
						return frozen(c)
					}
					return reply(200, `{"name":"x","state":"held","waiter_count":1,"waiters":[{"owner":"me"}]}`)
				}
				f.put = func(c call) *http.Response {
					if c.nth == 1 {
						return c.hang()
					}
					return granted(1, 0, false)
				}
				f.acquire(t, Options{Wait: Forever, Owner: "me"})
				require.Greater(t, f.now(), 10*time.Minute)
				require.Less(t, f.now(), 11*time.Minute)
				require.Equal(t, f.seen("PUT")[0].key(), f.seen("PUT")[1].key())
			})
		})
	}
}
