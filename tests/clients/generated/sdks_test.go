//go:build clients

package generated_test

import (
	"fmt"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSDKsFromTodaysSpec(t *testing.T) {
	forEachSDK(t, currentSpec(t), packagedJava, func(t *testing.T, s sdk, direct service) {
		t.Run("a plain name", func(t *testing.T) { tour(t, s, direct, "account-42", "exclusive", "held") })
		testCompatibility(t, s, direct)

		t.Run("a block and a history", func(t *testing.T) {
			h := sdk{driver: historyDrivers[s.driver], shell: s.shell}
			h.shell.Run(t, h.compile)
			seen := h.call(t, direct, "history", "migrations/7")
			tokens := direct.grants(t, "migrations/7", 2)
			require.Equal(t, fmt.Sprintf(`refused 409 blocked %[1]d failed
listed blocked %[1]d
previous %[1]d repaired
finished true
history %[2]d
then %[1]d broken
before 0`, tokens[0], tokens[1]), seen)
		})

		t.Run("a lost grant is not asked for again", func(t *testing.T) {
			acquire(t, s, direct, loseGrant, 1, "no answer")
		})
		t.Run("a 503 is not repeated", func(t *testing.T) {
			acquire(t, s, direct, doubtGrant, 1, "refused 503")
		})
		t.Run("only TypeScript rounds a huge token", func(t *testing.T) {
			want := hugeToken
			if s.driver == typeScript {
				want = "9007199254740992"
			}
			acquire(t, s, direct, enlargeToken, 1, "acquired "+want)
		})
		if s.driver == python {
			t.Run("a parameter that is named like a keyword", func(t *testing.T) {
				require.Equal(t, "granted device/spare\nusage sdk", s.call(t, direct, "steer", "device"))
			})
		}
		if s.driver == typeScript {
			t.Run("a wait in slices keeps its place", func(t *testing.T) {
				seen := s.call(t, direct, "slices", "sliced")
				tokens := direct.grants(t, "sliced", 3)
				require.Equal(t, fmt.Sprintf("waiting bob cy\ngranted bob %d\ngranted cy %d", tokens[1], tokens[2]), seen)
			})
		}
	})
}

func TestSDKsFromTheReleasedSpec(t *testing.T) {
	forEachSDK(t, releasedSpec(t), java, testCompatibility)
}

// The two tests below show why the docs choose other libraries, and that the
// proxy's faults do catch an SDK that has those flaws.

func TestTheDefaultPythonSDKRepeatsAPut(t *testing.T) {
	t.Parallel()
	s, direct := buildDefault(t, defaultPython), startService(t)
	t.Run("after a lost grant", func(t *testing.T) { acquire(t, s, direct, loseGrant, 2, "refused 409") })
	t.Run("after a 503", func(t *testing.T) { acquire(t, s, direct, doubtGrant, 2, "refused 409") })
}

func TestTheDefaultJavaSDKRepeatsAPutAndRejectsANewField(t *testing.T) {
	t.Parallel()
	s, direct := buildDefault(t, defaultJava), startService(t)
	acquire(t, s, direct, loseGrant, 2, "refused 409")
	later, _ := direct.behind(t, addNovelties)
	require.Contains(t, s.call(t, later, "acquire", "a"), "The field `novelty` in the JSON string is not defined")
}

func forEachSDK(t *testing.T, spec []byte, java driver, test func(t *testing.T, s sdk, direct service)) {
	t.Parallel()
	for _, d := range []driver{python, typeScript, java} {
		t.Run(d.language, func(t *testing.T) {
			t.Parallel()
			test(t, build(t, d, spec, documented(t, d.language)), startService(t))
		})
	}
}

// buildDefault leaves out the documented options from --library on.
func buildDefault(t *testing.T, d driver) sdk {
	t.Helper()
	return build(t, d, currentSpec(t), regexp.MustCompile(`--library (\\\n|.)*`).ReplaceAllString(documented(t, d.language), ""))
}

func testCompatibility(t *testing.T, s sdk, direct service) {
	t.Run("a name that needs escaping", func(t *testing.T) {
		tour(t, s, direct, "tenants/7/café 50%2F+?#&", "exclusive", "held")
	})
	t.Run("new fields and values", func(t *testing.T) {
		later, _ := direct.behind(t, addNovelties)
		tour(t, s, later, "later", "novel", "novel")
	})
}

// tour has the driver make every call, and compares what it saw with what the replica granted.
func tour(t *testing.T, s sdk, to service, name, mode, code string) {
	t.Helper()
	seen := s.call(t, to, "tour", name)
	tokens := to.grants(t, name, 2)
	require.Equal(t, fmt.Sprintf(`acquired %[1]s %[2]d %[4]s 42
refused 409 %[5]s ann %[2]d
renewed %[2]d
listed %[1]s held %[2]d
waiting bob
granted bob %[3]d
released free`, name, tokens[0], tokens[1], mode, code), seen)
}

// acquire has the driver ask once for a free lock, with no Idempotency-Key, through a faulty proxy.
func acquire(t *testing.T, s sdk, direct service, f fault, wantPuts int32, want string) {
	t.Helper()
	faulty, puts := direct.behind(t, f)
	require.Equal(t, want, s.call(t, faulty, "acquire", t.Name()))
	require.Equal(t, wantPuts, puts.Load(), "the number of PUTs")
}
