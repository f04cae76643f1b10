package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const events = `{"Action":"output","Package":"m/a","Test":"TestQuiet","Output":"    a_test.go:1: chatter\n"}
{"Action":"pass","Package":"m/a","Test":"TestQuiet"}
{"Action":"output","Package":"m/a","Test":"TestProxy","Output":"=== RUN   TestProxy\n"}
{"Action":"output","Package":"m/a","Test":"TestProxy","Output":"    a_test.go:2: nginx is missing\n"}
{"Action":"output","Package":"m/a","Test":"TestProxy","Output":"--- SKIP: TestProxy (0.00s)\n"}
{"Action":"skip","Package":"m/a","Test":"TestProxy"}
{"Action":"output","Package":"m/a","Output":"PASS\n"}
{"Action":"output","Package":"m/a","Output":"ok m/a\n"}
{"Action":"pass","Package":"m/a"}
{"Action":"output","Package":"m/b","Output":"? m/b [no test files]\n"}
{"Action":"skip","Package":"m/b"}
{"Action":"output","Package":"m/c","Test":"TestWrong","Output":"--- FAIL: TestWrong\n"}
{"Action":"fail","Package":"m/c","Test":"TestWrong"}
{"Action":"output","Package":"m/c","Test":"TestStuck","Output":"panic: test timed out\n"}
{"Action":"output","Package":"m/c","Output":"FAIL m/c\n"}
{"Action":"fail","Package":"m/c"}
`

func TestTheReportShowsFailuresAndSkipsButNoChatter(t *testing.T) {
	var out strings.Builder
	r := newReport(&out, false)
	require.NoError(t, r.read(strings.NewReader(events)))
	r.printSkips()
	require.Equal(t, `ok m/a
? m/b [no test files]
--- FAIL: TestWrong
panic: test timed out
FAIL m/c
SKIPPED m/a TestProxy: a_test.go:2: nginx is missing
`, out.String())
}
