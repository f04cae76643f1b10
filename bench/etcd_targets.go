package main

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/concurrency"

	"example.com/zklock/internal/bench"
)

// etcdJSON is etcd's lock API over HTTP, with a lease per lock. Revoking the
// lease frees the lock, so no unlock call is spent.
type etcdJSON struct {
	noRenewal
	*bench.Endpoint
}

type noRenewal struct{}

func (noRenewal) Renew(context.Context, bench.Lease) error { return errors.ErrUnsupported }

// etcdAnswer has the fields that show a grant of a lease, or of a lock.
type etcdAnswer struct {
	ID  int64  `json:"ID,string"`
	Key string `json:"key"`
}

// post decodes the answer only if it is given somewhere to put it.
func (e etcdJSON) post(ctx context.Context, request bench.Request, answer *etcdAnswer) error {
	request.Method = http.MethodPost
	return e.Do(ctx, request, func(status int, body []byte) error {
		switch {
		case status != http.StatusOK:
			return &bench.Refusal{Code: "http_" + strconv.Itoa(status), Detail: string(body)}
		case answer == nil:
			return nil
		}
		return json.Unmarshal(body, answer)
	})
}

func (e etcdJSON) Acquire(ctx context.Context, claim bench.Claim) (bench.Lease, error) {
	var answer etcdAnswer
	err := e.post(ctx, bench.Request{Path: "/v3/lease/grant", Body: `{"TTL":` + strconv.Itoa(int(claim.TTL.Seconds())) + `}`}, &answer)
	if err != nil {
		return bench.Lease{}, err
	}
	body := `{"name":"` + base64.StdEncoding.EncodeToString([]byte(claim.Name)) + `","lease":"` + strconv.FormatInt(answer.ID, 10) + `"}`
	if err = e.post(ctx, bench.Request{Path: "/v3/lock/lock", Body: body, Wait: claim.Wait}, &answer); err == nil && answer.Key == "" {
		err = errors.New("etcd's answer names no key")
	}
	return bench.Lease{Claim: claim, Token: answer.ID}, err
}

func (e etcdJSON) Release(ctx context.Context, lease bench.Lease) error {
	return e.post(ctx, bench.Request{Path: "/v3/lease/revoke", Body: `{"ID":"` + strconv.FormatInt(lease.Token, 10) + `"}`}, nil)
}

// etcdMutex is etcd's Go mutex. Each client keeps a session, and all share one
// gRPC connection, as the goroutines of one program would.
type etcdMutex struct {
	noRenewal
	client   *clientv3.Client
	sessions []*concurrency.Session
	held     []*concurrency.Mutex // by client
}

func newEtcdMutex(ctx context.Context, url string, clients int) (*etcdMutex, error) {
	client, err := dialEtcd(url)
	if err != nil {
		return nil, err
	}
	e := &etcdMutex{client: client, held: make([]*concurrency.Mutex, clients)}
	for range clients {
		session, err := concurrency.NewSession(client, concurrency.WithContext(ctx))
		if err != nil {
			e.Close()
			return nil, fmt.Errorf("open an etcd session: %w", err)
		}
		e.sessions = append(e.sessions, session)
	}
	return e, nil
}

func (e *etcdMutex) Acquire(ctx context.Context, claim bench.Claim) (bench.Lease, error) {
	ctx, cancel := context.WithTimeout(ctx, claim.Wait+bench.RequestTimeout)
	defer cancel()
	e.held[claim.Client] = concurrency.NewMutex(e.sessions[claim.Client], claim.Name)
	return bench.Lease{Claim: claim}, e.held[claim.Client].Lock(ctx)
}

func (e *etcdMutex) Release(ctx context.Context, lease bench.Lease) error {
	ctx, cancel := context.WithTimeout(ctx, bench.RequestTimeout)
	defer cancel()
	return e.held[lease.Client].Unlock(ctx)
}

// Close revokes the sessions, so that they do not expire during a later workload.
func (e *etcdMutex) Close() {
	for _, session := range e.sessions {
		if session.Close() != nil {
			break // the rest would fail as slowly
		}
	}
	_ = e.client.Close()
}
