//go:build clients && unix

// This program is the conformance suite's adapter for the Go client or, with
// -naive, for the naive one. The suite's package comment has the protocol.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"iter"
	"log"
	"net/http"
	"os"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/zklock/client"
	"example.com/zklock/client/locktest"
)

var errWorkFailed = errors.New("the work failed")

// locks is what the adapter needs of a client.
type locks interface {
	Do(ctx context.Context, name string, opts client.Options, work func(context.Context, int64) error) error
	Inspect(ctx context.Context, name string) (client.State, error)
	// Check is given the work's context, and is nil while the work may go on.
	Check(ctx context.Context) error
	// Lease is given the work's context too.
	Lease(ctx context.Context) client.Lease
	Acquire(ctx context.Context, name string, opts client.Options) (*client.Lock, error)
	Grant(ctx context.Context, name string, opts client.Options) (client.Lease, error)
	Renew(ctx context.Context, name string, token int64) (client.Lease, error)
	RenewMany(ctx context.Context, leases []client.LeaseID) ([]client.Renewal, error)
	Revoke(ctx context.Context, name string, token int64, reason string) (client.Holder, error)
	ReleaseWith(ctx context.Context, name string, token int64, ending client.Ending) error
	Clear(ctx context.Context, name string, token int64, reason string) error
	History(ctx context.Context, name string, query client.HistoryQuery) (client.HistoryPage, error)
	List(ctx context.Context, prefix string) iter.Seq2[client.State, error]
	ListBlocked(ctx context.Context, prefix string) iter.Seq2[client.State, error]
	Usage(ctx context.Context) (client.Usage, error)
}

type goClient struct{ *client.Client }

func (goClient) Check(ctx context.Context) error { return client.FromContext(ctx).Err() }

func (goClient) Lease(ctx context.Context) client.Lease { return client.FromContext(ctx).Lease() }

func main() {
	useNaive := flag.Bool("naive", false, "use the naive client")
	flag.Parse()
	calls := caller{acquired: map[string]*client.Lock{}}
	if os.Getenv("ZKLOCK_DOUBLE") != "" {
		calls.double = locktest.New()
		calls.locks = goClient{calls.double.Client()}
	} else if c, err := client.FromEnv(); err != nil {
		log.Fatal(err)
	} else if *useNaive {
		calls.locks = naive{Client: c, url: strings.Split(os.Getenv("ZKLOCK_URL"), ",")[0]}
	} else {
		calls.locks = goClient{c}
	}
	serve(calls)
}

func serve(c caller) {
	emit(event{Event: "ready"})
	steps := make(chan command)
	var cancel context.CancelFunc
	for input := json.NewDecoder(os.Stdin); ; {
		var next command
		if input.Decode(&next) != nil {
			return
		}
		switch next.Do {
		case "hold":
			cancel = beginHold(c, next, steps)
		case "cancel":
			cancel()
		case "check", "inspect", "increment", "nest", "finish", "fail":
			steps <- next
		default:
			emit(c.answer(next))
		}
	}
}

func beginHold(c locks, terms command, steps <-chan command) context.CancelFunc {
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		emit(ending("ended", c.Do(ctx, terms.Name, terms.options(), func(ctx context.Context, token int64) error {
			return work(ctx, c, terms.Name, token, steps)
		})))
	}()
	return cancel
}

func work(ctx context.Context, c locks, name string, token int64, steps <-chan command) error {
	holding := granted(c.Lease(ctx))
	holding.Event = "holding"
	holding.Token = token
	emit(holding)
	defer context.AfterFunc(ctx, func() { emit(event{Event: "stop"}) })()
	for {
		switch step := <-steps; step.Do {
		case "check":
			emit(event{Event: "blocking"})
			time.Sleep(seconds(step.BlockSeconds))
			emit(event{Event: "checked", Lost: errors.Is(c.Check(ctx), client.ErrLeaseLost)})
		case "inspect":
			var calls errgroup.Group
			for range step.Count {
				calls.Go(func() error {
					_, err := c.Inspect(ctx, name)
					return err
				})
			}
			if err := calls.Wait(); err != nil {
				return err
			}
			emit(event{Event: "inspected"})
		case "increment":
			emit(event{Event: "incremented", Accepted: increment(fmt.Sprintf("%s?token=%d", step.URL, token))})
		case "nest":
			emit(ending("nested", c.Do(ctx, step.Name, step.options(), func(context.Context, int64) error { return nil })))
		case "finish":
			return nil
		case "fail":
			return errWorkFailed
		}
	}
}

func increment(url string) (accepted bool) {
	status, body, err := send(context.Background(), http.MethodGet, url, "")
	var value int
	if err == nil && status == http.StatusOK {
		if err = json.Unmarshal(body, &value); err == nil {
			status, _, err = send(context.Background(), http.MethodPut, fmt.Sprintf("%s&value=%d", url, value+1), "")
		}
	}
	if err != nil {
		log.Fatal(err)
	}
	return status == http.StatusOK
}

// send makes one plain HTTP request.
func send(ctx context.Context, method, url, body string) (status int, answer []byte, err error) {
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	answer, err = io.ReadAll(response.Body)
	return response.StatusCode, answer, err
}
