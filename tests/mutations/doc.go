// Package mutations shows that the suite can fail. Each patch puts one plausible
// mistake into a temporary build of the product, and a test has to catch it there,
// for the right reason. The shipped code has no switch for any of them.
//
// These are the patches, each with the harm that its test sees:
//
//	a-write-on-a-session-that-is-too-old  A follower freezes, and the lease ends early.
//	a-renewal-counted-from-its-arrival    A delayed duplicate moves the lease to a session that ends too soon.
//	an-expiry-that-comes-early            A rival is granted the lock before the deadline.
//	two-grants-of-one-name-in-a-batch     Readers share a token.
//	a-writer-without-its-version-check    Two waiters are granted together.
//	a-reader-without-its-version-check    Two waiters are granted together.
//	a-grant-that-spares-its-place         One key gets two tokens.
//	a-semaphore-one-over-its-limit        A full semaphore admits another holder.
//	a-partial-grant                       A request gets one of its names while another is held.
//	a-revoked-lease-that-is-renewed       A renewal that was on its way outlives the revocation.
//	a-lost-write-without-its-cutoff       A write that was given up takes the lock after the job is over.
//	a-read-without-its-barrier            A lagging follower shows an old state.
//	410-from-a-stale-read                 A lagging follower disowns a live lease.
//	a-holder-found-without-its-token      An old token releases the next holder.
//	node-name-without-its-nonce           A delayed delete hits the next holder.
//	a-format-1-holder-that-is-moved       A stored holder of format 1 is not renewed in place.
//	xids-that-count-from-one              A renewal is answered with another write's success.
//	a-grant-that-follows-any-other        A grant in flight succeeds behind one that failed.
//	a-release-inside-a-readers-grant      A reader is called before the writer's release is applied.
//	a-waiter-that-is-forgotten            Its node stays, and others wait beside a free lock.
//	a-waiter-that-anybody-may-pass        A distant waiter loses every race.
//	a-holder-that-never-pauses            A distant replica answers 503 for a lock that is renewed quickly.
//	a-grant-rule-that-ignores-a-block     A blocked lock is granted.
//	a-failure-that-is-handed-over         The waiter beside a holder that fails is granted.
//	a-grant-taken-back-as-an-expiry       A caller that hung up leaves a block.
//	a-finished-lease-that-is-renewed      A lock that is only kept stays for longer.
//	a-stale-previous-hold                 A lease names the reader that ended last.
//	a-priority-that-raises-no-counter     A waiter on another replica is granted ahead of it.
//	a-low-priority-from-an-old-listing    It is granted ahead of a newcomer that it never saw.
//	a-choice-that-keeps-its-other-places  A request that got one name still waits for the others.
//	a-choice-without-its-keyed-record     One key gets two names.
//	room-given-out-without-a-census       Replicas together pass a principal's bound.
//	a-holder-that-is-created-once         A server restarts from a snapshot, and hides a holder.
//	an-open-entry-that-is-created-once    Such a server opens a blocked lock.
//	a-closed-entry-that-is-created-once   Such a server loses an entry.
//
// The last three do no harm on a ZooKeeper that lacks ZOOKEEPER-4846, such as Debian's
// 3.8.0. So before 3.9.4 the suite only checks that they fit, and logs that they were not
// tried. Both tests/snapshots and a short fault run must catch the first of them.
//
// The catches by a fault run take a minute or more each, one after another, because they
// need the whole machine. With -short, the suite only checks that their patches fit.
package mutations
