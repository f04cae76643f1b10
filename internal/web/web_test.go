package web

import (
	"bytes"
	"compress/gzip"
	"flag"
	"io/fs"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	swaggerfiles "github.com/swaggo/files/v2"
)

var update = flag.Bool("update", false, "copy Swagger UI from its module")

func TestSwaggerMatchesItsModule(t *testing.T) {
	for _, name := range []string{"swagger-ui-bundle.js", "swagger-ui.css"} {
		want, err := fs.ReadFile(swaggerfiles.FS, name)
		require.NoError(t, err)
		if *update {
			var zipped bytes.Buffer
			w, err := gzip.NewWriterLevel(&zipped, gzip.BestCompression)
			require.NoError(t, err)
			_, err = w.Write(want)
			require.NoError(t, err)
			require.NoError(t, w.Close())
			require.NoError(t, os.WriteFile("swagger/"+name+".gz", zipped.Bytes(), 0o644))
			continue
		}
		file, _, err := Find("/assets/" + name)
		require.NoError(t, err)
		require.True(t, bytes.Equal(want, file.Body), "%s differs from its module; run go generate ./internal/web", name)
	}
}

func TestEveryFileLoadsWithAType(t *testing.T) {
	require.NotEmpty(t, files())
	for urlPath := range files() {
		file, _, err := Find(urlPath)
		require.NoError(t, err)
		require.NotEmpty(t, file.ContentType, urlPath)
		require.NotEmpty(t, file.Body, urlPath)
	}
}
