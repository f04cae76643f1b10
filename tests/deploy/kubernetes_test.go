package deploy_test

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

// Kubernetes publishes its OpenAPI schemas in its Go module. Nothing of it is
// compiled, so it is in no go.mod.
const (
	kubernetesModule = "k8s.io/kubernetes@v1.34.1"
	kubernetesSum    = "h1:F3p8dtpv+i8zQoebZeK5zBqM1g9x1aIdnA5vthvcuUk="
)

func downloadSchemas(t *testing.T) string {
	t.Helper()
	download := exec.CommandContext(t.Context(), "go", "mod", "download", "-json", kubernetesModule)
	download.Dir = t.TempDir()
	output, err := download.Output()
	if err != nil {
		t.Skipf("Kubernetes's schemas could not be fetched from the Go module proxy: %v\n%s", err, output)
	}
	var module struct{ Dir, Sum string }
	require.NoError(t, json.Unmarshal(output, &module))
	require.Equal(t, kubernetesSum, module.Sum)
	return filepath.Join(module.Dir, "api", "openapi-spec", "v3")
}

// strictSchema returns the schema of a kind, changed to refuse unknown fields.
func strictSchema(t *testing.T, dir, apiVersion, kind string) *openapi3.Schema {
	t.Helper()
	file, name := "api__v1", "core.v1"
	if apiVersion != "v1" {
		file, name = "apis__"+strings.ReplaceAll(apiVersion, "/", "__"), strings.ReplaceAll(apiVersion, "/", ".")
	}
	var spec struct{ Components json.RawMessage } // the paths are large, and of no use here
	require.NoError(t, json.Unmarshal([]byte(read(t, filepath.Join(dir, file+"_openapi.json"))), &spec))
	doc, err := openapi3.NewLoader().LoadFromData([]byte(`{"openapi":"3.0.0","components":` + string(spec.Components) + `}`))
	require.NoError(t, err)
	for _, schema := range doc.Components.Schemas {
		if len(schema.Value.Properties) > 0 {
			schema.Value.WithoutAdditionalProperties()
		}
	}
	schema := doc.Components.Schemas["io.k8s.api."+name+"."+kind]
	require.NotNil(t, schema, "%s has no kind %s", apiVersion, kind)
	return schema.Value
}

func TestKubernetesManifestFitsItsSchemas(t *testing.T) {
	t.Parallel()
	dir := downloadSchemas(t)
	documents := strings.Split(read(t, "../../deploy/kubernetes.yaml"), "\n---\n")
	require.Len(t, documents, 3)
	parse := func(document string) (object map[string]any) {
		require.NoError(t, yaml.Unmarshal([]byte(document), &object))
		return object
	}
	for _, document := range documents {
		object := parse(document)
		schema := strictSchema(t, dir, object["apiVersion"].(string), object["kind"].(string))
		require.NoError(t, schema.VisitJSON(object))
		require.Error(t, schema.VisitJSON(parse(strings.Replace(document, "\nspec:\n", "\nspec:\n  misspelt: 1\n", 1))))
	}
}
