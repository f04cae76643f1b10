// Package web holds the live page and the API docs, embedded in the binary.
//
// Every link in them is relative, so they work below a proxy's path prefix.
package web

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"embed"
	"fmt"
	"io"
	"path"
	"strings"
	"sync"
)

// The module that packages Swagger UI embeds 11 MB, mostly source maps, so the
// two files that are needed are copied out of it instead.
//go:generate go test -run TestSwaggerMatchesItsModule -update

//go:embed ui.html docs.html assets swagger/*.gz
var embedded embed.FS

const (
	sameOrigin = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; " +
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
	// With no Trusted Types policy allowed, the browser refuses to parse any string as HTML.
	strictPolicy = sameOrigin + "img-src 'self'; require-trusted-types-for 'script'; trusted-types 'none'"
	// Swagger UI renders Markdown to HTML, and has icons in its style sheet.
	docsPolicy = sameOrigin + "img-src 'self' data:"
)

// The mime package would ask the host, whose answers vary.
var contentTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".svg":  "image/svg+xml",
}

// File is a page or something that a page loads. Callers must not change it.
type File struct {
	ContentType string
	Policy      string // its Content-Security-Policy
	ETag        string // weak, because it covers both encodings
	Body        []byte
	Gzipped     []byte // nil for a small file
}

// files loads each file on first use, so that other commands pay nothing.
var files = sync.OnceValue(func() map[string]func() (File, error) {
	index := map[string]func() (File, error){}
	add := func(urlPath, name, policy string) {
		index[urlPath] = sync.OnceValues(func() (File, error) { return load(name, policy) })
	}
	add("/ui", "ui.html", strictPolicy)
	add("/docs", "docs.html", docsPolicy)
	for _, dir := range []string{"assets", "swagger"} {
		entries, _ := embedded.ReadDir(dir) // the compiler has checked that it exists
		for _, entry := range entries {
			add("/assets/"+strings.TrimSuffix(entry.Name(), ".gz"), dir+"/"+entry.Name(), strictPolicy)
		}
	}
	return index
})

// Find returns the file at a URL path: /ui, /docs or one below /assets/.
func Find(urlPath string) (file File, found bool, err error) {
	open, found := files()[urlPath]
	if !found {
		return File{}, false, nil
	}
	file, err = open()
	return file, true, err
}

func load(name, policy string) (File, error) {
	stored, err := embedded.ReadFile(name)
	if err != nil {
		return File{}, err
	}
	plainName, zipped := strings.CutSuffix(name, ".gz")
	sum := sha256.Sum256(append([]byte(policy), stored...))
	file := File{
		ContentType: contentTypes[path.Ext(plainName)],
		Policy:      policy,
		ETag:        fmt.Sprintf(`W/"%x"`, sum[:12]),
		Body:        stored,
	}
	if zipped {
		r, err := gzip.NewReader(bytes.NewReader(stored))
		if err != nil {
			return File{}, err
		}
		file.Gzipped = stored
		file.Body, err = io.ReadAll(r)
		return file, err
	}
	return file, nil
}
