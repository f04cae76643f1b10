package ui_test

import (
	"net/http"
	"testing"

	"example.com/zklock/internal/keys"
)

// revoke has the replica refuse a key from now on.
func (s *site) revoke(key string) {
	s.intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Header.Get("Authorization") == "Bearer "+key {
			r.Header.Set("Authorization", "Bearer revoked")
		}
		return false
	})
}

// keyChanges are the ways from one key to the next without signing out.
var keyChanges = map[string]func(s *site, b *tab, old, next string){
	"revoked": func(s *site, b *tab, old, next string) {
		s.revoke(old)
		b.enterKey("That key was not accepted", next)
	},
	"replaced": func(_ *site, b *tab, _, next string) {
		b.click("#change-key")
		b.enterKey("Use another key", next)
	},
}

func TestAnotherPrincipalStartsClean(t *testing.T) {
	for name, changeKey := range keyChanges {
		t.Run(name, func(t *testing.T) {
			s, b, first, second := beginSignedIn(t)
			b.open("ui?prefix=" + secret) // Back then also reaches an earlier document.
			b.click("#prefix")
			b.paste("/")
			b.wantAddress("ui?prefix=" + secret + "%2F")
			b.click("#rows .name")
			b.want("#holders .owner", secret+"-1")

			changeKey(s, b, first, second)
			b.want("#principal", "billing (lock)")
			b.wantNoTrace(first)
			for range 3 {
				b.back()
				b.want("#empty h2", "No lock that this key can see is held")
				b.wantNoTrace(first)
			}
		})
	}
}

func TestAPrincipalKeepsItsPlaceWithANewKey(t *testing.T) {
	for name, changeKey := range keyChanges {
		t.Run(name, func(t *testing.T) {
			var ring keyRing
			old, next := ring.add("ops", keys.Read), ring.add("ops", keys.Admin)
			s, b := beginWithKeys(t, &ring)
			b.open("ui?lock=migrate")
			b.signIn(old)
			b.want("#lock-name", "migrate")
			b.click("#back")
			b.click("#only-blocked")

			changeKey(s, b, old, next)
			b.want("#principal", "ops (admin)")
			b.wantAddress("ui?state=blocked")
			b.back()
			b.back()
			b.want("#lock-name", "migrate")
		})
	}
}
