package api_test

import (
	"net/http"
	"strings"
	"testing"

	"example.com/zklock/tests/harness"
)

// curl is a request as "curl -X METHOD -d BODY" sends it.
func curl(method, target, body string) harness.Request {
	return harness.Request{Method: method, Target: target, Body: body}.With("Content-Type", "application/x-www-form-urlencoded")
}

func TestInputAsPeopleTypeIt(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, query, body string
		ttlSeconds        float64
	}{
		{"no body", "", "", 10},
		{"JSON that claims to be a form", "", `{"ttl_seconds":30}`, 30},
		{"a byte order mark", "", "\ufeff" + `{"ttl_seconds":30}`, 30},
		{"a real form", "", "ttl_seconds=30&owner=me", 30},
		{"the query", "?ttl_seconds=30", "", 30},
		{"a quoted fraction and a null", "", `{"ttl_seconds":"2.5","owner":null}`, 2.5},
		{"the longest TTL", "", `{"ttl_seconds":604800}`, 604800},
	} {
		t.Run(c.name, func(t *testing.T) {
			if answer := a.OK(t, curl("PUT", "/locks/"+begin(t)+c.query, c.body)); answer.Lease.TTLSeconds != c.ttlSeconds {
				t.Errorf("%v; want a TTL of %v s", answer, c.ttlSeconds)
			}
		})
	}
}

func TestBadInputIsRefusedWithItsCause(t *testing.T) {
	name := begin(t)
	path := "/locks/" + name
	for _, c := range []struct {
		request        harness.Request
		status         int
		code, mentions string
	}{
		{curl("PUT", path, `{"ttl":5}`), 400, "invalid_request", "ttl_seconds"},
		{curl("PUT", path+"?ttl_seconds=5", `{"ttl_seconds":6}`), 400, "invalid_request", "ttl_seconds"},
		{curl("PUT", path, `{"ttl_seconds":0.5}`), 400, "ttl_out_of_range", "604800"},
		{curl("PUT", path, `{"ttl_seconds":`), 400, "invalid_request", "JSON"},
		{curl("PUT", path, `{"owner":"`+strings.Repeat("x", 257<<10)+`"}`), 413, "too_large", ""},
		{curl("PUT", path+"/../x", ""), 400, "invalid_request", "segment"},
		{curl("PUT", path+"%00", ""), 400, "invalid_request", "control"},
		{curl("POST", path, ""), 400, "invalid_request", "token"},
		{curl("DELETE", path+"?token=abc", ""), 400, "invalid_request", "token"},
		{curl("PATCH", path, ""), 405, "method_not_allowed", ""},
		{harness.Get("/lock/x"), 404, "not_found", ""},
	} {
		if answer := a.Send(t, c.request).WantProblem(t, c.status, c.code); !strings.Contains(answer.Problem.Detail, c.mentions) {
			t.Errorf("%v; want it to mention %q", answer, c.mentions)
		}
	}
	b.WantFree(t, name)
}

func TestTwoSpellingsOfANameAreOneLock(t *testing.T) {
	path := "/locks/" + begin(t)
	for first, second := range map[string]string{"-a/b": "-a%2Fb", "-caf%C3%A9": "-cafe%CC%81"} {
		a.OK(t, curl("PUT", path+first, "ttl_seconds=600"))
		b.Send(t, curl("PUT", path+second, "")).WantProblem(t, http.StatusConflict, "held")
	}
}

func TestAClaimAtEveryLimitIsStored(t *testing.T) {
	name := begin(t)
	name += strings.Repeat("%", 255-len(name))
	claim := harness.Claim{
		TTL: harness.Long, Owner: strings.Repeat("o", 255), Key: strings.Repeat("k", 255),
		Metadata: map[string]string{"k": strings.Repeat("v", 4000)},
	}
	grant := a.OK(t, harness.Acquire(name, claim))
	if holder := b.WantHeld(t, grant.Lease).Holders[0]; holder.Owner != claim.Owner || holder.Metadata["k"] != claim.Metadata["k"] {
		t.Errorf("the claim came back as %+v", holder)
	}
	b.OK(t, grant.Release().Keyed())
}

func TestHealthAndTheSpecAreServed(t *testing.T) {
	t.Parallel()
	a.OK(t, harness.Get("/healthz"))
	a.OK(t, harness.Get("/readyz"))
	if answer := a.OK(t, harness.Get("/openapi.yaml")); !strings.Contains(string(answer.Body), "/locks/{name}:") {
		t.Errorf("%v; want the spec", answer)
	}
}
