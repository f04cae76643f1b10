package checker

import (
	"cmp"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Rule names a promise, or a condition for the verdict to mean anything.
type Rule string

// The rules. The package comment says what each one demands.
const (
	RuleLinearizable Rule = "linearizable"
	RuleDeadline     Rule = "deadline"
	RuleTokens       Rule = "tokens"
	RuleOneGrant     Rule = "one-grant"
	RuleLimit        Rule = "limit"
	RuleSlots        Rule = "slots"
	RuleTogether     Rule = "together"
	RuleRevoked      Rule = "revoked"
	RuleTTL          Rule = "ttl"
	RuleReleaseKey   Rule = "release-key"
	RuleHistory      Rule = "history"
	RulePrevious     Rule = "previous"
	RuleBlocked      Rule = "blocked"
	RuleFinished     Rule = "finished"
	RuleOrder        Rule = "order"
	RuleKeptPlace    Rule = "kept-place"
	RuleList         Rule = "list"
	RuleOnTime       Rule = "on-time"
	RuleAudit        Rule = "audit"
	RuleFreed        Rule = "freed"
	RuleTree         Rule = "tree"
	RuleAnswers      Rule = "answers"
	RuleProgress     Rule = "progress"
	RuleEnough       Rule = "enough"
	RuleTimeout      Rule = "timeout"
)

const defaultTimeout = 30 * time.Second

// Options says how much a history must contain.
type Options struct {
	MinAnswers       int           // 200, 202, 204, 409 and 410
	MinGrants        int           // 200s to a PUT, replays aside
	MinFaults        int           // lines of kind Fault
	MinExpiries      int           // silent holders that the rule on-time judged
	MinAudited       int           // leases that the rule audit judged
	MinAuditedBlocks int           // blocks that it judged
	MinQuiet         time.Duration // time that the rule progress judged
	MinWaits         int           // waits that it judged
	MinRenewals      int           // renewals that it held to their deadlines
	Unsettled        bool          // the run stopped before its locks could come free, so none has to be free or recalled
	Timeout          time.Duration // for Porcupine on one name; 30 s if zero
}

// Violation is a broken rule.
type Violation struct {
	Rule   Rule
	Name   string // the lock, if it concerns one
	Detail string
}

func (v Violation) String() string { return fmt.Sprintf("%s: %q: %s", v.Rule, v.Name, v.Detail) }

// Evidence counts what the rules had to work on.
type Evidence struct {
	Names, Answers, Grants, Faults int

	UnansweredGrants int // tokens known only from replays and others' answers
	ExcusedRefusals  int // 409s put down to a possible waiter or unseen holder
	OrderedPairs     int // a waiter and a rival proven to be behind it, both granted
	OutrankedPairs   int // those of them in which the rival had a lower priority, and had asked before the waiter was shown
	Choices          int // grants to requests for one of several names
	RequiredEntries  int // pairs of a list and a holder whose lock it had to show
	FullSemaphores   int // grants proven to have taken a semaphore's last place
	KeptTurns        int // pairs of a kept place and a rival that came while it was kept, both granted
	AuditedLeases    int // long leases that every server had to vouch for
	AuditedBlocks    int // blocks that they had to vouch for

	RecordedHolds     int // entries that had to stay
	UntoldHolds       int // those of them whose callers never heard of the grant
	PreviousHolds     int // leases that had to name a hold
	Blocks            int // holds that ended in a way that blocks
	GrantsAfterBlocks int // those of them that a grant followed
	FinishedLeases    int // that surely were

	Quiet         Periods // those in which the rule progress applied
	QuietCalls    int     // calls that it wanted answered
	QuietWaits    int     // acquisitions that were ready to wait for longer than its bound
	QuietRenewals int     // renewals that were sent on time

	SilentHolders int      // holders that nobody released by their deadline
	Expiries      []Expiry // those of them that the rule on-time could judge
}

// Report is a verdict. The history passes if there are no violations.
type Report struct {
	Violations []Violation
	Evidence
}

// Check applies every rule. Unless it is unsettled, the history must end, for each
// name, with an inspection that finds it free, and a recall of any recorded holds.
func Check(history []Op, options Options) Report {
	x := newIndex(history)
	r := Report{Evidence: Evidence{Names: len(x.calls), Faults: len(x.faults), Quiet: x.quiet}}
	for i := range history {
		switch op := &history[i]; {
		case op.Kind == Leftover:
			r.Violations = append(r.Violations, Violation{Rule: RuleTree, Detail: op.Name + " is left in ZooKeeper"})
		case op.IsCall():
			r.checkCall(op, x)
		}
	}
	unexplained := map[*Op]int{}
	var choices []choice
	for _, verdict := range checkNames(x, options) {
		choices = append(choices, verdict.choices...)
		for _, op := range verdict.unexplained {
			// One name is too many for a request with Or.
			if unexplained[op]++; unexplained[op] == len(op.Also)+1 {
				r.Violations = append(r.Violations, Violation{RuleLinearizable, op.Name, fmt.Sprint("nothing was in the way on the names that it needed: ", op)})
			}
		}
		r.FullSemaphores += verdict.FullSemaphores
		r.AuditedLeases += verdict.AuditedLeases
		r.AuditedBlocks += verdict.AuditedBlocks
		r.RecordedHolds += verdict.RecordedHolds
		r.UntoldHolds += verdict.UntoldHolds
		r.PreviousHolds += verdict.PreviousHolds
		r.Blocks += verdict.Blocks
		r.GrantsAfterBlocks += verdict.GrantsAfterBlocks
		r.FinishedLeases += verdict.FinishedLeases
		r.KeptTurns += verdict.KeptTurns
		r.Violations = append(r.Violations, verdict.Violations...)
		r.UnansweredGrants += verdict.UnansweredGrants
		r.ExcusedRefusals += verdict.ExcusedRefusals
		r.OrderedPairs += verdict.OrderedPairs
		r.OutrankedPairs += verdict.OutrankedPairs
		r.RequiredEntries += verdict.RequiredEntries
		r.QuietWaits += verdict.QuietWaits
		r.QuietRenewals += verdict.QuietRenewals
		r.SilentHolders += verdict.SilentHolders
		r.Expiries = append(r.Expiries, verdict.Expiries...)
	}
	r.checkOneName(choices)
	r.require("definite answers", r.Answers, max(options.MinAnswers, 1))
	r.require("grants", r.Grants, options.MinGrants)
	r.require("faults", r.Faults, options.MinFaults)
	r.require("silent holders were judged", len(r.Expiries), options.MinExpiries)
	r.require("leases were audited", r.AuditedLeases, options.MinAudited)
	r.require("blocks were audited", r.AuditedBlocks, options.MinAuditedBlocks)
	r.require("seconds were quiet", int(r.Quiet.Total().Seconds()), int(options.MinQuiet.Seconds()))
	r.require("quiet waits were judged", r.QuietWaits, options.MinWaits)
	r.require("quiet renewals were judged", r.QuietRenewals, options.MinRenewals)
	return r
}

// checkCall judges a call as it was made, and not as a part of each name's history.
func (r *Report) checkCall(op *Op, x *index) {
	if op.Definite() {
		r.Answers++
	}
	if op.NewGrant() {
		r.Grants++
	}
	if op.Kind == List {
		r.Violations = append(r.Violations, checkPage(op)...)
	}
	r.checkChoice(op)
	r.checkAnswered(op, x)
}

// nameVerdict is the verdict on one name.
type nameVerdict struct {
	Report
	unexplained []*Op // refusals of several names for which this one gave no cause
	choices     []choice
}

// checkNames judges the names on every processor, and returns their verdicts in name order.
func checkNames(x *index, options Options) []nameVerdict {
	timeout := cmp.Or(options.Timeout, defaultTimeout)
	names := slices.Sorted(maps.Keys(x.calls))
	verdicts := make([]nameVerdict, len(names))
	var (
		taken    atomic.Int64
		timedOut atomic.Bool
		workers  sync.WaitGroup
	)
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for i := int(taken.Add(1)) - 1; i < len(names); i = int(taken.Add(1)) - 1 {
				l := newLock(names[i], x.calls[names[i]])
				l.checkAnswers()
				l.checkTokens()
				l.checkLeases()
				l.checkUntold()
				l.checkSemaphore()
				l.checkTogether()
				l.checkRevocations()
				l.checkTTLs()
				l.checkKeyedReleases()
				l.checkKeyedRepeats()
				l.checkFinishes()
				l.checkEntries()
				l.checkEnds()
				l.checkPrevious()
				l.checkBlocks(x.lists)
				l.checkOrder()
				l.checkKeptPlaces()
				l.checkListed(x.lists)
				l.checkOnTime(x)
				l.checkTimelyRenewals(x)
				l.checkWaits(x)
				for _, audit := range x.audits {
					l.checkAudit(audit)
				}
				if !options.Unsettled {
					l.checkFreed(x.faults)
					l.checkRecalled()
				}
				if !timedOut.Load() { // the run has failed by then, and more would only take long
					l.checkLinearizable(timeout)
				}
				if slices.ContainsFunc(l.violations, func(v Violation) bool { return v.Rule == RuleTimeout }) {
					timedOut.Store(true)
				}
				verdicts[i] = nameVerdict{Report{l.violations, l.evidence}, l.unexplainedRefusals(), l.choices()}
			}
		})
	}
	workers.Wait()
	return verdicts
}

func (r *Report) require(what string, got, least int) {
	if got < least {
		r.Violations = append(r.Violations, Violation{Rule: RuleEnough, Detail: fmt.Sprintf("%d %s, and %d are needed", got, what, least)})
	}
}
