/*
 * ZooKeeper's transactions, each of which is applied whole or not at all.
 */

/* beginWrite keeps the present tree for the readers, who fall one write further behind. */
inline beginWrite() {
#if LAG > 0
	for (j : 0 .. LAG - 1) {
		tree[LAG - j].hasDir = tree[LAG - j - 1].hasDir;
		tree[LAG - j].hasQueue = tree[LAG - j - 1].hasQueue;
		tree[LAG - j].anyGrant = tree[LAG - j - 1].anyGrant;
		tree[LAG - j].exclusiveGrant = tree[LAG - j - 1].exclusiveGrant;
		eachSlot(i) {
			tree[LAG - j].token[i] = tree[LAG - j - 1].token[i];
			tree[LAG - j].period[i] = tree[LAG - j - 1].period[i];
			tree[LAG - j].place[i] = tree[LAG - j - 1].place[i]
		}
	};
	lag[0] = (lag[0] < LAG -> lag[0] + 1 : LAG);
	lag[1] = (lag[1] < LAG -> lag[1] + 1 : LAG);
#endif
	skip
}

/* A timer belongs to a name, so it means nothing once that name has gone. */
inline dropTimers(k) {
	timer(0, k) = 0; timer(1, k) = 0
}

inline deleteHolder(k) {
	truth.token[k] = 0; truth.period[k] = 0;
	sessionLasts[k] = false; closer[k] = 0; unlisted[k] = false;
	dropTimers(k)
}

inline deleteQueue() {
	truth.hasQueue = false; truth.exclusiveGrant = 0
}

inline deleteDir() {
	truth.hasDir = false; truth.anyGrant = 0
}

/* createHolder makes the first node of a lease. Only grants are counted as zxids. */
inline createHolder(k, inLastMulti) {
	eachSlot(i) { promise(!isHolder(0, i) || i != k && !repeats(i, k), grantedTwice) };
	witness(anySlot(isHolder, 0), readersShare);
	truth.token[k] = (inLastMulti -> lastToken : lastToken + 1);
	truth.period[k] = 0;
	promise(truth.token[k] > lastToken, tokenOrder);
	lastToken = truth.token[k];
	lastExclusive = (is(k, SHARED) -> lastExclusive : lastToken);
	promise(lastToken < 8, outOfRange)
}

inline createWaiter(k) {
	lastPlace++;
	promise(lastPlace < 16, outOfRange);
	truth.place[k] = lastPlace;
	caller[k].place = lastPlace
}

#define lostEarlier(w, k) (among(write[w].earlier, k) && (!isWaiter(0, k) || truth.place[k] > write[w].place))
#define countersHold(w) (is(write[w].slot, SHARED) -> \
	(write[w].counter == truth.exclusiveGrant || !with(guardReaderChecks)) : \
	(write[w].counter == truth.anyGrant || !with(guardWriterChecks)))

/* apply sets ok to whether the transaction in write[w] succeeds, and if so carries it out. */
inline apply(w) {
	if
	:: write[w].op == take -> ok = !truth.hasDir || !with(guardNewContainer)
	:: write[w].op == join -> ok = truth.hasDir
	:: write[w].op == grant ->
		ok = truth.hasQueue && (truth.place[write[w].slot] == write[w].place || !with(guardOwnPlace)) &&
			!lostEarlier(w, 0) && !lostEarlier(w, 1) && !lostEarlier(w, 2);
		witness(ok && !countersHold(w), counterRefused);
		ok = ok && countersHold(w)
	:: else ->
		ok = shows(0, write[w].slot, write[w].token, write[w].period) || write[w].op == move && !with(guardOldNode);
		witness(ok && w == LATE && write[w].op == move, renewedLate);
		witness(ok && w == LATE && write[w].op == release, releasedLate);
		witness(!ok && write[w].op == move, renewalLostRace)
	fi;
	if
	:: ok -> beginWrite(); carryOut(w)
	:: else
	fi
}

inline carryOut(w) {
	if
	:: write[w].op == take || write[w].op == grant ->
		if
		:: write[w].op == take -> truth.hasDir = true; witness(true, takenFree)
		:: else -> leaveQueueForGrant(w)
		fi;
		createHolder(write[w].slot, write[w].sharesZxid);
		putOnSession(w)
	:: write[w].op == join ->
		truth.hasQueue = true;
		createWaiter(write[w].slot)
	:: write[w].op == move ->
		promise(!among(gone, write[w].token), comesBack);
		promise(write[w].token >= (is(write[w].slot, SHARED) -> lastExclusive : lastToken), tokenOrder);
		lastToken = (with(guardTokenMoves) -> lastToken : lastToken + 1);
		truth.token[write[w].slot] = (with(guardTokenMoves) -> write[w].token : lastToken);
		if
		:: with(guardNewName) -> truth.period[write[w].slot] = write[w].period + 1; dropTimers(write[w].slot)
		:: else
		fi;
		putOnSession(w)
	:: write[w].op == touch ->
		/* The node's version rises, which would defeat an expiry at the version that was seen. */
		dropTimers(write[w].slot)
	:: write[w].op == release ->
		gone = gone | 1 << write[w].token;
		deleteHolder(write[w].slot)
	:: write[w].op == undo ->
		witness(true, undone);
		deleteHolder(write[w].slot)
	fi
}

/* These are the steps that line.guard adds to a grant. */
inline leaveQueueForGrant(w) {
	if
	:: is(write[w].slot, SHARED) -> truth.anyGrant = truth.anyGrant + with(guardReaderRaises)
	:: else -> truth.anyGrant++; truth.exclusiveGrant = truth.exclusiveGrant + with(guardWriterRaises)
	fi;
	truth.place[write[w].slot] = 0;
	eachSlot(i) {
		truth.place[i] = (among(write[w].earlier, i) -> 0 : truth.place[i]);
		promise(!isInQueue(0, i) || truth.place[i] >= write[w].rank || !conflicts(i, write[w].slot), overtakes)
	};
	witness(lastToken > 0, handedOver);
	witness(write[w].earlier != 0, placeTakenOver);
	witness(frozen[1 - write[w].replica] && lastPlace > 1, grantedPastFrozen);
	witness(lastToken > 0 && (old(0) || old(1)) && caller[(old(0) -> 0 : 1)].token != 0, newAfterOld)
}

inline putOnSession(w) {
	sessionLasts[write[w].slot] = write[w].sessionLasts;
	if
	:: endsBy(CLOSING) ->
		/* A session with a lost reply is never closed. */
		unlisted[write[w].slot] = w == LATE;
		closer[write[w].slot] = (w == LATE && with(guardCloseKnown) -> 0 : 1 + write[w].replica)
	:: else
	fi
}

/*
 * meetFence is the start of a multi that gets a reply. If another replica has moved
 * the fence, the multi is refused, and is sent again with the new version.
 */
inline meetFence(side) {
	doubted[side] = doubted[side] && knownFence[side] == fence;
	knownFence[side] = fence
}

/* passFence follows if that multi is applied. */
inline passFence(side) {
	fence = fence + doubted[side];
	knownFence[side] = fence;
	doubted[side] = false
}

inline barrier(side) {
	meetFence(side); passFence(side); lag[side] = 0
}
