package main

import (
	"context"
	"encoding/base64"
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

// post returns one field of the answer, or "" if it is asked for none.
func (e etcdJSON) post(ctx context.Context, request bench.Request, field string) (value string, err error) {
	request.Method = http.MethodPost
	err = e.Do(ctx, request, func(status int, body []byte) error {
		switch {
		case status != http.StatusOK:
			return &bench.Refusal{Code: "http_" + strconv.Itoa(status), Detail: string(body)}
		case field == "":
			return nil
		}
		if value = bench.Field(body, field); value == "" {
			return fmt.Errorf("etcd's answer has no %s: %.80q", field, body)
		}
		return nil
	})
	return value, err
}

func (e etcdJSON) Acquire(ctx context.Context, req bench.LockRequest) (bench.Lease, error) {
	id, err := e.post(ctx, bench.Request{Path: "/v3/lease/grant", Body: `{"TTL":` + strconv.Itoa(int(req.TTL.Seconds())) + `}`}, "ID")
	if err != nil {
		return bench.Lease{}, err
	}
	lease := bench.Lease{LockRequest: req}
	if lease.Token, err = strconv.ParseInt(id, 10, 64); err != nil {
		return bench.Lease{}, err
	}
	body := `{"name":"` + base64.StdEncoding.EncodeToString([]byte(req.Name)) + `","lease":"` + id + `"}`
	_, err = e.post(ctx, bench.Request{Path: "/v3/lock/lock", Body: body, Wait: req.Wait}, "key")
	return lease, err
}

func (e etcdJSON) Release(ctx context.Context, lease bench.Lease) error {
	_, err := e.post(ctx, bench.Request{Path: "/v3/lease/revoke", Body: `{"ID":"` + strconv.FormatInt(lease.Token, 10) + `"}`}, "")
	return err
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

func (e *etcdMutex) Acquire(ctx context.Context, req bench.LockRequest) (bench.Lease, error) {
	ctx, cancel := context.WithTimeout(ctx, req.Wait+bench.RequestTimeout)
	defer cancel()
	e.held[req.Client] = concurrency.NewMutex(e.sessions[req.Client], req.Name)
	return bench.Lease{LockRequest: req}, e.held[req.Client].Lock(ctx)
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
