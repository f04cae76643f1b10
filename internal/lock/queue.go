package lock

// Place is a holder or a waiter, as the grant rule sees it.
type Place struct {
	Mode  Mode
	Key   string // equal in the attempts of one acquisition; "" if it has no key
	Limit int    // its MaxHolders
}

// Repeats reports whether two places are attempts of one acquisition.
func (p Place) Repeats(other Place) bool { return p.Key != "" && p.Key == other.Key }

// Conflicts reports whether two places may not hold together. Attempts of one
// acquisition conflict even in shared mode, or it would get two grants.
func (p Place) Conflicts(other Place) bool {
	return p.Mode != Shared || other.Mode != Shared || p.Repeats(other)
}

// Blocker is the first half of the grant rule. Given the count of places ahead of
// me, in arrival order, it returns the index of the one to wait for, or -1 if there
// is none. That is the nearest conflict, so that a departure wakes few others.
func Blocker(me Place, count int, ahead func(i int) Place) int {
	for i := count - 1; i >= 0; i-- {
		if me.Conflicts(ahead(i)) {
			return i
		}
	}
	return -1
}

// Crowd is the second half of the grant rule. Places that do not conflict may hold
// together only if they are no more than the lowest of their limits.
type Crowd struct {
	Size  int
	Limit int // 0 if none of them has one
}

// With returns the crowd with one more place in it.
func (c Crowd) With(p Place) Crowd {
	c.Size++
	if c.Limit == 0 || p.Limit != 0 && p.Limit < c.Limit {
		c.Limit = p.Limit
	}
	return c
}

// Fits reports whether they may all hold.
func (c Crowd) Fits() bool { return c.Limit == 0 || c.Size <= c.Limit }
