package client

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"example.com/zklock/internal/clock"
)

// maxAnswerBytes has room for a page of locks that each show 100 holders.
const maxAnswerBytes = 64 << 20

var errNoAnswer = errors.New("no answer in time")

type request struct {
	method string
	target string // escaped path and query
	key    string
	body   []byte
	wait   time.Duration // how long the replica may hold its answer back
	// success is the status of a success, if that is not 200.
	success int
}

func lockPath(name string) (string, error) { return namedPath("/locks/", name) }

func namedPath(prefix, name string) (string, error) {
	if name == "" {
		return "", fmt.Errorf("%w: the lock's name is empty", ErrInvalid)
	}
	return prefix + url.PathEscape(name), nil
}

// send makes one attempt on one replica, and returns the body of a success.
func (c *Client) send(ctx context.Context, replica int32, r request, timeout time.Duration) ([]byte, error) {
	ctx, hangUp := context.WithCancelCause(ctx)
	defer hangUp(nil)
	defer time.AfterFunc(r.wait+timeout, func() { hangUp(errNoAnswer) }).Stop()
	if r.wait > timeout && len(c.cfg.URLs) > 1 {
		go c.probe(ctx, replica, timeout, hangUp)
	}

	sent := time.Now()
	body, err := c.exchange(ctx, c.cfg.URLs[replica], r)
	if _, refused := errors.AsType[*Error](err); err == nil || refused {
		return body, err
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	} else if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err
	}
	if errors.Is(err, errNoAnswer) || errors.Is(err, context.DeadlineExceeded) {
		c.redial(sent)
	}
	return nil, fmt.Errorf("%s: %w", c.cfg.URLs[replica], err)
}

// probe asks for /healthz during a wait, and hangs up if that gets no answer. Without
// it, a frozen replica would look like one on which our turn has not come yet. With
// the default timeout, the wait reaches another replica before its place lapses.
func (c *Client) probe(ctx context.Context, replica int32, timeout time.Duration, hangUp context.CancelCauseFunc) {
	for clock.Sleep(ctx, timeout) == nil {
		_, err := c.send(ctx, replica, request{method: http.MethodGet, target: "/healthz"}, timeout)
		if errors.Is(err, errNoAnswer) {
			hangUp(errNoAnswer)
		}
	}
}

func (c *Client) exchange(ctx context.Context, base string, r request) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, r.method, base+r.target, bytes.NewReader(r.body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("User-Agent", "zklock-go")
	if r.body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	if r.key != "" {
		req.Header.Set("Idempotency-Key", r.key)
	}
	if c.cfg.APIKey != "" {
		req.Header.Set("Authorization", "Bearer "+c.cfg.APIKey)
	}
	pool := c.http
	if keepsOrEndsLease := r.method == http.MethodPost || r.method == http.MethodDelete; !keepsOrEndsLease && c.unreleased.Load() > 0 {
		pool = c.otherHTTP
	}
	resp, err := pool.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxAnswerBytes))
	switch {
	case err != nil:
		return nil, err
	case resp.StatusCode == cmp.Or(r.success, http.StatusOK):
		return body, nil
	}
	return nil, refusal(base, resp, body)
}

func refusal(base string, resp *http.Response, body []byte) *Error {
	e := &Error{}
	if json.Unmarshal(body, e) != nil || e.Code == "" {
		e = &Error{Detail: "the answer from " + base + " is not zklock's; check the URL and any proxy in between"}
	}
	e.Status = resp.StatusCode
	after := resp.Header.Get("Retry-After")
	if n, err := strconv.ParseUint(after, 10, 31); err == nil {
		e.RetryAfter = time.Duration(n) * time.Second
	} else if date, err := http.ParseTime(after); err == nil {
		e.RetryAfter = max(0, time.Until(date))
	}
	return e
}

// answer is the body of a success. Checking it keeps some other server's 200
// from passing for a grant or a free lock.
type answer interface{ valid() bool }

func (h Holder) valid() bool { return h.Token > 0 && h.TTLSeconds > 0 }
func (l Lease) valid() bool  { return l.Name != "" && l.Holder.valid() }
func (s State) valid() bool  { return s.Name != "" && s.State != "" }

// fetch is send for a request whose success has a body.
func fetch[T answer](ctx context.Context, c *Client, replica int32, r request, timeout time.Duration) (T, error) {
	var result, none T
	body, err := c.send(ctx, replica, r, timeout)
	if err != nil {
		return none, err
	}
	if json.Unmarshal(body, &result) != nil || !result.valid() {
		return none, fmt.Errorf("the answer from %s is not zklock's; check the URL", c.cfg.URLs[replica])
	}
	return result, nil
}

func (c *Client) fetchLease(ctx context.Context, replica int32, r request, timeout time.Duration) (Lease, error) {
	sent := now()
	lease, err := fetch[Lease](ctx, c, replica, r, timeout)
	lease.sent = sent.following(c.double)
	return lease, err
}
