package harness

import "time"

// Long is a TTL or a wait that no test outlasts.
const Long = 10 * time.Minute

// Take asks for an exclusive lock. Like the claims below, it lasts for Long and has
// a new key, so that the request is safe to repeat.
func Take(name string) Request { return Acquire(name, Claim{TTL: Long, Key: NewKey()}) }

// TakeWithoutKey is Take with no key, so that each repeat is a request of its own.
func TakeWithoutKey(name string) Request { return Acquire(name, Claim{TTL: Long}) }

// Share asks for a shared lock.
func Share(name string) Request {
	return Acquire(name, Claim{TTL: Long, Key: NewKey(), Mode: "shared"})
}

// TakeBlocking asks for exclusive locks, which a failure then leaves blocked.
func TakeBlocking(name string, also ...string) Request {
	return Acquire(name, Claim{TTL: Long, Key: NewKey(), Owner: "job", BlockOn: "failure", Also: also})
}

// Keyed returns the request with a new Idempotency-Key. With one, a replica can settle
// a DELETE whose reply from ZooKeeper was lost, instead of answering 503.
func (r Request) Keyed() Request { return r.With("Idempotency-Key", NewKey()) }
