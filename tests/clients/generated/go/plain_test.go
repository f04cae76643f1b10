package generated

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

// complications lists what, in an OpenAPI document, generators handle badly.
func complications(t *testing.T, spec string) (found []string) {
	var document yaml.Node
	require.NoError(t, yaml.Unmarshal([]byte(spec), &document))
	var walk func(node *yaml.Node, path []string)
	walk = func(node *yaml.Node, path []string) {
		if node.Kind != yaml.MappingNode {
			for _, child := range node.Content {
				walk(child, path)
			}
			return
		}
		for pair := range slices.Chunk(node.Content, 2) {
			key, value := pair[0].Value, pair[1]
			if why := objection(path, key, value); why != "" {
				found = append(found, fmt.Sprintf("line %d: %s", pair[0].Line, why))
			}
			if key != "example" {
				walk(value, append(slices.Clip(path), key))
			}
		}
	}
	walk(&document, nil)
	return found
}

func objection(path []string, key string, value *yaml.Node) string {
	named := len(path) == 3 && path[0] == "components" && path[1] == "schemas"
	switch {
	case key == "openapi" && len(path) == 0 && !strings.HasPrefix(value.Value, "3.0."):
		return "stay with OpenAPI 3.0"
	case slices.Contains([]string{"oneOf", "anyOf", "allOf", "not", "discriminator"}, key):
		return "use one flat schema in place of " + key
	case !named && (key == "properties" || key == "type" && value.Value == "object"):
		return "name this object under components/schemas"
	case key == "$ref" && !strings.HasPrefix(value.Value, "#/components/"):
		return "refer only to this document's components"
	case len(path) == 2 && path[0] == "paths" && value.Kind == yaml.MappingNode &&
		!slices.ContainsFunc(value.Content, func(n *yaml.Node) bool { return n.Value == "operationId" }):
		return "give this operation an operationId"
	}
	return ""
}

func TestTheSpecStaysPlain(t *testing.T) {
	spec, err := os.ReadFile(specPath)
	require.NoError(t, err)
	require.Empty(t, complications(t, string(spec)))
}

func TestComplicationsAreNoticed(t *testing.T) {
	for spec, want := range map[string]string{
		`openapi: 3.1.0`: "3.0",
		`components: {schemas: {A: {oneOf: []}}}`:                       "oneOf",
		`components: {schemas: {A: {properties: {b: {type: object}}}}}`: "name this object",
		`components: {schemas: {A: {$ref: other.yaml}}}`:                "refer only",
		`paths: {/a: {get: {summary: b}}}`:                              "operationId",
	} {
		found := complications(t, spec)
		require.Len(t, found, 1, spec)
		require.Contains(t, found[0], want)
	}
}
