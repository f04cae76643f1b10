//go:build clients && unix

package conformance

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"time"
)

// when applies a fault to the requests that match, and forwards the others.
func when(matches func(*exchange) bool, f fault) fault {
	return func(x *exchange) *answer {
		if matches(x) {
			return f(x)
		}
		return forward(x)
	}
}

func every(method string) func(*exchange) bool {
	return func(x *exchange) bool { return x.method == method }
}

func first(method string) func(*exchange) bool {
	return func(x *exchange) bool { return x.method == method && x.nth == 1 }
}

// silence neither forwards nor answers.
func silence(x *exchange) *answer {
	<-x.ctx.Done()
	return nil
}

// dropReply lets the request take effect, and then closes the connection.
func dropReply(x *exchange) *answer {
	forward(x)
	return nil
}

// swallowReply lets the request take effect, and leaves the client waiting.
func swallowReply(x *exchange) *answer {
	forward(x)
	return silence(x)
}

func delayReply(delay time.Duration) fault {
	return func(x *exchange) *answer {
		a := forward(x)
		select {
		case <-time.After(delay):
			return a
		case <-x.ctx.Done():
			return nil
		}
	}
}

// repeat sends the request twice, and gives the client the second answer.
func repeat(x *exchange) *answer {
	forward(x)
	return forward(x)
}

// hideHangUp keeps the first acquisition open at the replica until the client sends
// another request, or ctx ends. That request follows once the replica has had time
// to notice, since an attempt that is still open goes on waiting.
func hideHangUp(ctx context.Context) fault {
	ctx, hangUp := context.WithCancel(ctx)
	return func(x *exchange) *answer {
		if first(acquire)(x) {
			x.ctx = ctx
		} else {
			hangUp()
			time.Sleep(300 * time.Millisecond)
		}
		return forward(x)
	}
}

// refuse answers with a 400, a 429 or a 503 as a replica would, and does not forward.
func refuse(status int) fault {
	code := map[int]string{
		http.StatusBadRequest: "ttl_out_of_range", http.StatusTooManyRequests: "overloaded", http.StatusServiceUnavailable: "unavailable",
	}[status]
	return func(*exchange) *answer {
		return &answer{
			status: status,
			header: http.Header{"Content-Type": {"application/problem+json"}, "Retry-After": {"1"}},
			body: fmt.Appendf(nil, `{"status":%d,"title":%q,"code":%q,"detail":"try again","request_id":"proxy"}`,
				status, http.StatusText(status), code),
		}
	}
}

var waitPattern = regexp.MustCompile(`("wait_seconds":\s*)[1-9][0-9.]*`)

// shortenWait makes the replica end a wait after a second.
func shortenWait(x *exchange) *answer {
	x.body = waitPattern.ReplaceAll(x.body, []byte("${1}1"))
	return forward(x)
}

// enlarge maps a token to one that a float64 cannot hold, and shrink maps it back.
func enlarge(token int64) int64 { return 1<<62 + 2*token + 1 }
func shrink(token int64) int64  { return (token - 1<<62) / 2 }

// enlargeTokens shows the client the tokens of a very old ensemble.
func enlargeTokens(x *exchange) *answer {
	x.target, x.body = string(mapTokens([]byte(x.target), shrink)), mapTokens(x.body, shrink)
	a := forward(x)
	if a != nil {
		a.body = mapTokens(a.body, enlarge)
	}
	return a
}

var tokenPattern = regexp.MustCompile(`(token=|"token":\s*"?)([0-9]{1,19})`)

func mapTokens(text []byte, change func(int64) int64) []byte {
	return tokenPattern.ReplaceAllFunc(text, func(match []byte) []byte {
		parts := tokenPattern.FindStringSubmatch(string(match))
		token, _ := strconv.ParseInt(parts[2], 10, 64) // If it is out of range, the replica refuses the result.
		return strconv.AppendInt([]byte(parts[1]), change(token), 10)
	})
}
