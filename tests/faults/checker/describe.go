package checker

import (
	"fmt"
	"net/http"
	"strings"
)

func (o *Op) String() string {
	var s strings.Builder
	fmt.Fprintf(&s, "[%.4fs to %.4fs, replica %d] %s", o.Sent.Seconds(), o.Done.Seconds(), o.Replica, o.Kind)
	if o.Kind == Acquire {
		fmt.Fprintf(&s, " by %s shared=%t ttl=%v wait=%v replayed=%t", o.Owner, o.Shared, o.TTL, o.Wait, o.Replayed)
	}
	if o.MaxHolders != 0 || o.Keep != 0 || len(o.Also) > 0 {
		fmt.Fprintf(&s, " max_holders=%d keep=%v also=%v", o.MaxHolders, o.Keep, o.Also)
	}
	if o.Priority != 0 || len(o.Or) > 0 {
		fmt.Fprintf(&s, " priority=%d or=%v granted=%q", o.Priority, o.Or, o.Granted)
	}
	if o.Recorded {
		fmt.Fprintf(&s, " with history block_on=%q", o.BlockOn)
	}
	if o.End != "" || o.Reason != "" {
		fmt.Fprintf(&s, " end=%q reason=%q", o.End, o.Reason)
	}
	if o.Kind == Finish {
		fmt.Fprintf(&s, " keeping it %v", o.TTL)
	}
	switch {
	case o.Kind == Renew && o.TTL != 0:
		fmt.Fprintf(&s, " to ttl=%v", o.TTL)
	case o.Keyed:
		s.WriteString(" with a key")
	case o.listed:
		s.WriteString(" in a list")
	case o.Kind == Recall && o.Page != nil:
		fmt.Fprintf(&s, " of %d holds before %d, with limit %d", len(o.Page.Holds), o.Page.Before, o.Page.Limit)
	case o.Kind == List && o.Page != nil:
		fmt.Fprintf(&s, " of %q after %q %+v", o.Name, o.After, *o.Page)
	case o.After != "":
		fmt.Fprintf(&s, " of version %s after %s wait=%v", o.Version, o.After, o.Wait)
	}
	if o.whole != nil {
		fmt.Fprintf(&s, " through %s", o.whole.Name)
	}
	if o.Token != 0 {
		fmt.Fprintf(&s, " token %d", o.Token)
	}
	fmt.Fprintf(&s, ": %d", o.Status)
	if o.Slot != nil {
		fmt.Fprintf(&s, " slot %d", *o.Slot)
	}
	if o.Revoked {
		s.WriteString(" revoked")
	}
	if o.inspected() || o.Kind == sighting || o.Status == http.StatusConflict {
		fmt.Fprintf(&s, " holders %v waiters %v", o.Holders, o.Waiters)
	}
	if o.Unshown != 0 {
		fmt.Fprintf(&s, " and %d more holders", o.Unshown)
	}
	if o.BlockedBy != nil {
		fmt.Fprint(&s, " blocked by ", *o.BlockedBy)
	}
	if o.Previous != nil {
		fmt.Fprint(&s, " previous ", *o.Previous)
	}
	return s.String()
}

func (h Holder) String() string {
	s := fmt.Sprint(h.Owner, " token ", h.Token)
	if h.Name != "" {
		s += " of " + h.Name
	}
	if h.Slot != nil {
		s += fmt.Sprint(" slot ", *h.Slot)
	}
	if h.Revoked {
		s += " revoked"
	}
	if h.Finished {
		s += " finished"
	}
	return "{" + s + "}"
}
