package harness

import (
	"context"
	"net"
)

// Switchboard is one port on loopback that stands for whichever of several
// others is listening.
type Switchboard struct{ relay *relay }

// NewSwitchboard connects each caller to the first of the ports that accepts.
func NewSwitchboard(ports []int) (*Switchboard, error) {
	r, err := startRelay(func(ctx context.Context, caller net.Conn) {
		// A caller would retry a refusal, but we have already accepted, so we retry for it.
		retrying, cancel := context.WithTimeout(ctx, Patience)
		defer cancel()
		var callee net.Conn
		if Poll(retrying, func() (err error) {
			for _, port := range ports {
				if callee, err = dial(ctx, loopback(port)); err == nil {
					break
				}
			}
			return err
		}) == nil {
			splice(ctx, caller, callee, new(gate), new(gate))
		}
	})
	if err != nil {
		return nil, err
	}
	return &Switchboard{relay: r}, nil
}

// Port is the port to call.
func (s *Switchboard) Port() int { return s.relay.port }

// Close cuts every connection and accepts no more.
func (s *Switchboard) Close() { s.relay.close() }
