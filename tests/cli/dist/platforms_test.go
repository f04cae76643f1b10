//go:build unix

package dist_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/tools/go/packages"
)

var released = []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64", "windows/amd64"}

// Checking the source takes seconds for a platform, where a first build takes a minute.
func TestEveryReleasedPlatformTypeChecks(t *testing.T) {
	root, _ := release(t)
	for _, target := range released {
		t.Run(target, func(t *testing.T) {
			goos, goarch, _ := strings.Cut(target, "/")
			loaded, err := packages.Load(&packages.Config{
				Context: t.Context(), Dir: root, Mode: packages.LoadAllSyntax,
				Env: append(os.Environ(), "CGO_ENABLED=0", "GOOS="+goos, "GOARCH="+goarch),
			}, ".")
			require.NoError(t, err)
			require.Len(t, loaded, 1)
			for pkg := range packages.Postorder(loaded) {
				require.Empty(t, pkg.Errors, pkg.PkgPath)
			}
		})
	}
}
