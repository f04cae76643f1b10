package checker

import (
	"slices"
	"time"
)

// These build histories of the name n. Times are in milliseconds, and every TTL is 1,000.

func ms(n int) time.Duration { return time.Duration(n) * time.Millisecond }

func call(kind Kind, sent, done, status int, token int64) Op {
	op := Op{Kind: kind, Name: "n", Sent: ms(sent), Done: ms(done), Status: status, Token: token}
	if op.leased() {
		op.Lasts = time.Second
	}
	return op
}

func put(sent, done int, owner string, status int, token int64) Op {
	op := call(Acquire, sent, done, status, token)
	op.Owner, op.TTL = owner, time.Second
	return op
}

func post(sent, done int, token int64, status int) Op { return call(Renew, sent, done, status, token) }
func del(sent, done int, token int64, status int) Op  { return call(Release, sent, done, status, token) }
func get(sent, done int) Op                           { return call(Inspect, sent, done, 200, 0) }

func revoke(sent, done int, token int64, status int) Op {
	return call(Revoke, sent, done, status, token)
}

func (o Op) keyed() Op              { o.Keyed = true; return o }
func (o Op) revoked() Op            { o.Revoked = true; return o }
func (o Op) keeping(keep int) Op    { o.Keep = ms(keep); return o }
func (o Op) lasting(ttl int) Op     { o.Lasts = ms(ttl); return o }
func (o Op) slot(slot int) Op       { o.Slot = &slot; return o }
func (o Op) of(limit int) Op        { o.Shared, o.MaxHolders = true, limit; return o }
func (o Op) also(name string) Op    { o.Also = append(o.Also, name); return o }
func (o Op) through(name string) Op { o.Name = name; return o }

func (o Op) lengthening(ttl int) Op {
	if o.TTL = ms(ttl); o.leased() {
		o.Lasts = o.TTL
	}
	return o
}

// showing adds a holder with more to it than an owner and a token.
func (o Op) showing(h Holder) Op {
	o.Held, o.Holders = o.Kind == Inspect, append(o.Holders, h)
	return o
}

// andMore makes an inspection count holders that it does not show.
func (o Op) andMore(unshown int) Op {
	o.Held = true
	o.Unshown = unshown
	return o
}

func (o Op) shared() Op   { o.Shared = true; return o }
func (o Op) replayed() Op { o.Replayed = true; return o }

func (o Op) waiting(wait, waited int) Op {
	o.Wait, o.Waited = ms(wait), ms(waited)
	return o
}

func (o Op) holder(owner string, token int64) Op {
	o.Held, o.Holders = o.Kind == Inspect, append(o.Holders, Holder{Token: token, Owner: owner})
	return o
}

func (o Op) waiter(owner, since string) Op {
	o.Waiters = append(o.Waiters, Waiter{Owner: owner, Since: since})
	return o
}

func (o Op) on(replica int) Op     { o.Replica = replica; return o }
func (o Op) status(status int) Op  { o.Status = status; return o }
func (o Op) prefix(name string) Op { o.Name = name; return o }
func (o Op) after(name string) Op  { o.After = name; return o }
func (o Op) more() Op              { o.Page.Next = "next"; return o }
func (o Op) limit(limit int) Op    { o.Page.Limit = limit; return o }

// watch is a blocking inspection that may wait for 500.
func watch(sent, done int, after, version string) Op {
	op := get(sent, done).waiting(500, 0).after(after)
	op.Version = version
	return op
}

func list(sent, done int) Op {
	return Op{Kind: List, Sent: ms(sent), Done: ms(done), Status: 200, Page: &Page{Limit: 100}}
}

func (o Op) entry(name, owner string, token int64) Op {
	o.Page.Entries = append(o.Page.Entries, Entry{Name: name, Held: true, Holders: []Holder{{Token: token, Owner: owner}}})
	return o
}

// heldElsewhere is the history of another name, whose holder z with token 9 is
// never told of its grant.
func heldElsewhere(name string) []Op {
	return []Op{put(0, 10, "z", 0, 0).prefix(name), get(100_000, 100_001).prefix(name)}
}

func fault(began, healed int, effect Effect) Op {
	return Op{Kind: Fault, Sent: ms(began), Done: ms(healed), Effect: effect}
}

// closed ends a history with the inspection that Check wants.
func closed(ops ...Op) []Op { return append(ops, get(100_000, 100_001)) }

// bothClosed does the same for a history of the names m and n.
func bothClosed(ops ...Op) []Op { return append(closed(ops...), get(100_000, 100_001).through("m")) }

func broken(history []Op, options Options) []Rule {
	var rules []Rule
	for _, v := range Check(history, options).Violations {
		rules = append(rules, v.Rule)
	}
	slices.Sort(rules)
	return slices.Compact(rules)
}
