// Package bench puts load on a lock service and measures what comes back. It is
// the body of zklock bench, whose help gives the defaults.
//
// The generator often shares its cores with the servers, so it is built to be
// cheap. All times come from this process's monotonic clock. Clients are spread
// evenly over the replicas. Each run's names begin with "bench-" and a random
// part. A run releases what it holds at the end, also after Ctrl-C, except that
// hold leaves its leases to expire. With --history, its recorded holds stay.
//
// # The workloads
//
// A job is one lock taken and released.
//
// In saturate, each client takes and releases a new name without pause, and the
// rate counts jobs. In renew, each renews one lease without pause. In idle, one
// client runs a job and then pauses for 200 to 400 ms.
//
// In bulk, each client takes --batch leases. Once all have theirs, each renews them in
// one request, without pause. The rate counts leases that were renewed.
//
// In hot, one client more than --waiters runs, and each releases as soon as it is
// granted and queues again. The rate counts hand-overs. Measuring starts once all
// have joined and the lock has been handed over once for each of them. Clients on
// their way back are not in the queue, so a short queue is often below --waiters.
// An acquire's latency includes its wait. With --priorities, each request has a random
// one. Those of 0 then gather in the queue, and nearly every other passes them all.
//
// The workloads semaphore and transfers start as hot does, but keep each grant for
// --work. A client has its slot, or its two random accounts, from the arrival of
// the answer until it sends the release. The run counts these breaches of exclusion:
//
//	held_twice   A slot or an account was granted while another client had it.
//	bad_slot     A grant had no slot, or one that is not below --max-holders.
//	token_order  A grant of a slot or an account had no higher token than the last.
//
// Too many holders show as one of the first two. An overlap that is shorter than a
// request's latency can go unseen, so tests/faults/random is the thorough check.
//
// In mission, a job holds its lock for 1 to 2 s, except that 2% hold it for 10 s
// and renew every 3 s. The rate counts grants. The loop is open: jobs start on time
// whatever became of earlier ones, and latency counts from when a request was due.
// A job takes the name that has been idle longest, so a 409 is an error. A name
// whose state is unknown after an error rests for two TTLs. The backlog is the
// number of unanswered requests.
//
// In flood, holders renew every 0.3 of the TTL, evenly spread, each on a connection
// that it keeps. Then acquires of new names arrive in an open loop, and each grant
// is released at once. The rate counts completed jobs, and the row for "overloaded"
// gives the number and latency of 429s. Set --rate to a multiple of what saturate
// reached.
//
// In hold, leases are taken at --rate and renewed evenly, each once in 0.3 of the
// TTL. Once all are taken they are kept for --duration and then abandoned, so they
// expire at the rate of the renewals. With --no-renew each is abandoned when it is
// granted. An evenly spread --sample of the locks is watched with blocking GETs,
// each from when its next renewal would have been due. Lateness runs from the
// holder's deadline to the arrival of the answer "free". It includes the latency of
// one GET, so it is never understated, and an expiry that is early by less than that
// goes unseen. Each watch keeps a connection open, which adds to the replica's memory.
//
// In keep, leases are taken at --rate, and each then has a holder with a schedule
// of its own. During an outage holders go on falling due, and all are offered as
// soon as the service answers again. At most --clients renew at once. The others
// wait in the order in which they fell due, and that wait counts towards their
// latency and their deadline. Measuring starts when all leases are taken. Taking is
// given up 30 s behind its schedule, and the result says how many there were.
//
// # What is counted
//
//   - Every attempt is timed, in HDR histograms with three significant digits. A
//     request times out after 15 s, its wait aside.
//   - A failed renewal is repeated every 100 ms until the holder's deadline, and a
//     failed release twice. A client of a closed loop pauses for 100 ms after a
//     failed acquire.
//   - In flood and keep, the row "renew, with retries" runs from when a renewal was
//     due until an attempt succeeded.
//   - A lease is lost if it gets 410, or if no renewal is answered before its
//     deadline. It is early if it gets 410, or its lock is seen free, before the
//     deadline.
//   - Besides the service's error codes there are timeout, transport, http_NNN for
//     an answer that is not zklock's, and not_sent for a job that fell due with too
//     many requests unanswered, or with no idle name.
package bench
