// Package checker judges a recorded history of calls against zklock's
// promises. It imports nothing from this module, so that it cannot inherit a
// mistake from the code that it judges. Its unit tests hold bad histories for
// every rule. The verdict on a saved history is repeatable:
//
//	go run ./tests/faults/checker/recheck artifacts/RUN/history.jsonl
//
// A blocking GET, and each entry of a list, is judged as a GET of that lock. A
// call on a grant of several names, and an answer that shows one, counts on each
// of its names. A request with or is judged on each name as a request for that one alone,
// which leaves the queue if it is granted another.
//
// A GET whose holder_count is above the holders that it shows is partial, and says nothing
// of the others. Only shared holders may be left out so. A GET may find a lock free in the
// moment between two holders, but never between two renewals.
//
// A 503, a time-out or a hang-up may take effect at any later time, or never. If
// some answer shows the token of such a PUT, it counts as a grant. Otherwise it
// can only excuse a 409. A PUT that gets 429 may have waited until then, but never holds.
//
// # The rules
//
//   - linearizable: Porcupine finds an order of each name's calls that explains
//     their answers. For this rule a lease may expire at any moment. A 409 to a
//     request with or needs a cause on every name, at some time during the call.
//   - deadline: Before a holder's deadline there is no conflicting grant, no 410
//     for it and no GET without it, unless its release had been sent. A
//     lengthening moves the deadline, and a revocation does not. Every 200 on a
//     renewal or a replay counts, however late. A finish, which is a release with
//     keep_seconds, sets the deadline anew.
//   - tokens: A name's tokens are unique, and rise in real-time order.
//   - one-grant: A key never has two live grants, unless the first is finished.
//     With or, that goes for all its names together.
//   - limit: No grant and no answer has more holders at once than any of them
//     allowed.
//   - slots: A holder with a limit has one slot, below that limit, and nobody
//     else has it meanwhile.
//   - together: A grant of several names never lacks one while it has another,
//     and shows them all.
//   - revoked: Once an answer has shown a lease revoked, no later call renews or
//     replays it, and a plain GET shows it so. No other lease is called revoked.
//   - ttl: A lease shows a TTL that was asked for, and never a lower one than
//     before.
//   - release-key: A release, finish or clearing whose key has worked gets no 410
//     for 10 s. A 204 proves that it worked, and so does a lease that ended early
//     with no other cause.
//   - finished: Once an answer has shown a lease finished, no later call renews or
//     replays it, and a plain GET shows it so. No other lease is called finished.
//   - history: Each recorded grant has one entry, with its terms and its end. No
//     other entry exists.
//   - previous: An exclusive recorded grant names the last recorded hold before it,
//     which has ended. No other lease names one.
//   - blocked: After a hold that ended in a way that blocks, there is no grant until a
//     clearing has been sent, and each GET and 409 names that hold. It is cleared once,
//     and then shows so, with the reason. No other lock is called blocked.
//   - order: Waiters are shown by priority, and then by arrival. Nobody takes the room
//     of a waiter that was surely ahead, and that stayed in its place. A request that is
//     granted or refused leaves all its queues, unless it keeps its place.
//   - kept-place: While a place is surely kept, a plain GET shows it, and no later
//     request takes its room without a higher priority.
//   - list: Pages keep to their prefix, limit and name order, and leave out no
//     lock that one holder or block surely had throughout the call.
//   - on-time: A silent holder is gone soon after its TTL, while a replica that
//     knows the lease reaches a quorum.
//   - audit: For each lease of [LongTTL] that runs throughout an audit, every server
//     by itself shows the holder in a GET, refuses the lock to a writer, and shows
//     any entry. The same goes for a block that such a lease has left.
//   - freed: Any silent holder is gone within its TTL and 10 s of the last fault,
//     and every lock ends up free.
//   - tree: Afterwards no server has anything below the fixed buckets but the
//     receipts of releases. A violation shows how each server has the node.
//   - answers: There is no unexpected status, no overstated waited_seconds, and no
//     wait that is cut short, by a 409 or by a blocking GET with an unchanged
//     version. A request with or gets a name that it asked for.
//   - progress: In a quiet period, calls are answered, timely renewals keep their
//     leases, and waiters get the room that there is.
//   - enough: The history has the minimums that [Options] asks for, and ends by reading
//     the holds of each name that may have any.
//   - timeout: Porcupine finished each name in time.
//
// # What an entry must say
//
// A recall is a GET of a lock's recorded holds. The rule history judges each hold in a
// recall, a previous or a blocked_by, on each of its names.
//
//   - It has a request that asked for history, with that mode, reason and block_on.
//   - If no caller was told of the grant, an attempt must have had an unknown outcome, or
//     have lasted until that grant could end. Such an entry may vanish while it is open.
//   - Any other entry is on every later page that spans its token, once.
//   - Its end and reason are those of the release or finish that got 204. If none did,
//     they are those of one with an unknown outcome, or it expired.
//   - The end shows once any answer has proved the hold over, and never changes.
//   - It does not show before that call was sent, or for an expiry before the deadline.
//     No conflicting grant comes before then, and no second one for the same request.
//
// # When a waiter is surely ahead
//
// A waiter is ahead of any request with no higher priority that is sent after a GET has
// shown it, and of an equal that a GET shows behind it.
//
// A turn is decided once the lock has room, so a higher priority may come too late. It is
// ahead of an earlier request only if it was shown while a holder still kept that request
// out: before the holder's deadline, and before its release was sent.
//
// # When a place is surely kept
//
// A 409 to a request with keep_place_seconds, or a GET that shows its waiter,
// proves that it has a place. That place lasts for keep_place_seconds from when
// the request was sent, and for its wait as well if it was refused. Each repeat
// that is refused within that time starts the count again.
//
// The proof ends when a repeat without the parameter is sent, or one that gets
// 503. It never reaches more than 2 s past the last attempt, because a place dies
// with its replica's session. For a recorded request, a third of its TTL bounds the time
// that is kept, since a grant that nobody heard of is taken back by then.
//
// # What on time means
//
// A replica knows a lease if it made the grant or the latest renewal, or showed
// the holder in a GET of that lock or a 409 sent after that, and has not been
// restarted since. The lease falls due a TTL after that answer. Renewals that are
// sent after a revocation change nothing. A finished lease is known only to a replica that
// has shown it so, and falls due its keep_seconds after that.
//
// From then on the replica has 0.75 s of service in which to end it. Service is
// read from the history: the replica answers at least eight GETs in a row, no more
// than 0.3 s apart, and each takes a quorum write. So an outage or a starved
// processor moves the limit, and an election as such does not. ZooKeeper alone
// would take the whole TTL again after one.
//
// # What progress means
//
// The bound is 2 s and ten round trips of the farthest replica. In a quiet period:
//
//   - Every call is answered within its wait and 5.5 s, which is the request timeout
//     and some slack, unless its caller hangs up sooner. No answer is a 503.
//   - A 429 goes only to a list, a recall, or a PUT that is one of 32 or more for that lock on
//     that replica at once. The workload overloads a replica in no other way.
//   - A renewal that is sent a bound before its holder's deadline is answered by that
//     deadline. The rule deadline then wants a 200, unless the lease was released or revoked.
//   - While there is room, a waiter is granted, or somebody ahead of it is answered,
//     within each bound. Only one who asked within a bound of its arrival can be ahead,
//     unless somebody has a higher priority. A request with or is such a waiter on each name.
//
// There is room if each of those waiters fits beside all that may be in the way. That
// is any holder, any kept place, any request for several names, and any PUT of unknown
// outcome. Each counts until an answer ends it, or else for 2 s beyond its time. A block
// counts until an answer shows it cleared. A lease that was finished with a key counts for
// at least 10 s, for which ZooKeeper keeps its session.
//
// # When it is quiet
//
// Quiet begins 10 s after the last fault has healed, and needs evidence that does not come
// from zklock. The driver probes each server with a write of its own, and pauses for 0.1 s
// between two. If one probe takes more than 0.4 s with its pause, or ten in a row more
// than 2 s, that is a hitch: ZooKeeper or the machine was slow. Quiet then resumes
// after five times what each took, and at most 10 s. A period under 6 s is left out.
//
// # What the checker cannot see
//
//   - A replica that slows ZooKeeper or the whole machine down makes a hitch, which
//     excuses it. That fails a run only if it leaves too little quiet time.
//   - A wait is judged only if it is longer than the bound, is for one name or has or,
//     and no repeat overlaps it. A stall that is shorter than the bound passes.
//   - A connection that a replica closes without an answer looks like a hang-up.
//   - A 409 that shows no conflicting holder is excused if a waiter or an unseen
//     holder could have caused it. The summary counts these. An attempt of the
//     same request is no excuse.
//   - A waiter that loses its replica's session queues again. So it counts as
//     having kept its place only if a later GET shows it there, or if it was
//     granted within 2 s, its wait was not over, and it has no or.
//   - A request for several names may keep a turn, so it may go ahead of any higher priority
//     that had not been shown when it asked.
//   - Which of several free names a request with or gets is not judged.
//   - An abandoned place that stays too long is noticed only if it is still there
//     at the end.
//   - A slot is not proven to be the lowest free one.
//   - The rule on-time leaves to the rule freed any holder with a renewal or a PUT of
//     unknown outcome, and any whose replicas restarted. It seldom judges the farthest
//     replica, whose answers are too far apart.
//   - A blocking GET that sleeps through a change passes if its answer is current
//     in the end.
//   - A server that hides a holder may take its leader's whole tree before the
//     audit. The mistake then shows only if a call met it meanwhile.
//   - A hold's times are compared between answers, and not with a clock. No call asks for
//     the holds at a time, all have one principal, and no run has enough entries for a trim.
//   - A grant that no answer ever showed may have lost its entry unnoticed.
//   - Cursors are opaque, so a lock that is lost exactly between two pages goes
//     unnoticed.
package checker
