package handlers_test

import (
	"bytes"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/go-chi/chi/v5"
	"github.com/stretchr/testify/require"

	"example.com/zklock/internal/lock"
)

func TestSpecIsValidAndServed(t *testing.T) {
	require.NoError(t, spec(t).Validate(t.Context()))
	text, err := os.ReadFile(specPath)
	require.NoError(t, err)
	require.Equal(t, text, send(t, newHandler(t, &recorder{}), request("GET /openapi.yaml", "")).Body.Bytes())
}

func TestRoutesAndSpecAgree(t *testing.T) {
	var documented, routed []string
	for path, item := range spec(t).Paths.Map() {
		for method := range item.Operations() {
			documented = append(documented, method+" "+path)
			if method == http.MethodGet {
				documented = append(documented, "HEAD "+path)
			}
		}
	}
	router, ok := newHandler(t, &recorder{}).(chi.Routes)
	require.True(t, ok)
	require.NoError(t, chi.Walk(router, func(method, route string, _ http.Handler, _ ...func(http.Handler) http.Handler) error {
		routed = append(routed, method+" "+strings.NewReplacer("/locks/*", "/locks/{name}", "/history/*", "/history/{name}", "/holders/*", "/holders/{name}").Replace(route))
		return nil
	}))
	require.ElementsMatch(t, append(documented, pageRoutes()...), routed)
}

// The refusal of an unknown parameter lists the accepted ones.
func TestParametersAndSpecAgree(t *testing.T) {
	takes := regexp.MustCompile(`takes (?:no parameters|(.*))\)`)
	for path, target := range map[string]string{"/locks": "/locks", "/locks/{name}": "/locks/a", "/history/{name}": "/history/a", "/holders/{name}": "/holders/a"} {
		for method, op := range spec(t).Paths.Value(path).Operations() {
			var documented []string
			for _, p := range op.Parameters {
				if p.Value.In == openapi3.ParameterInQuery {
					documented = append(documented, p.Value.Name)
				}
			}
			if op.RequestBody != nil {
				for name := range op.RequestBody.Value.Content.Get("application/json").Schema.Value.Properties {
					documented = append(documented, name)
				}
			}
			w := send(t, newHandler(t, &recorder{}), request(method+" "+target+"?zzz=1", ""))
			list := takes.FindStringSubmatch(requireProblem(t, w, http.StatusBadRequest, lock.InvalidRequest))
			require.NotNil(t, list)
			require.ElementsMatch(t, documented, strings.Fields(strings.ReplaceAll(list[1], ",", "")), op.OperationID)
		}
	}
}

func TestValidationNoticesAWrongResponse(t *testing.T) {
	r := request(put, "")
	w := send(t, newHandler(t, &recorder{}), r)
	w.Body = bytes.NewBufferString(strings.Replace(w.Body.String(), `"token"`, `"fence"`, 1))
	require.ErrorContains(t, conforms(t, r, w), "token")
}
