package capacity

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestPlan(t *testing.T) {
	for name, c := range map[string]struct {
		given Limits
		have  Resources
		want  Limits
	}{
		"no limits":                {Limits{}, Resources{}, Limits{30000, 20000}},
		"a roomy machine":          {Limits{}, Resources{65536, 8 << 30}, Limits{30000, 20000}},
		"few descriptors":          {Limits{}, Resources{Files: 1024}, Limits{896, 597}},
		"hardly any":               {Limits{}, Resources{Files: 64}, Limits{32, 21}},
		"little memory":            {Limits{}, Resources{65536, 256 << 20}, Limits{2457, 1638}},
		"hardly any memory":        {Limits{}, Resources{65536, 1 << 20}, Limits{64, 42}},
		"more waiters":             {Limits{Waiters: 50000}, Resources{Files: 65536}, Limits{60000, 50000}},
		"enough connections":       {Limits{Connections: 21000}, Resources{}, Limits{21000, 20000}},
		"fewer connections":        {Limits{Connections: 300}, Resources{}, Limits{300, 200}},
		"flags override memory":    {Limits{9000, 8999}, Resources{65536, 128 << 20}, Limits{9000, 8999}},
		"so does one flag":         {Limits{Waiters: 9000}, Resources{65536, 128 << 20}, Limits{13501, 9000}},
		"but not the descriptors":  {Limits{9000, 8000}, Resources{Files: 1024}, Limits{896, 784}},
		"unless the flag does fit": {Limits{Waiters: 700}, Resources{Files: 1024}, Limits{896, 700}},
		"as many as there can be":  {Limits{Waiters: math.MaxInt}, Resources{1024, 8 << 30}, Limits{896, 784}},
	} {
		require.Equal(t, c.want, Plan(c.given, c.have), name)
	}
}
