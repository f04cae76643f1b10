//go:build unix

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

// withLock runs work under a lock. It does not renew: the work is short.
func withLock(ctx context.Context, opts options, name, owner string, work func(token int64) error) error {
	body, err := call(ctx, http.MethodPut, opts.URL, name, url.Values{
		"owner":        {owner},
		"ttl_seconds":  {fmt.Sprint(opts.TTL.Seconds())},
		"wait_seconds": {fmt.Sprint((opts.TTL + patience).Seconds())},
	})
	if err != nil {
		return err
	}
	var lease struct{ Token int64 }
	if err := json.Unmarshal(body, &lease); err != nil {
		return err
	}
	// A lease that is not released expires.
	defer func() {
		_, _ = call(ctx, http.MethodDelete, opts.URL, name, url.Values{"token": {strconv.FormatInt(lease.Token, 10)}})
	}()
	return work(lease.Token)
}

func checkService(ctx context.Context, base, name string) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	_, err := call(ctx, http.MethodGet, base, name, nil)
	return err
}

func call(ctx context.Context, method, base, name string, query url.Values) ([]byte, error) {
	target := strings.TrimSuffix(base, "/") + "/locks/" + url.PathEscape(name) + "?" + query.Encode()
	request, err := http.NewRequestWithContext(ctx, method, target, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, 1<<20))
	if err == nil && response.StatusCode >= 300 {
		err = fmt.Errorf("%s %s: %s", method, name, body)
	}
	return body, err
}
