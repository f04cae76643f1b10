//go:build unix

package manual_test

import (
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/zklock/tests/harness"
)

var (
	link        = regexp.MustCompile(`\]\(([^):]+)\)`)
	mention     = regexp.MustCompile(`docs/[\w-]+\.md(#[\w-]+)?`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)`)
	punctuation = regexp.MustCompile(`[^\w -]`)
)

func wantTarget(t *testing.T, from, target string) {
	name, anchor, hasAnchor := strings.Cut(target, "#")
	if _, err := os.Stat(harness.InCheckout(t, name)); !assert.NoError(t, err, "in %s", from) || !hasAnchor {
		return
	}
	var anchors []string
	for _, match := range heading.FindAllStringSubmatch(harness.Source(t, name), -1) {
		anchors = append(anchors, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	assert.Contains(t, anchors, anchor, "%s leads to %s", from, target)
}

func TestLinksLeadSomewhere(t *testing.T) {
	t.Parallel()
	var linked []string
	for _, page := range files(t, "*.md") {
		for _, match := range link.FindAllStringSubmatch(harness.Source(t, page), -1) {
			target := path.Join(path.Dir(page), match[1])
			if strings.HasPrefix(match[1], "#") {
				target = page + match[1]
			}
			wantTarget(t, page, target)
			if page == "README.md" {
				linked = append(linked, strings.Split(target, "#")[0])
			}
		}
	}
	require.Subset(t, linked, files(t, "docs/*.md"), "the README leads to every page")
}

func TestCodeAndMessagesMentionRealPages(t *testing.T) {
	t.Parallel()
	for _, name := range files(t, ":!*.md") {
		for _, target := range mention.FindAllString(harness.Source(t, name), -1) {
			wantTarget(t, name, target)
		}
	}
}
