package lock

// Place is a holder or a waiter, as the grant rule sees it.
type Place struct {
	Mode Mode
	Key  string // equal in the attempts of one acquisition; "" if it has no key
}

// Repeats reports whether two places are attempts of one acquisition.
func (p Place) Repeats(other Place) bool { return p.Key != "" && p.Key == other.Key }

// Conflicts reports whether two places may not hold together. Attempts of one
// acquisition conflict even in shared mode, or it would get two grants.
func (p Place) Conflicts(other Place) bool {
	return p.Mode != Shared || other.Mode != Shared || p.Repeats(other)
}

// Blocker is the grant rule. Given the count of places ahead of me, holders and
// waiters alike in arrival order, it returns the index of the one to wait for,
// or -1 if me may be granted.
//
// Places behind me do not matter: one that conflicts cannot be granted while me
// exists. Nor does a stale view, since places ahead can only go.
//
// An earlier attempt of me comes first, because its grant is mine too. Otherwise
// it is the nearest conflict, so that a departure wakes few others.
func Blocker(me Place, count int, ahead func(i int) Place) int {
	nearest := -1
	for i := range count {
		switch other := ahead(i); {
		case me.Repeats(other):
			return i
		case me.Conflicts(other):
			nearest = i
		}
	}
	return nearest
}
