package checker

import (
	"slices"
	"time"
)

// These build histories of one name. Times are in milliseconds, and every TTL is 1,000.

func ms(n int) time.Duration { return time.Duration(n) * time.Millisecond }

func call(kind Kind, sent, done, status int, token int64) Op {
	return Op{Kind: kind, Name: "n", Sent: ms(sent), Done: ms(done), Status: status, Token: token}
}

func put(sent, done int, owner string, status int, token int64) Op {
	op := call(Acquire, sent, done, status, token)
	op.Owner, op.TTL = owner, time.Second
	return op
}

func post(sent, done int, token int64, status int) Op { return call(Renew, sent, done, status, token) }
func del(sent, done int, token int64, status int) Op  { return call(Release, sent, done, status, token) }
func get(sent, done int) Op                           { return call(Inspect, sent, done, 200, 0) }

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

// closed ends a history with the inspection that Check wants.
func closed(ops ...Op) []Op { return append(ops, get(100_000, 100_001)) }

func broken(history []Op, options Options) []Rule {
	var rules []Rule
	for _, v := range Check(history, options).Violations {
		rules = append(rules, v.Rule)
	}
	slices.Sort(rules)
	return slices.Compact(rules)
}
