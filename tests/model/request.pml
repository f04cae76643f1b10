/*
 * One caller's requests, as a replica of format 2 serves them. Each option of the
 * loop at the end is one step, and anything else may happen between two of them.
 */

#define me caller[p]
#define here caller[p].replica
#define view tree[lag[here]]

/* await is a read of a tree that passes the test. It is never older than the replica's last read. */
#if LAG == 0
#define await(test) test(0)
#elif LAG == 1
#define await(test) if :: test(0) -> lag[here] = 0 :: lag[here] == 1 && test(1) fi
#else
#define await(test) if :: test(0) -> lag[here] = 0 :: lag[here] >= 1 && test(1) -> lag[here] = 1 :: lag[here] == 2 && test(2) fi
#endif

mtype = { applied, rejected, unknown, abandoned };

/* This is Expirer.Track, for the holders in a listing. */
#define isUntracked(age, k) (endsBy(REPLICAS) && timer(here, k) == 0 && shows(age, k, truth.token[k], truth.period[k]) && \
	(!isOldHolder(age, k) || !with(guardNoExpiry)))
inline track() {
	eachSlot(i) { timer(here, i) = (isUntracked(lag[here], i) -> RUNNING : timer(here, i)) }
}

inline submit(operation) {
	write[p].op = operation;
	write[p].replica = here;
	me.step = (ENDS != 0 && (operation == take || operation == grant || operation == move) -> admitting : writing)
}

inline submitOwn(operation) {
	write[p].slot = p;
	submit(operation)
}

inline nameHolder(k) {
	write[p].slot = k; write[p].token = view.token[k]; write[p].period = view.period[k]
}

/* This is Store.extendLease, for the holder that write[p] names. */
inline extendLease() {
	if
	:: old(write[p].slot) && write[p].period == 0 && with(guardInPlace) -> me.step = attaching
	:: else -> submit(move)
	fi
}

inline forgetPlace() {
	me.place = 0; me.rank = 0; me.unsure = false
}

/* answer is a 200. Its deadline counts unless it has passed, or the token is being released. */
inline answer(told) {
	me.token = told;
	me.holds = (me.holds || me.recent || ENDS == 0) && !among(givenUp, me.token);
	me.recent = false; me.acquiring = false; me.untold = false;
	forgetPlace();
	me.step = holding
}

/* This is the end of Store.Acquire, when it fails. */
inline fail() {
	me.recent = false;
	me.step = (me.untold -> undoing : done)
}

/* This is session.Admit. It picks the oldest session that the lease rule allows. */
inline admit() {
	me.recent = me.recent || me.acquiring;
	write[p].sessionLasts = with(guardLeaseRule) && (with(guardLeaseStart) || me.recent);
	me.step = writing
}

/* This is acquisition.contend. */
#define isMine(age, k) (isHolder(age, k) && (repeats(p, k) || k == p && me.untold))
inline contend() {
	if
	:: with(guardContendBarrier) -> barrier(here)
	:: else
	fi;
	track();
	if
	:: anySlot(isMine, lag[here]) ->
		j = (isMine(lag[here], 0) -> 0 : (isMine(lag[here], 1) -> 1 : 2));
		if
		:: with(guardReplayRenews) -> nameHolder(j); extendLease()
		:: else -> me.recent = ENDS != 0; answer(view.token[j])
		fi
	:: isEmpty(lag[here]) ->
		me.untold = false;
		if
		:: truth.hasDir && isEmpty(0) -> beginWrite(); deleteQueue(); deleteDir(); lag[here] = 0
		:: else
		fi;
		submitOwn(take)
	:: else -> me.untold = false; submitOwn(join)
	fi
}

/* This is line.relist, with line.listOwn. */
#define isListed(age) (me.place != 0 && tree[age].place[p] == me.place)
#define holdsMyKey(age, k) (isHolder(age, k) && repeats(p, k))
#define anyTree(age) true
inline relist() {
	witness(!isListed(lag[here]) && isListed(0), staleRead);
	if
	:: (me.unsure || !isListed(lag[here])) && with(guardListBarrier) -> barrier(here)
	:: else
	fi;
	me.unsure = false;
	if
	:: with(guardTrack) -> track()
	:: else
	fi;
	if
	:: !isListed(lag[here]) -> forgetPlace(); me.step = contending
	:: else ->
		j = me.place;
		eachSlot(i) {
			if
			:: repeats(p, i) && isInQueue(lag[here], i) && view.place[i] < me.place ->
				write[p].earlier = write[p].earlier | with(guardEarlierAttempts) << i;
				j = (view.place[i] < j -> view.place[i] : j)
			:: else
			fi
		};
		me.rank = (me.rank == 0 -> j : me.rank);
		me.step = awaitingTurn
	fi
}

/* A waiter is a head, in line.findHeads, once the conflicting places ahead of it have gone. */
#define isAhead(age, k) (isInQueue(age, k) && tree[age].place[k] < me.rank && conflicts(p, k))
#define isHead(age) (!anySlot(isAhead, age) || !with(guardTurn))
/* This is Listing.Occupied. */
#define occupies(age, k) (conflicts(p, k) && (isHolder(age, k) && with(guardHolders) || old(k) && isWaiter(age, k) && with(guardOldWaiters)))
#define hasRoom(age) (!anySlot(occupies, age))

/* A reader reads its counter, and lists the holders in a later step. A writer gets both from one reply. */
#define mayReadCounter(age) (me.step == awaitingTurn && is(p, SHARED) && isHead(age) && (with(guardCounterFirst) || hasRoom(age)))
#define mayGrant(age) ((me.step == listingHolders -> (hasRoom(age) || !with(guardCounterFirst)) : \
	(me.step == awaitingTurn && !is(p, SHARED) && isHead(age) && hasRoom(age))))
#define isWaiting (me.step == awaitingTurn || me.step == listingHolders)
#define mustLookAgain(age) (isWaiting && (!isListed(age) || anySlot(holdsMyKey, age)))
#define seesNewHolder(age) (isWaiting && with(guardTrack) && isHead(age) && anySlot(isUntracked, age))

/* This is line.guard. */
inline callWaiter() {
	if
	:: !is(p, SHARED) -> write[p].counter = view.anyGrant
	:: is(p, SHARED) && !with(guardCounterFirst) -> write[p].counter = view.exclusiveGrant
	:: else
	fi;
	write[p].place = me.place; write[p].rank = me.rank;
	submitOwn(grant)
}

/* This is line.deleteNodes, with line.findUnlisted. */
inline leave() {
	if
	:: me.rank != 0 || with(guardLeaveBarrier) -> meetFence(here); passFence(here)
	:: else
	fi;
	if
	:: isListed(0) -> beginWrite(); truth.place[p] = 0
	:: else
	fi;
	forgetPlace();
	clearWrite(p)
}

/* This is one listing of Index.Find. A holder's first node has to be read before its token is known. */
#define hasMyToken(age, k) (tree[age].token[k] == me.token)
#define mayScan(age) (me.step == finding)
#define mayOpen(age) (me.step == opening)
inline scan() {
	if
	:: anySlot(hasMyToken, lag[here]) ->
		j = (hasMyToken(lag[here], 0) -> 0 : (hasMyToken(lag[here], 1) -> 1 : 2));
		nameHolder(j);
		me.step = opening
	:: else -> witness(exists(me.token), staleRead); miss(true)
	fi
}

inline open() {
	if
	:: shows(lag[here], write[p].slot, write[p].token, write[p].period) ->
		me.current = false; me.rescanned = false;
		if
		:: me.releasing -> submit(release)
		:: else -> extendLease()
		fi
	:: else ->
		j = write[p].period;
		clearWrite(p);
		me.step = finding;
		if
		:: j == 0 -> miss(false)
		:: else
		fi
	fi
}

inline miss(complete) {
	if
	:: !me.current && with(guardFindBarrier) -> barrier(here); me.current = true
	:: else ->
		if
		:: complete || me.rescanned || !with(guardRescan) ->
			witness(true, refused);
			promise(!exists(me.token) && !me.holds, falseRefusal);
			me.current = false; me.rescanned = false; me.recent = false; me.step = done
		:: else -> me.rescanned = true
		fi
	fi
}

/* A caller with a token sends its next request. */
inline sendNext() {
	if
	:: is(p, RENEWS) && !me.hasRenewed ->
		me.hasRenewed = true; me.recent = ENDS != 0;
		here = (is(p, REPEATS) -> here : !here && !isMixed);
		me.step = finding
	:: else ->
		if
		:: is(p, RELEASES) ->
			givenUp = givenUp | 1 << me.token;
			for (i : 0 .. CALLERS - 1) { caller[i].holds = caller[i].holds && caller[i].token != me.token };
			me.releasing = true;
			here = here && !old(p);
			me.step = finding
		:: else -> me.step = done
		fi
	fi
}

/* This is Batcher.send, when ZooKeeper replies. */
inline send() {
	meetFence(here);
	apply(p);
	outcome = (ok -> applied : rejected);
	if
	:: ok -> passFence(here)
	:: else
	fi;
	/* Batcher.take keeps the replica's other grants of this lock out of the multi. */
	if
	:: ok && write[p].op == grant && !with(guardOneGrant) ->
		eachSlot(i) { write[i].sharesZxid = write[i].op == grant && caller[i].step == writing && write[i].replica == here };
		skip
	:: else
	fi
}

/* This is Batcher.send, when the reply is lost. */
inline lose() {
	write[LATE].op = write[p].op; write[LATE].slot = write[p].slot;
	write[LATE].token = write[p].token; write[LATE].period = write[p].period;
	write[LATE].place = write[p].place; write[LATE].rank = write[p].rank;
	write[LATE].earlier = write[p].earlier; write[LATE].counter = write[p].counter;
	write[LATE].replica = here; write[LATE].sessionLasts = write[p].sessionLasts;
	write[LATE].fence = knownFence[here]; write[LATE].raisesFence = doubted[here];
	doubted[here] = with(guardFence);
	outcome = unknown
}

#define grants(p) (write[p].op == take || write[p].op == grant)
#define extends(p) (write[p].op == move || write[p].op == touch)

/* conclude is what the request does with the outcome of its write. */
inline conclude() {
	trace3("caller %c: the %e is %e\n", 'A' + p, write[p].op, outcome);
	j = write[p].earlier;
	me.untold = me.untold || grants(p) && outcome != rejected;
	if
	:: outcome == applied && (grants(p) || extends(p)) ->
		witness(extends(p) && !me.acquiring, renewed);
		witness(extends(p) && me.acquiring && write[p].slot != p, replayed);
		witness(extends(p) && me.acquiring && write[p].slot == p, adoptedOwn);
		witness(write[p].op == touch, renewedInPlace);
		if
		:: endsBy(REPLICAS) && write[p].op != touch && timer(here, write[p].slot) == 0 -> timer(here, write[p].slot) = RUNNING
		:: else
		fi;
		j = (grants(p) -> lastToken : write[p].token);
		answer(j)
	:: outcome == abandoned -> forgetPlace(); fail()
	:: write[p].op == undo -> me.untold = outcome == unknown; fail()
	:: write[p].op == release && outcome == applied -> witness(true, released); me.step = done
	:: write[p].op == join -> me.step = (outcome == rejected -> contending : relisting)
	:: else ->
		me.recent = me.recent && !me.acquiring;
		if
		:: write[p].op == grant -> me.unsure = true; me.step = (with(guardRelist) -> relisting : awaitingTurn)
		:: write[p].op != grant && me.acquiring -> me.step = contending
		:: else -> me.step = retrying
		fi
	fi;
	clearWrite(p);
	write[p].earlier = (me.step == awaitingTurn -> j : 0);
	outcome = 0
}

#ifdef MIXED
#include "released.pml"
#endif

proctype request(byte p) provided (!frozen[here]) {
	mtype outcome;
end:
	do
	:: atomic {
		if
		:: d_step {
				me.step == starting && is(p, ACQUIRES) && !old(p) ->
				me.acquiring = true;
				if
				:: is(p, QUEUES) -> submitOwn(join)
				:: else -> submitOwn(take)
				fi
			}
		:: d_step { me.step == starting && is(p, REPEATS) && caller[0].token != 0 -> me.token = caller[0].token; sendNext() }
		:: d_step { me.step == holding -> sendNext() }
		:: d_step { me.step == admitting -> admit() }
		:: me.step == writing ->
			if
			:: d_step { send() }
			:: d_step { mayFail(LOSE) && write[LATE].op == 0 && write[p].op != touch -> faults--; lose() }
			:: d_step { mayFail(REJECT) && write[p].op != undo -> faults--; outcome = rejected }
			fi;
			if
			:: skip
			:: d_step { mayFail(QUIT) && outcome == applied && grants(p) -> faults--; outcome = abandoned }
			fi;
			d_step { conclude() }

		:: me.step == contending ->
			if
			:: d_step { contend() }
			:: d_step { mayFail(QUIT) -> faults--; fail() }
			fi
		:: me.step == relisting -> await(anyTree); d_step { relist() }
		:: await(mayReadCounter); d_step { write[p].counter = view.exclusiveGrant; me.step = listingHolders }
		:: await(mayGrant); d_step { callWaiter() }
		:: await(seesNewHolder); d_step { track(); skip }
		:: await(mustLookAgain); me.step = leaving
		:: d_step { me.step == leaving -> leave(); me.step = contending }
		:: d_step { (isWaiting || me.step == relisting) && mayFail(QUIT) -> faults--; leave(); fail() }

		/* This is Store.undo. */
		:: d_step {
				me.step == undoing ->
				barrier(here);
				if
				:: isHolder(0, p) && (truth.period[p] == 0 || !with(guardUndoFirst)) -> nameHolder(p); submit(undo)
				:: else -> me.untold = false; me.step = done
				fi
			}

		/* This is Store.prepareRetry. */
		:: d_step { me.step == retrying -> barrier(here); me.step = finding }
		:: await(mayScan); d_step { scan() }
		:: await(mayOpen); d_step { open() }
#ifdef MIXED
		:: d_step { me.step == attaching -> attach() }
		:: serveAsReleased()
#endif
		fi;
		d_step {
			trace3("caller %c on replica %d is now %e\n", 'A' + p, here, me.step);
			finishStep()
		}
	}
	od
}
