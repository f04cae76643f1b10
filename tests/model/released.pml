/*
 * The second replica, when it runs the released engine of format 1. Its holders and
 * waiters are side by side in the lock's container, and each lease has a session.
 * Renewals and releases go to the new replica, whose writes for them are the same.
 */

/* This is the new replica's Store.extendInPlace, up to its write. Attaching restarts the session. */
inline attach() {
	me.recent = me.recent || me.acquiring && ENDS != 0;
	if
	:: shows(0, write[p].cell, write[p].token, 0) && with(guardAttach) -> sessionLasts[write[p].cell] = ENDS != 0
	:: else
	fi;
	submit(touch)
}

/* parseNodes refuses a listing that has a queue, or a holder of format 2. */
#define isNewHolder(age, k) (isHolder(age, k) && !isOldHolder(age, k))
#define isForeign(age) ((tree[age].hasQueue || anyCell(isNewHolder, age)) && with(guardForeignKinds))

/* After its one listing, a waiter looks only for the nodes of format 1 that were ahead of it. */
#define wasAhead(age, k) (conflicts(p, k) && (isOldHolder(age, k) || old(k) && isWaiter(age, k) && tree[age].place[k] < me.place))
#define oldMayList(age) (me.step == oldListing && (isListed(age) || age == 0))
#define oldMayClaim(age) (me.step == oldWaiting && (!anyCell(wasAhead, age) || !isListed(age)))

/* This is grant.first for a caller without a place, and waiter.swap for one with a place. */
inline oldGrant() {
	if
	:: (me.place == 0 -> (isEmpty(0) && !truth.hasQueue) : isListed(0)) ->
		witness(me.place != 0 && lastToken > 0, oldHandedOver);
		beginWrite();
		truth.anyGrant = (me.place == 0 -> 0 : truth.anyGrant);
		truth.hasDir = true; deleteWaiter(p);
		createHolder(p, false);
		sessionLasts[p] = me.recent;
		outcome = applied
	:: else -> outcome = rejected
	fi
}

inline serveAsReleased() {
	if
	/* The lease starts with the handshake of its session. */
	:: d_step { old(p) && me.step == starting && is(p, ACQUIRES) || me.step == oldConnecting -> me.recent = JUST_NOW; me.step = oldGranting }

	:: me.step == oldGranting ->
		d_step { oldGrant() };
		if
		:: d_step { outcome == applied -> outcome = 0; answer(lastToken) }
		:: d_step { outcome == applied && mayFail(LOSE) -> outcome = 0; faults--; me.recent = 0; forgetPlace(); me.step = oldSettling }
		/* This is Store.try, whose listing after a refusal is current. */
		:: d_step {
				outcome == rejected ->
				outcome = 0; me.recent = 0;
				witness(me.place == 0 && isForeign(0), oldRefused);
				me.step = (me.place != 0 -> oldConnecting : (isForeign(0) -> done : oldJoining));
				forgetPlace()
			}
		fi

	/* This is grant.lookFor. It restarts the lease, and leaves the node as it is. */
	:: d_step {
			me.step == oldSettling ->
			if
			:: isHolder(0, p) ->
				witness(!sessionLasts[p], oldRestarted);
				sessionLasts[p] = ENDS != 0; me.recent = JUST_NOW;
				answer(truth.token[p])
			:: else -> me.step = oldConnecting
			fi
		}

	/* This is waiter.join. */
	:: d_step {
			me.step == oldJoining ->
			if
			:: truth.hasDir -> beginWrite(); createWaiter(p); me.step = oldListing
			:: else -> me.step = oldConnecting
			fi
		}

	/* This is waiter.list, and waiter.leave if the listing is refused. */
	:: await(oldMayList);
		d_step {
			if
			:: isForeign(lag[here]) -> witness(true, oldRefused); leave(); me.step = done
			:: !isForeign(lag[here]) && isListed(lag[here]) -> me.step = oldWaiting
			:: else -> forgetPlace(); me.step = oldConnecting
			fi
		}

	/* This is waiter.await. */
	:: await(oldMayClaim); me.step = oldConnecting
	fi
}
