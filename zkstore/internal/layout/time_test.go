package layout

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// Answers show a record's time in RFC 3339, which has four digits for the year.
func TestARecordWithATimeThatCannotBeShownIsDamaged(t *testing.T) {
	_, err := DecodeRecord("/node", []byte(`{"at_ms":1700000000000000}`))
	require.ErrorContains(t, err, `"/node"`)
}
