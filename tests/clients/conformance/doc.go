//go:build clients && unix

// Package conformance holds every client to the holder's duties of
// docs/guarantees.md. Each scenario is written once, and is played against each
// client on real replicas, behind a proxy that misbehaves. The verdict rests on
// the service's state and the proxy's record as well as on what the client says.
// A naive client plays them too, to show that they can fail.
//
// The scenarios of rules_test.go need no proxy. Each client plays those on the
// service and on its own test double.
//
//	make -C clients/python tools
//	make -C clients/typescript tools
//	make -C clients/java tools
//	go test -tags clients ./tests/clients/conformance
//	go test -tags clients ./tests/clients/conformance -run /python-asyncio
//
// # Adapters
//
// An adapter is a small program in adapters/ that uses one client as a user
// would, with its default settings, and has no lock logic of its own. To add a
// client, write one and list it in main_test.go.
//
// An adapter finds the replicas in ZKLOCK_URL, separated by commas. If
// ZKLOCK_DOUBLE is set, it uses its client's double instead. It reads
// commands from its standard input and prints events on its standard output,
// one JSON object to a line, and exits when its input ends. Tokens are strings,
// so that no JSON library rounds them. This is a whole conversation:
//
//	← {"event":"ready"}
//	→ {"do":"hold","name":"a","owner":"me","ttl_seconds":20,"wait_seconds":0}
//	← {"event":"holding","name":"a","token":"17"}
//	→ {"do":"finish"}
//	← {"event":"ended","outcome":"done"}
//
// The command "hold" calls the client's hold or Do, and comes only when no other
// is under way. Its terms are name, owner, ttl_seconds, wait_seconds, history,
// block_on, priority, or, also, shared, max_holders, keep_seconds and
// max_hold_seconds. "cancel" interrupts that call in the language's usual way. The
// work that runs under the lock prints "holding", with the lease's name, token and
// any slot, and any earlier hold as previous. It then obeys these commands:
//
//	check      Print "blocking", block the thread (and so the event loop) for
//	           block_seconds, and call the client's check as the very next thing.
//	           Print "checked", with lost set to true or false.
//	inspect    Inspect the lock count times at once, and print "inspected".
//	increment  GET url?token=T, which answers with a number N, and then PUT
//	           url?token=T&value=N+1. Either may be refused with 409. Print
//	           "incremented", with accepted set to true or false.
//	nest       Call hold with these terms, for work that returns at once. Print
//	           "nested", with an outcome.
//	finish     Return.
//	fail       Raise or return an error.
//
// When the client tells the work to stop, the adapter prints "stop". The work
// still goes on until "finish" or "fail", like work that is slow to wind down.
//
// When the call is over, the adapter prints "ended" with one of these outcomes,
// and with the text of any error as detail:
//
//	done       There was no error.
//	failed     The work's own error came out.
//	cancelled  The cancellation came out.
//	lost       The client's error for a lost lease came out.
//	held       The client's error for a conflict came out. Its holders are
//	           given as holders, each with an owner and a token.
//	blocked    The client's error for a blocked lock came out, and is not also
//	           the one for a conflict. Its hold is given as blocked_by.
//	deadlock   The error for a hold that could only wait for itself came out.
//	revoked    The error for a revoked token came out.
//	not_holder The error for any other token that has ended came out.
//	invalid    The error for a wrong request came out.
//	other      Any other error came out.
//
// A hold is given as its token, owner, end, end_reason and clear_reason.
//
// These commands may come at any time. Each makes one call from outside the work, and
// prints "answered". If the call fails, that has what "ended" would have.
//
//	grant       Take a bare grant with these terms. Print what "holding" has.
//	renew       Renew name and token.
//	renew_many  Renew leases, each with a name and a token. Print their outcomes.
//	release     Release name and token, with any end, reason and keep_seconds.
//	revoke      Revoke name and token, with reason.
//	clear       Clear the block of name and token, with reason.
//	state       Inspect name. Print state, holders, blocked_by, and the owners
//	            of its waiters.
//	history     Read a page with limit and any cursor or at. Print holds and next_cursor.
//	list        List the names that begin so, or with blocked only the blocked ones.
//	            Print locks, each with its name, blocked_by, and whether its holder
//	            is finished.
//	usage       Read the usage, and print max_bytes.
//	acquire     Take a lease that renews itself, and remember it. Print name and token.
//	lost        Check the remembered leases, and print the names of those that fail.
//	drop        Release the remembered lease of name, and forget it.
//
// On a double there are also occupy (name and owner; print token), free (name),
// lose (name) and advance (seconds).
package conformance
