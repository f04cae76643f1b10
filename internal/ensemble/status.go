package ensemble

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"time"
)

const (
	statusTimeout  = 2 * time.Second
	maxStatusBytes = 16 << 10
)

// ErrNotServing means that a server is up but not part of a quorum.
var ErrNotServing = errors.New("not serving requests")

// Status is what a server says about itself.
type Status struct {
	Mode        string // "leader", "follower", "observer" or "standalone"
	Zxid        int64  // the last transaction it applied
	Connections int    // includes the one that asked
	Znodes      int
}

// Leads reports whether the server says that it orders the ensemble's writes.
func (s Status) Leads() bool { return s.Mode == "leader" || s.Mode == "standalone" }

// Status asks the server, with the srvr command, and waits at most 2 seconds.
func (s *Server) Status(ctx context.Context) (Status, error) {
	status, err := queryStatus(ctx, s.Addr())
	if err != nil {
		return Status{}, fmt.Errorf("ZooKeeper server %d: %w", s.id, err)
	}
	return status, nil
}

func queryStatus(ctx context.Context, addr string) (Status, error) {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
	if err != nil {
		return Status{}, err
	}
	defer conn.Close()
	stop := context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })
	defer stop()

	if _, err := io.WriteString(conn, "srvr"); err != nil {
		return Status{}, err
	}
	reply, err := io.ReadAll(io.LimitReader(conn, maxStatusBytes))
	if err != nil {
		return Status{}, err
	}
	return parseStatus(string(reply))
}

func parseStatus(reply string) (Status, error) {
	var status Status
	for line := range strings.Lines(reply) {
		var err error
		switch key, value, _ := strings.Cut(strings.TrimSpace(line), ": "); key {
		case "Mode":
			status.Mode = value
		case "Zxid":
			status.Zxid, err = strconv.ParseInt(value, 0, 64)
		case "Connections":
			status.Connections, err = strconv.Atoi(value)
		case "Node count":
			status.Znodes, err = strconv.Atoi(value)
		}
		if err != nil {
			return Status{}, fmt.Errorf("unreadable reply to srvr: %w", err)
		}
	}
	if status.Mode == "" {
		return Status{}, ErrNotServing
	}
	return status, nil
}
