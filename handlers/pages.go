package handlers

import (
	"context"
	"net/http"
	"strconv"
	"strings"

	"example.com/zklock/internal/lock"
	"example.com/zklock/internal/web"
)

// routePages adds what browsers load. None of it needs a key: the pages hold no
// data, and fetch it from the API like any other client.
func routePages(get func(pattern string, e endpoint)) {
	get("/", redirect("ui"))
	get("/ui", staticFile)
	get("/docs", staticFile)
	get("/assets/*", staticFile)
	// The pages' relative links would break below a trailing slash.
	get("/ui/", redirect("../ui"))
	get("/docs/", redirect("../docs"))
}

// redirect sends a browser on to a page. A program that asks has the wrong
// path, and is better served by an error than by HTML. The target stays
// relative, unlike http.Redirect's, because a proxy may have stripped a prefix.
func redirect(target string) endpoint {
	return func(_ context.Context, c *call) error {
		if !strings.Contains(c.r.Header.Get("Accept"), "text/html") {
			return noPage(c)
		}
		location := target
		if query := c.r.URL.Query().Encode(); query != "" {
			location += "?" + query
		}
		c.w.Header().Set("Location", location)
		c.sendStatus(http.StatusFound)
		return nil
	}
}

// staticFile compares the ETag itself. http.ServeContent would also act on Range and
// If-Match, and its 412 and 416 are not application/problem+json, as every refusal
// here is. It also leaves out the Content-Length of a compressed body.
func staticFile(_ context.Context, c *call) error {
	file, found, err := web.Find(c.r.URL.Path)
	if err != nil {
		return err
	}
	if !found {
		return noPage(c)
	}
	h := c.w.Header()
	h.Set("Content-Security-Policy", file.Policy)
	h.Set("Referrer-Policy", "same-origin")
	h.Set("Cache-Control", "no-cache")
	h.Set("Vary", "Accept-Encoding")
	h.Set("ETag", file.ETag)
	switch {
	case strings.Contains(c.r.Header.Get("If-None-Match"), file.ETag):
		c.sendStatus(http.StatusNotModified)
	case file.Gzipped != nil && acceptsGzip(c.r):
		h.Set("Content-Encoding", "gzip")
		c.send(http.StatusOK, file.ContentType, file.Gzipped)
	default:
		c.send(http.StatusOK, file.ContentType, file.Body)
	}
	return nil
}

func acceptsGzip(r *http.Request) bool {
	for offer := range strings.SplitSeq(strings.ReplaceAll(r.Header.Get("Accept-Encoding"), " ", ""), ",") {
		if coding, weight, weighted := strings.Cut(offer, ";q="); coding == "gzip" {
			q, _ := strconv.ParseFloat(weight, 64) // A malformed weight counts as 0.
			return !weighted || q > 0
		}
	}
	return false
}

func noPage(c *call) error {
	return lock.Errorf(notFound,
		"there is nothing at %s; locks are at /locks/{name}, /openapi.yaml lists every route, and a browser can open /ui or /docs",
		quote(c.r.URL.EscapedPath()))
}
