// Package random drives real replicas with a concurrent workload while a seeded
// schedule breaks things, and records a history for tests/faults/checker to judge. A
// panic or a data race in a replica fails the run too. Everything runs on loopback.
//
// # Running it
//
//	make faults
//	make faults FAULTS_FLAGS='-seed 1 -servers 3 -callers 250 -duration 9m -min-ops 500000'
//	make faults FAULTS_FLAGS='-seed 2 -servers 5 -callers 250 -duration 3m'
//
// The first makes short runs on three servers and on five.
// The others are long runs, with enough callers to fill the processors. The flags
// are described in faults_test.go, and ZKLOCK_TEST_BINARY names a binary to test
// in place of a fresh build.
//
// A run must reach a minimum of answers, grants and faults, and its faults go on for up
// to twice its duration to do so. One of 100 s or more must also have injected every
// kind of fault. The history is kept in memory, so a run ends at about 4 million answers.
// For a long run, -min-ops also reserves that memory.
//
// This kills the leader of an idle ensemble 20 times, and reports the least,
// median and greatest time from the kill to the next grant:
//
//	go test ./tests/faults/random -run '^$' -bench Failover -benchtime 20x
//
// # The schedule
//
// A run has a cycle for about every 90 s of its duration:
//
//  1. A burst of faults takes the time that the rest leaves. A run of 22 s or less has none.
//  2. For 10 s, all settles.
//  3. For 12 s, all is quiet, and the checker demands progress.
//
// After the burst, clients stop hanging up on slow answers, and a probe writes straight
// through each server, ten times a second. The checker counts as quiet only what the
// probes vouch for. If they slow down, most crowds pause, and the third step takes up to
// 150 s longer to get its quiet time. A run fails with less than 6 s for each cycle.
//
// # The workload
//
// Four replicas are 0, 5, 20 and 90 ms from ZooKeeper, one way. Each crowd of clients
// shares one name, or a few if it asks with also or with or, and moves on after
// a while. Each call picks its replica anew, mostly a near one.
//
//	sleepy     Holders renew for several TTLs, freeze until about their deadline, or vanish.
//	silent     A lone holder falls silent, and times the end of its lease with blocking GETs.
//	queue      Most requests wait, and frequent GETs record their order.
//	brisk      Short holds race with GETs and stale tokens.
//	busy       Lone clients acquire, renew and release, and so fill the batches.
//	semaphore  Limits from 1 to 5, plain readers and a few writers meet on one name.
//	several    Grants of one, two and three names overlap, and ask in every order.
//	kept       Waits are shorter than the queue, so most grants take several attempts.
//	ranked     Priorities from -100 to 100 pass waiters and kept places, from every distance.
//	tangled    They do so among grants of several names.
//	either     Most callers take any of two or three names, which are now and then blocked.
//	patient    Waits of 12 s stand behind short ones that end on the farthest replica.
//	large      Near callers keep a semaphore of 1,000 busy, and distant ones must get in.
//	restless   A holder renews without a pause, and a distant operator inspects it.
//	guarded    Holders with block_on fail, vanish or freeze, and others try or wait.
//	failing    Such holders fail in quick succession, and whoever sees a block clears it.
//
// They all hang up, retry with the same key, and send one key to two replicas at once.
// Most also try, share, renew, send blocking GETs and page through lists. One answer in
// a hundred is validated against openapi.yaml. Beside the crowds:
//
//   - a client keeps sending GETs to each replica, to show when it was serving;
//   - another holds four leases of 6 s through each, and renews them on time;
//   - two operators list the guarded locks that are blocked, and clear them;
//   - in each burst and each quiet period, up to 400 callers flood one shared lock on
//     the replica at 5 ms, for up to 3 s.
//
// Each of these features must have worked at least once in a run. The clients:
//
//   - ask with differing values of max_holders, and must get a slot above 0;
//   - renew, revoke, release and inspect a grant of several names through any name;
//   - keep a place, and then repeat the request, give the place up or abandon it;
//   - see a waiter ahead of an earlier one, by its priority;
//   - ask with or, and get another name than the first;
//   - lengthen a lease, which a silent holder then times;
//   - revoke their own lease or another's, and then try to renew and replay it;
//   - repeat a release with its key, or send it to two replicas at once;
//   - revoke a restless holder, and release one;
//   - renew in bulk, where the history has each entry as a call;
//   - ask for history, be told of the previous hold, and read a lock's recorded holds;
//   - finish a lease with keep_seconds, and then try to renew and replay it;
//   - leave a block by a failure and by an expiry, be refused for one, list one and clear one.
//
// # Recorded holds
//
// Most crowds have callers that ask for history, and release with varying ends and reasons.
// Some silent holders have block_on, and a few of their blocks stay to the end.
//
// Every snapshot has all the entries. So a run spreads about 10,000 over its duration: a
// crowd records on a new name only if the run is not ahead of that pace. The guarded crowds
// always do. All stop at 50,000, so that zklock never trims an entry.
//
// # Snapshots and long leases
//
// A server writes a snapshot while writes go on, and at a restart it replays its log
// over that snapshot. So the servers here take one every 500 to 1,000 writes, and 8 MiB
// of ballast makes each take a while. Four more clients, the keepers, hold leases of an
// hour. They keep releasing a lock and taking it again. Some of their holds are recorded,
// and some of those fail and leave a block.
//
// After the faults, every run aims at that replay:
//
//  1. The keepers retake new names without a pause, until each server has written
//     a whole snapshot meanwhile.
//  2. All servers are killed and restarted.
//  3. The audit starts a replica for each server, which knows no other. Through each,
//     it asks for the holders, the block and the recorded holds of every keeper's lock,
//     and a closing caller tries the lock.
//  4. If nothing was missing, all holders are released and all blocks cleared. Every
//     lock must then come free, and every server's tree of locks must empty.
//  5. Each server is asked by itself for the recorded holds of every name in the run.
//
// # The faults
//
// In a burst, three series run side by side, so their faults overlap. In each, every
// kind comes once before any comes twice. The first series breaks the ensemble. On five
// servers, the faults in its first four rows take two servers at once.
//
//	kill-follower, kill-leader        SIGKILL, and then a restart on the same data.
//	freeze-follower, freeze-leader    SIGSTOP, and then SIGCONT.
//	isolate-follower, isolate-leader  Its peers cannot reach it, but replicas can.
//	lag-follower                      It hears nothing from the leader, and serves stale reads.
//	lose-quorum                       A majority is killed and restarted.
//	kill-all-servers                  Every server is killed and restarted.
//
// The second series breaks a replica, and the third its link to ZooKeeper.
//
//	kill-replica, freeze-replica  These work as for a server.
//	restart-replica               SIGTERM, and a start as soon as it has exited.
//	drop-http-replies             Half of one replica's answers are discarded, 503s aside.
//
//	drop-zk-replies               A write is carried out, and the connection is cut before its reply.
//	delay-zk-replies              A write's reply is held back.
//	delay-zk-requests             A write is held back, and arrives even after the replica hangs up.
//
// The three zk faults hit one of the three delayed replicas, several times a second. Each
// time they wait for one of the kinds of write that traps.go lists. Power loss and
// clock drift are not injected.
//
// # Reading the summary
//
//   - Progress counts what that rule judged: calls that had to be answered, waits that
//     were longer than its bound, and renewals that were sent a bound before their deadline.
//     A flood is not judged if it slows the probes down.
//   - Batching is ZooKeeper's writes, barriers and sessions included, for each
//     change that succeeded, and the grants in a write that has any. Both are read
//     from the tokens, which are zxids.
//   - Semaphores proven full and turns proven kept say how often the history was
//     tight enough to test the rules limit and kept-place. Pairs proven by priority
//     say so for a waiter that had to go before a lower one which was there already.
//   - Availability is the share of calls with a definite answer, and of seconds
//     with a grant. It includes the time without a quorum, and clients' hang-ups.
//   - The time from the leader's death runs to the first answer with a token of a
//     later leader. For kill-all-servers it includes the time that they are kept down.
//   - A silent holder is judged if an answer showed it gone within the allowance, or
//     still there after it. Its lateness ends at that answer, so it includes the
//     time taken to notice, which is long on a distant replica.
//     After an outage it counts from the return of service.
//
// # After a failure
//
// The run leaves a directory in artifacts, with these files:
//
//	summary.txt    The command with its seed, the counts and the first violations of each rule.
//	history.jsonl  A line for each call, fault and probe, on one monotonic clock. Status 0 is no answer.
//	NAME.html      Porcupine's picture, for the first five names that broke a rule.
//	replica-N.log  Each replica's errors.
//
// The seed repeats the schedule but not the timing, so a rare failure may take
// several runs to come back.
package random
