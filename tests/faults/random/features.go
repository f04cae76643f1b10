package random

// The checker passes a history in which a feature is always refused. So the clients
// count these successes, and a run must have each at least once.
const (
	semaphoreShared  = "semaphore slot above 0"
	severalGranted   = "grant of several names"
	severalRenewed   = "renewal by another name"
	severalReleased  = "release by another name"
	keptPlaceGranted = "grant from a kept place"
	leaseLengthened  = "lengthened lease"
	leaseRevoked     = "revocation"
	renewalRefused   = "revoked lease not renewed"
	releaseRepeated  = "repeat of a keyed release"
	restlessRevoked  = "restless holder revoked"
	restlessReleased = "restless holder released"
	renewedInBulk    = "renewal in bulk"
	previousNamed    = "previous hold named"
	holdsRecalled    = "recorded holds read"
	leaseFinished    = "finished lease shown"
	blockedByFailure = "block left by a failure"
	blockedByExpiry  = "block left by an expiry"
	blockRefused     = "blocked lock refused"
	blockListed      = "blocked lock listed"
	blockCleared     = "block cleared"
	waiterPassed     = "waiter passed by a priority"
	otherNameGranted = "another name granted instead"
)

var allFeatures = []string{
	semaphoreShared, severalGranted, severalRenewed, severalReleased, keptPlaceGranted,
	leaseLengthened, leaseRevoked, renewalRefused, releaseRepeated,
	restlessRevoked, restlessReleased, renewedInBulk,
	previousNamed, holdsRecalled, leaseFinished, blockedByFailure, blockedByExpiry, blockRefused, blockListed, blockCleared,
	waiterPassed, otherNameGranted,
}
