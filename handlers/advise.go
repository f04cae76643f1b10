package handlers

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// mistakes are names for which the nearest spelling would be bad advice. The
// keys are folded.
var mistakes = map[string]string{
	"shared":         `send "mode":"shared"`,
	"idempotencykey": "send Idempotency-Key as a header",
	"name":           "a lock's name goes in the path",
}

// advise tells a caller that sent an unknown name what to send instead.
func (ps params) advise(unknown string) string {
	names := make([]string, len(ps))
	for i, p := range ps {
		names[i] = p.name
	}
	takes := "this request takes no parameters"
	if len(names) > 0 {
		takes = "this request takes " + strings.Join(names, ", ")
	}
	folded := fold(unknown)
	if advice, ok := mistakes[folded]; ok {
		return advice + " (" + takes + ")"
	}
	if name := nearest(folded, names); name != "" {
		return "did you mean " + name + "? (" + takes + ")"
	}
	return "remove it (" + takes + ")"
}

// nearest returns the name that was most likely meant, or "" if none is close.
func nearest(folded string, names []string) string {
	const shortest, longest, maxEdits = 3, 40, 2
	if len(folded) < shortest || len(folded) > longest {
		return ""
	}
	best, fewest := "", longest+1
	for _, name := range names {
		target := fold(name)
		firstWord, _, _ := strings.Cut(name, "_")
		edits := levenshtein.ComputeDistance(folded, target)
		related := edits <= maxEdits || strings.Contains(target, folded) || strings.Contains(folded, firstWord)
		if related && edits < fewest {
			best, fewest = name, edits
		}
	}
	return best
}

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

// fold makes ttlSeconds, TTL-Seconds and ttl_seconds alike.
func fold(name string) string { return separators.Replace(strings.ToLower(name)) }
