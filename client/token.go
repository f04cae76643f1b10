package client

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"
)

// Renew restarts a lease from Grant. The renewal counts only if the previous
// lease still has time remaining when Renew returns.
func (c *Client) Renew(ctx context.Context, name string, token int64) (Lease, error) {
	req, err := renewal(name, token)
	if err != nil {
		return Lease{}, err
	}
	return retry(ctx, c, func(replica int32, timeout time.Duration) (Lease, error) {
		return c.fetchLease(ctx, replica, req, timeout)
	})
}

func renewal(name string, token int64) (request, error) {
	path, err := lockPath(name)
	return request{method: http.MethodPost, target: path, body: fmt.Appendf(nil, `{"token":%d}`, token)}, err
}

// Release ends the lease that has this token. It returns ErrNotHolder if that
// had ended already, unless one of its own attempts may be the reason.
func (c *Client) Release(ctx context.Context, name string, token int64) error {
	path, err := lockPath(name)
	if err != nil {
		return err
	}
	req := request{method: http.MethodDelete, target: fmt.Sprintf("%s?token=%d", path, token)}
	doubtful := false
	_, err = retry(ctx, c, func(replica int32, timeout time.Duration) ([]byte, error) {
		_, err := c.send(ctx, replica, req, timeout)
		if doubtful && errors.Is(err, ErrNotHolder) {
			return nil, nil
		}
		failure, ok := errors.AsType[*net.OpError](err)
		doubtful = doubtful || !ok || failure.Op != "dial"
		return nil, err
	})
	return err
}
