package handlers_test

import (
	"encoding/binary"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"example.com/zklock/handlers"
	"example.com/zklock/internal/lock"
)

const (
	put  = "PUT /locks/a"
	post = "POST /locks/a"
	del  = "DELETE /locks/a"
	ms   = time.Millisecond
)

func claim(ttl time.Duration, owner string, metadata map[string]string) received {
	return received{acquire: lock.Request{Name: "a", Claim: lock.Claim{Mode: lock.Exclusive, TTL: ttl, Owner: owner, Metadata: metadata}}}
}

func renewal(token lock.Token, ttl time.Duration) received {
	return received{renew: lock.Renewal{Name: "a", Token: token, TTL: ttl}}
}

func recording(on lock.BlockOn) received {
	r := claim(lock.DefaultTTL, "", nil)
	r.acquire.History, r.acquire.BlockOn = true, on
	return r
}

func steering(priority int, or ...lock.Name) received {
	r := claim(lock.DefaultTTL, "", nil)
	r.acquire.Priority, r.acquire.Or = priority, or
	return r
}

func manyNames(count int) string {
	var names []string
	for i := range count {
		names = append(names, `"`+x(i+1)+`"`)
	}
	return "[" + strings.Join(names, ",") + "]"
}

var historyAtNoon = received{history: lock.HistoryQuery{Name: "a", At: granted, Limit: 100}}

func inUTF16(order binary.AppendByteOrder, text string) string {
	var b []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		b = order.AppendUint16(b, unit)
	}
	return string(b)
}

func x(n int) string { return strings.Repeat("x", n) }

var accepted = []struct {
	name, line, body string
	want             received
}{
	{"no body", put, "", claim(lock.DefaultTTL, "", nil)},
	{"null body", put, " null\n", claim(lock.DefaultTTL, "", nil)},
	{"null fields", put, `{"ttl_seconds":null,"owner":null,"metadata":null,"mode":null}`, claim(lock.DefaultTTL, "", nil)},
	{"every field", put, `{"ttl_seconds":5,"owner":"o","metadata":{"k":"v","n":null},"mode":"exclusive"}`, claim(5000*ms, "o", map[string]string{"k": "v"})},
	{"quoted number", put, `{"ttl_seconds":"2.5"}`, claim(2500*ms, "", nil)},
	{"exact fraction", put, `{"ttl_seconds":2.007}`, claim(2007*ms, "", nil)},
	{"TTL rounds up", put, `{"ttl_seconds":1.0000000000000000001}`, claim(1001*ms, "", nil)},
	{"exponent", put, `{"ttl_seconds":3.6E+3}`, claim(time.Hour, "", nil)},
	{"leading zero is not octal", put + "?ttl_seconds=010.5", "", claim(10500*ms, "", nil)},
	{"UTF-8 mark", put, "\ufeff{\"owner\":\"é\"}\r\n", claim(lock.DefaultTTL, "é", nil)},
	{"UTF-16LE", put, inUTF16(binary.LittleEndian, "{\"owner\":\"é🔒\"}\r\n"), claim(lock.DefaultTTL, "é🔒", nil)},
	{"UTF-16BE", put, inUTF16(binary.BigEndian, `{"owner":"é"}`), claim(lock.DefaultTTL, "é", nil)},
	{"form", put, "ttl_seconds=1&owner=a+b%26c\n", claim(time.Second, "a b&c", nil)},
	{"query and body agree", put + "?ttl_seconds=5.0&owner=o", `{"ttl_seconds":5,"owner":null}`, claim(5000*ms, "o", nil)},
	{"at the limits", put, `{"owner":"` + x(255) + `","metadata":{"k":"` + x(4095) + `"}}`, claim(lock.DefaultTTL, x(255), map[string]string{"k": x(4095)})},
	{"largest body", put, "{}" + strings.Repeat(" ", 256<<10-2), claim(lock.DefaultTTL, "", nil)},
	{"token beyond a float", post, `{"token":9007199254740993}`, renewal(9007199254740993, 0)},
	{"largest token", post, `{"token":"9223372036854775807"}`, renewal(1<<63-1, 0)},
	{"token from a float", post, `{"token":4294967329.0}`, renewal(4294967329, 0)},
	{"renewal with a TTL", post + "?token=7", "ttl_seconds=4", renewal(7, 4000*ms)},
	{"release by query", del + "?token=7", "", received{release: lock.Release{Name: "a", Token: 7}}},
	{"release by body", del, `{"token":7}`, received{release: lock.Release{Name: "a", Token: 7}}},
	{"slash", "GET /locks/a/b", "", received{inspect: "a/b"}},
	{"escaped slash", "GET /locks/a%2Fb", "", received{inspect: "a/b"}},
	{"escaped escape", "GET /locks/a%252Fb", "", received{inspect: "a%2Fb"}},
	{"both escapes", "GET /locks/a%2F%252F+%20b", "", received{inspect: "a/%2F+ b"}},
	{"decomposed name", "GET /locks/e%CC%81", "", received{inspect: "\u00e9"}},
	{"revoke as Python spells it", "DELETE /locks/a?token=7&revoke=True", "", received{revoke: lock.Release{Name: "a", Token: 7}}},
	{"revoke in JSON", "DELETE /locks/a", `{"token":7,"revoke":true}`, received{revoke: lock.Release{Name: "a", Token: 7}}},
	{"revoke turned off", "DELETE /locks/a", `{"token":7,"revoke":false}`, received{release: lock.Release{Name: "a", Token: 7}}},
	{"priority with its sign", put + "?priority=+5", "", steering(5)},
	{"lowest priority", put, `{"priority":-100,"or":[]}`, steering(-100)},
	{"other names, each once", put, `{"or":["c","a","b","c"]}`, steering(0, "c", "b")},
	{"history", put + "?history=1", "", recording("")},
	{"block_on implies history", put, `{"block_on":"failure"}`, recording(lock.OnFailure)},
	{"history turned off", put, `{"history":false}`, claim(lock.DefaultTTL, "", nil)},
	{"a failure", del + "?token=7&end=failed&reason=a+b", "", received{release: lock.Release{Name: "a", Token: 7, End: lock.Failed, Reason: "a b"}}},
	{"keep", del, `{"token":7,"end":"released","keep_seconds":0.25}`, received{release: lock.Release{Name: "a", Token: 7, End: lock.Released, Keep: 250 * ms}}},
	{"keep nothing", del + "?token=7&keep_seconds=0&end=failed", "", received{release: lock.Release{Name: "a", Token: 7, End: lock.Failed}}},
	{"clear", del + "?token=7&clear=true", "", received{clear: lock.Release{Name: "a", Token: 7, Clear: true}}},
	{"blocked locks", "GET /locks?state=blocked", "", received{list: lock.Query{Limit: 100, OnlyBlocked: true}}},
	{"first page of a history", "GET /history/a%2Fb?cursor=", "", received{history: lock.HistoryQuery{Name: "a/b", Limit: 100}}},
	{"later page of a history", "GET /history/a?cursor=h1.7&limit=2", "", received{history: lock.HistoryQuery{Name: "a", Before: 7, Limit: 2}}},
	{"time in lower case", "GET /history/a?at=2026-03-01t12:00:00z", "", historyAtNoon},
	{"time with an unescaped plus", "GET /history/a?at=2026-03-01T14:00:00.000+02:00", "", historyAtNoon},
	{"time with no colon in its zone", "GET /history/a?at=2026-03-01T14:00:00.000000%2B0200", "", historyAtNoon},
	{"time with a space", "GET /history/a?at=2026-03-01%2014:00:00%2B02:00", "", historyAtNoon},
	{"name like a route", "GET /locks/locks/healthz", "", received{inspect: "locks/healthz"}},
	{"list", "GET /locks?cursor=&prefix=", "", received{list: lock.Query{Limit: 100}}},
	{"list with a prefix", "GET /locks?prefix=e%CC%81/&limit=1000", "", received{list: lock.Query{Prefix: "\u00e9/", Limit: 1000}}},
}

var refused = []struct{ line, body, detail string }{
	{put, `{"ttl":5}`, `"ttl" in the body; did you mean ttl_seconds?`},
	{put, `{"ttlSeconds":null}`, "did you mean ttl_seconds?"},
	{put, `{"ttl_ms":5}`, "did you mean ttl_seconds?"},
	{put + "?onwer=o", "", `"onwer" in the query; did you mean owner?`},
	{post, "fencing_token=7", "did you mean token?"},
	{put, `{"colour":1}`, "takes ttl_seconds, owner, metadata, mode"},
	{put, `{"wait_seconds":3601}`, "choose from 0 to 3600"},
	{put, `{"wait_seconds":-1}`, "choose from 0 to 3600"},
	{put, `{"mode":"shared","max_holders":0}`, "max_holders is \"0\"; send a whole number from 1 to 10000"},
	{put, `{"mode":"shared","max_holders":10001}`, "from 1 to 10000"},
	{put, `{"max_holders":2}`, `send "mode":"shared" too`},
	{put, `{"mode":"shared","max_holders":2,"also":["b"]}`, "max_holders does not go with also"},
	{put, `{"also":"b"}`, "also is a string; send an array of names"},
	{put, `{"also":[7]}`, "also contains a number"},
	{put, `{"also":[""]}`, "also contains an empty name"},
	{put, `{"also":["b "]}`, "in also, the lock name"},
	{put, `{"also":["` + strings.Join(strings.Split("bcdefghijklmnopq", ""), `","`) + `"]}`, "also has 16 other names; send 15 or fewer"},
	{put + "?also=b", "", "also cannot go in the query"},
	{put, `{"keep_place_seconds":5}`, "keep_place_seconds needs an Idempotency-Key"},
	{put, `{"keep_place_seconds":31}`, "choose from 0 to 30"},
	{"DELETE /locks/a?token=7&revoke", "", "send revoke=true"},
	{"DELETE /locks/a?token=7&reason=" + strings.Repeat("r", 256), "", "reason is 256 bytes long"},
	{put, `{"priority":101}`, "from -100 to 100"},
	{put, `{"priority":0.5}`, "send a whole number"},
	{put, `{"priority":"high"}`, "a higher one goes first"},
	{put, `{"or":["b"],"also":["c"]}`, "send one of the two"},
	{put, `{"or":["b"],"mode":"shared","max_holders":2}`, "max_holders does not go with or"},
	{put, `{"or":` + manyNames(64) + `}`, "more than 63 other names"},
	{put, `{"or":["b",""]}`, "or contains an empty name"},
	{put + "?or=b", "", "or cannot go in the query"},
	{"GET /holders/a?skip_holders=-1", "", "skip_holders is"},
	{"GET /holders/a?skip_waiters=2147483648", "", "skip_waiters is"},
	{"GET /access?key=k", "", "takes no parameters"},
	{"GET /usage?principal=p", "", "takes no parameters"},
	{put, `{"history":"yes"}`, "send history=true"},
	{put, `{"block_on":"expired"}`, `send "expiry", or "failure"`},
	{put, `{"block_on":"expiry","mode":"shared"}`, "block_on is for exclusive holds"},
	{put, `{"block_on":"expiry","history":false}`, "block_on needs the hold to be recorded"},
	{del + "?token=7&end=expired", "", `send "released", "failed" or "forced"`},
	{del + "?token=7&end=failed&keep_seconds=5", "", "leave it out with end=failed"},
	{del + "?token=7&keep_seconds=-1", "", "choose from 0 to 604800"},
	{del + "?token=7&keep=5", "", "did you mean keep_seconds"},
	{del + "?token=7&clear=true&revoke=true", "", "send one of them"},
	{del + "?token=7&clear=true&keep_seconds=5", "", "leave them out with revoke or clear"},
	{del + "?token=7&revoke=true&end=failed", "", "leave them out with revoke or clear"},
	{del + "?clear=true", "", "token is missing"},
	{"GET /locks?state=held", "", `send "blocked"`},
	{"GET /history/", "", "name is empty"},
	{"GET /history/a?cursor=7", "", "next_cursor unchanged"},
	{"GET /history/a?at=2026-03-01T03:12:00", "", "with its zone"},
	{"GET /history/a?at=0001-01-01T00:00:00Z", "", "from 1970 on"},
	{put, `{"wait":5}`, "did you mean wait_seconds"},
	{put, `{"idempotency_key":"k"}`, "as a header"},
	{put, `{"mode":"read"}`, `send "exclusive" or "shared"`},
	{"GET /locks/a?after=1", "", "go together"},
	{"GET /locks/a?wait_seconds=1", "", "go together"},
	{put, `{"owner":null,"\u006fwner":"o"}`, "owner appears twice"},
	{put + "?owner=o&owner=o", "", "owner appears twice"},
	{put + "?ttl_seconds=5", `{"ttl_seconds":6}`, "one value in the query and another"},
	{put + "?owner=", "owner=o", "one value in the query and another"},
	{put, `{"metadata":{"k":null,"k":"v"}}`, `key "k" appears twice`},
	{put, `{"metadata":{"k":1}}`, `value of "k" is a number`},
	{put, `{"metadata":{"k":{}}}`, `value of "k" is an object`},
	{put, `{"metadata":"k=v"}`, "send an object of strings"},
	{put + "?metadata=k", "", "send a JSON body"},
	{put, `{"metadata":{"k":"` + x(4096) + `"}}`, "4096 or fewer"},
	{put, `{"owner":"` + x(256) + `"}`, "255 or fewer"},
	{put, `{"owner":7}`, "owner is a number; send a string"},
	{put, `{"ttl_seconds":true}`, "is a boolean"},
	{put, `{"ttl_seconds":` + strings.Repeat("[", 9000), "is an array"},
	{put, `{"ttl_seconds":"NaN"}`, "plain number of seconds"},
	{put, `{"ttl_seconds":1e999999999}`, "plain number of seconds"},
	{put, "ttl_seconds=Inf", "plain number of seconds"},
	{put, "ttl_seconds=0x10", "plain number of seconds"},
	{put, "ttl_seconds=10s", "plain number of seconds"},
	{put, "ttl_seconds=", "plain number of seconds"},
	{put, `{} {}`, "one object only"},
	{put, `{"owner":"o"`, "ends too soon"},
	{put, `{"owner":"o",}`, "not valid JSON at byte"},
	{put, `{owner:o}`, "double quotes"},
	{put, `{"owner":"\ud800 alone"}`, "not valid JSON"},
	{put, `'{owner:o}'`, "single quote"},
	{put, `"{}"`, "encoded twice"},
	{put, `[]`, "neither a JSON object nor a form"},
	{put, "--boundary\r\nname=x", "multipart"},
	{put, "owner=o\nttl_seconds=60", "several lines"},
	{put, "{\"owner\":\"\xe9\"}", "not UTF-8"},
	{put, "{\x00}\x00", "not UTF-8"},
	{put, "\xff\xfe{\x00}", "not UTF-16"},
	{put, "\xff\xfe\x00\xd8", "not UTF-16"},
	{put + "?owner=%zz", "", "bad percent-escape"},
	{put + "?owner=%ff", "", "not valid UTF-8"},
	{put + "?owner=o;ttl_seconds=5", "", "semicolon"},
	{post, "", "to acquire the lock, use PUT"},
	{del, "", "token is missing"},
	{post, `{"token":0}`, "positive 64-bit integer"},
	{post, `{"token":7.5}`, "positive 64-bit integer"},
	{post, `{"token":4.29497e+09}`, "digit for digit"},
	{post, `{"token":9007199254740992.0}`, "digit for digit"},
	{del + "?token=9223372036854775808", "", "positive 64-bit integer"},
	{"PUT /locks/", "", "name is empty"},
	{"PUT /locks/a/", "", "segment"},
	{"PUT /locks//a", "", "segment"},
	{"PUT /locks/a/../b", "", "segment"},
	{"PUT /locks/a%0Ab", "", "control character"},
	{"PUT /locks/%ff", "", "not valid UTF-8"},
	{"GET /locks?limit=0", "", "from 1 to 1000"},
	{"GET /locks?limit=1001", "", "from 1 to 1000"},
	{"GET /locks?cursor=YWJj", "", "next_cursor unchanged"},
}

func TestInputReachesTheStoreAsMeant(t *testing.T) {
	for _, tc := range accepted {
		t.Run(tc.name, func(t *testing.T) {
			store := &recorder{}
			w := send(t, newHandler(t, store), request(tc.line, tc.body, "Content-Type", "application/x-www-form-urlencoded"))
			require.Less(t, w.Code, 300, w.Body.String())
			store.acquire.Arrived = time.Time{}
			require.Equal(t, tc.want, store.received)
		})
	}
}

func TestBadInputIsExplainedAndNeverReachesTheStore(t *testing.T) {
	for _, tc := range refused {
		t.Run(tc.detail, func(t *testing.T) {
			store := &recorder{}
			w := send(t, newHandler(t, store), request(tc.line, tc.body))
			require.Contains(t, requireProblem(t, w, http.StatusBadRequest, lock.InvalidRequest), tc.detail)
			require.Zero(t, store.calls)
		})
	}
}

func TestTTLOutOfRange(t *testing.T) {
	// In nanoseconds, 18446744084 s wraps round to about 10 s.
	for _, ttl := range []string{"0", "-5", "0.9999", "604800.0001", "604801", "18446744084", "1e999", "1e-999"} {
		w := send(t, newHandler(t, &recorder{}), request(put, `{"ttl_seconds":`+ttl+`}`))
		require.Contains(t, requireProblem(t, w, http.StatusBadRequest, lock.TTLOutOfRange), "from 1 to 604800")
	}
}

func TestBodyOverTheLimit(t *testing.T) {
	for line, limit := range map[string]int{put: 256 << 10, "POST /locks/a": 16 << 10} {
		for _, length := range []int64{int64(limit) + 1, -1} {
			r := request(line, "{}"+strings.Repeat(" ", limit-1))
			r.ContentLength = length
			w := send(t, newHandler(t, &recorder{}), r)
			require.Contains(t, requireProblem(t, w, http.StatusRequestEntityTooLarge, lock.TooLarge), strconv.Itoa(limit))
		}
	}
}

func TestIdempotencyKey(t *testing.T) {
	const key = "Idempotency-Key"
	store := &recorder{}
	h := newHandler(t, store)
	send(t, h, request(put, "", key, x(255), key, x(255)))
	require.Equal(t, x(255), store.acquire.Key)

	for detail, header := range map[string][]string{
		"two different": {key, "a", key, "b"},
		"is empty":      {key, ""},
		"255 or fewer":  {key, x(256)},
		"UTF-8":         {key, "\xff"},
	} {
		w := send(t, h, request(put, "", header...))
		require.Contains(t, requireProblem(t, w, http.StatusBadRequest, lock.InvalidRequest), detail)
	}
	require.Equal(t, 1, store.calls)

	for sent, want := range map[string]string{
		`"k"`: `k`, `"a\"b\\"`: `a"b\`, `"` + x(255) + `"`: x(255),
		`"`: `"`, `"k`: `"k`, `"a"b"`: `"a"b"`, `"a\b"`: `"a\b"`, `"a\"`: `"a\"`, `"é"`: `"é"`,
	} {
		send(t, h, request(put, "", key, sent, key, want))
		require.Equal(t, want, store.acquire.Key, sent)
	}
	requireProblem(t, send(t, h, request(put, "", key, `""`)), http.StatusBadRequest, lock.InvalidRequest)
}

// FuzzRequest checks that any input is either refused, or reaches the store
// within every limit. A panic shows as a 503.
func FuzzRequest(f *testing.F) {
	seed := func(line, body string) {
		r := request(line, "")
		f.Add(r.URL.Path, r.URL.RawQuery, body)
	}
	for _, tc := range accepted {
		seed(tc.line, tc.body)
	}
	for _, tc := range refused {
		seed(tc.line, tc.body)
	}
	store := &recorder{}
	h := handlers.New(handlers.Config{Store: store})
	f.Fuzz(func(t *testing.T, path, query, body string) {
		for _, line := range []string{put, post, del, "GET /"} {
			*store = recorder{}
			r, w := request(line, body), httptest.NewRecorder()
			r.URL.Path, r.URL.RawQuery = path, query
			h.ServeHTTP(w, r)
			if w.Code < 300 {
				requireWithinLimits(t, store.received)
				continue
			}
			require.Contains(t, []int{400, 404, 405, 413}, w.Code, w.Body.String())
			require.Zero(t, store.calls)
			require.Less(t, w.Body.Len(), 4096, "a refusal echoes a bounded amount")
		}
	})
}

func requireWithinLimits(t *testing.T, got received) {
	t.Helper()
	if a := got.acquire; a.Name != "" {
		require.True(t, lock.MinTTL <= a.TTL && a.TTL <= lock.MaxTTL && a.TTL%ms == 0, "TTL %s", a.TTL)
		require.True(t, len(a.Owner) <= lock.MaxOwnerBytes && utf8.ValidString(a.Owner), "owner %q", a.Owner)
		size := 0
		for k, v := range a.Metadata {
			require.True(t, utf8.ValidString(k) && utf8.ValidString(v))
			size += len(k) + len(v)
		}
		require.LessOrEqual(t, size, lock.MaxMetadataBytes)
	}
	if got.renew.Name != "" || got.release.Name != "" {
		require.Positive(t, got.renew.Token+got.release.Token)
	}
	require.LessOrEqual(t, got.list.Limit, lock.MaxPageSize)
}
