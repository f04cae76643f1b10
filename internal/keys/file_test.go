package keys_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"example.com/zklock/internal/keys"
)

// newHash returns a key and its hash field.
func newHash() (key, hash string) {
	key, entry := keys.Generate(keys.Access{Principal: "p", Role: keys.Read})
	return key, strings.Fields(entry.String())[3]
}

func TestFileAsEditorsSaveIt(t *testing.T) {
	key, hash := newHash()
	line := `zoë lock café/ "night jobs/#" ` + hash
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(line + "\r\n")
	require.NoError(t, err)
	for _, text := range []string{
		line, utf16, "\ufeff" + line + "\r\n", "# keys\r" + line + "\r", "\n  # caf\xe9\n\n" + line + " # until May\n",
		"\tzoe\u0308\tLOCK\u00a0cafe\u0301/*   \"night jobs/#\"\t" + strings.ToUpper(hash) + "  ",
	} {
		set, err := keys.Parse([]byte(text))
		require.NoError(t, err, "%q", text)
		require.Equal(t, &keys.Access{Principal: "zoë", Role: keys.Lock, Prefixes: []string{"café/", "night jobs/#"}}, set.Find(key), "%q", text)
		require.Nil(t, set.Find(hash))
	}
}

func TestBadLineIsNamedAndNotQuoted(t *testing.T) {
	key, hash := newHash()
	_, other := newHash()
	for line, want := range map[string]string{
		"p lock " + hash:                        "with * as the prefix",
		"p write * " + hash:                     "role",
		"p, lock * " + hash:                     "principal",
		"p lock * " + key:                       "a key itself",
		"p lock " + key + " " + hash:            "a key itself",
		"p lock * " + hash + "00":               "64 hexadecimal",
		"p lock * " + hash + " old":             "comment",
		"p lock * " + hash + "q lock * " + hash: "want PRINCIPAL",
		"p lock a/,b/ " + hash:                  "separator",
		"p lock a/*/b " + hash:                  "wildcard",
		"p lock a/ * " + hash:                   "every name",
		`p lock "" ` + hash:                     "every name",
		`p lock "a ` + hash:                     "not closed",
		"p lock “a/” " + hash:                   "quote",
		"p lock a\u200b/ " + hash:               "invisible",
		"p lock /a " + hash:                     "no lock name",
		"p lock caf\xe9 " + hash:                "UTF-8",
		"p admin * " + other:                    "also on line 1",
	} {
		_, err := keys.Parse([]byte("first read * " + other + "\r\n" + line))
		require.ErrorContains(t, err, "line 2: ", line)
		require.ErrorContains(t, err, want, line)
		require.NotContains(t, err.Error(), key)
	}
}

func TestLineCutShortAnywhereIsRefused(t *testing.T) {
	_, hash := newHash()
	line := "billing lock billing/ invoices/ " + hash
	for end := range len(line) {
		_, err := keys.Parse([]byte(line[:end]))
		require.Error(t, err, line[:end])
	}
}

func TestGeneratedLineReadsBack(t *testing.T) {
	for _, prefixes := range [][]string{nil, {"a/", "."}, {"*", "a b", `"\`, "#", "sha256:", "a\u00a0b", "x,y"}} {
		access := keys.Access{Principal: "ci@example.com", Role: keys.Admin, Prefixes: prefixes}
		key, entry := keys.Generate(access)
		set, err := keys.Parse([]byte(entry.String()))
		require.NoError(t, err)
		require.Equal(t, &access, set.Find(key))
	}
}
