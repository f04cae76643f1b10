/*
 * The state of one lock: ZooKeeper's tree, two replicas, and what callers were told.
 *
 * Time is kept in flags. A flag is set when something begins, and stays set until a
 * TTL has passed. One step, passTTL, clears them all.
 */

#define CALLERS 4
#define SLOTS 3 /* Callers A to C each have room for one holder and one waiter. */
#define LATE CALLERS
#define eachSlot(k) for (k : 0 .. SLOTS - 1)
#define anySlot(test, age) (test(age, 0) || test(age, 1) || test(age, 2))

/* A holder's name is its slot, its token and its period. A waiter's is its place. */
typedef Tree {
	bit hasDir, hasQueue;
	byte anyGrant, exclusiveGrant; /* These are the data versions of the two containers. */
	byte token[SLOTS];             /* 0 means that there is no holder. */
	byte period[SLOTS];
	byte place[SLOTS]              /* 0 means that there is no waiter. */
};

/* tree[0] is the truth, and tree[n] is what it was n writes ago. */
Tree tree[LAG + 1];
#define truth tree[0]
byte lastToken, lastExclusive, lastPlace, fence;
bit sessionLasts[SLOTS]; /* ZooKeeper may not yet expire this holder's session. */

mtype = { take, join, grant, move, touch, release, undo };

typedef Write {
	mtype op;
	byte slot, token, period; /* These name the holder that it makes or deletes. */
	byte place, rank, earlier, counter;
	byte fence;
	bit raisesFence, replica, sessionLasts, sharesZxid
};

/* Each caller has one write in hand. write[LATE] got no reply, and may still arrive. */
Write write[CALLERS + 1];

/* This is what each replica knows. */
byte lag[2], knownFence[2];
bit doubted[2], frozen[2];
#define RUNNING 1
#define DUE 2
byte timers[2 * SLOTS];
#define timer(r, slot) timers[(r) * SLOTS + (slot)]
byte closer[SLOTS];     /* This is 1 + the replica that may close the holder's session. */
bit unlisted[SLOTS];    /* That replica does not know that the session owns the holder. */

mtype = {
	starting, admitting, writing, contending, relisting, awaitingTurn, listingHolders, leaving,
	undoing, holding, finding, opening, retrying, attaching, done,
	oldJoining, oldListing, oldWaiting, oldConnecting, oldGranting, oldSettling
};

typedef Caller {
	mtype step;
	byte token;       /* It has been told this token. */
	byte place, rank; /* These are of its waiter. */
	bit replica;
	bit recent;       /* The moment from which it will count its next deadline is less than a TTL ago. */
	bit holds;        /* Its deadline has not passed. */
	bit hasRenewed, releasing, acquiring;
	bit untold, unsure, current, rescanned
};
Caller caller[CALLERS];

byte faults = FAULTS;
byte givenUp; /* This is the set of tokens whose release has been asked for. */
byte gone;    /* This is the set of tokens whose release has been applied. */

#ifdef MIXED
#define isMixed true
#else
#define isMixed false
#endif
#define old(p) (isMixed && is(p, SECOND))

/* These two are lock.Place.Repeats and lock.Place.Conflicts. */
#define repeats(p, q) (is(p, KEYED) && is(q, KEYED))
#define conflicts(p, q) (!is(p, SHARED) || !is(q, SHARED) || repeats(p, q))

#define isHolder(age, k) (tree[age].token[k] != 0)
#define isOldHolder(age, k) (old(k) && isHolder(age, k) && tree[age].period[k] == 0)
#define isWaiter(age, k) (tree[age].place[k] != 0)
#define isInQueue(age, k) (!old(k) && isWaiter(age, k))
#define isEmpty(age) (!anySlot(isHolder, age) && !anySlot(isWaiter, age))
#define shows(age, k, t, n) (isHolder(age, k) && tree[age].token[k] == t && tree[age].period[k] == n)
#define exists(t) (truth.token[0] == t || truth.token[1] == t || truth.token[2] == t)

inline clearWrite(w) {
	write[w].op = 0; write[w].slot = 0; write[w].token = 0; write[w].period = 0;
	write[w].place = 0; write[w].rank = 0; write[w].earlier = 0; write[w].counter = 0; write[w].fence = 0;
	write[w].raisesFence = 0; write[w].replica = 0; write[w].sessionLasts = 0; write[w].sharesZxid = 0
}

#define mayRead(p, r) (caller[p].step != done && (caller[p].replica == r || is(p, RENEWS) || is(p, RELEASES) && old(p)))
#define hasReaders(r) (!frozen[r] && (mayRead(0, r) || mayRead(1, r) || mayRead(2, r) || mayRead(3, r)))

/* finishStep checks the promises about deadlines, and forgets what can no longer matter. */
inline finishStep() {
	for (i : 0 .. CALLERS - 1) {
		if
		:: caller[i].holds ->
			promise(exists(caller[i].token), cutShort);
			for (j : 0 .. CALLERS - 1) {
				promise(!caller[j].holds || caller[i].token == caller[j].token || is(i, SHARED) && is(j, SHARED), overlap)
			}
		:: else
		fi
	};
	if
	:: write[LATE].op != 0 && write[LATE].fence != fence -> witness(true, fencedOff); clearWrite(LATE)
	:: else
	fi;
#if LAG > 0
	lag[0] = (hasReaders(0) -> lag[0] : 0);
	lag[1] = (hasReaders(1) -> lag[1] : 0);
	for (i : 1 .. LAG) {
		if
		:: i > lag[0] && i > lag[1] && with(guardReconnect) ->
			tree[i].hasDir = 0; tree[i].hasQueue = 0; tree[i].anyGrant = 0; tree[i].exclusiveGrant = 0;
			eachSlot(j) { tree[i].token[j] = 0; tree[i].period[j] = 0; tree[i].place[j] = 0 }
		:: else
		fi
	};
#endif
	skip
}
