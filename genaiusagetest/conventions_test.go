package genaiusagetest

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.opentelemetry.io/otel/attribute"
)

// constantsIn reads the GenAI keys and their constants from the source of the semconv packages whose version matches.
func constantsIn(t *testing.T, versions string) map[attribute.Key]string {
	t.Helper()
	module, err := exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.Dir}}", "go.opentelemetry.io/otel").Output()
	if err != nil {
		t.Fatal(err)
	}
	paths, err := filepath.Glob(filepath.Join(strings.TrimSpace(string(module)), "semconv", versions, "attribute_group.go"))
	if len(paths) == 0 {
		t.Fatalf("no source of semconv: %v", err)
	}
	constants := map[attribute.Key]string{}
	declaration := regexp.MustCompile(`\t(\w+) = attribute\.Key\("(gen_ai\.[^"]+)"\)`)
	for _, path := range paths {
		source, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, found := range declaration.FindAllStringSubmatch(string(source), -1) {
			constants[attribute.Key(found[2])] = found[1]
		}
	}
	return constants
}

func TestKeysAndConstantsAreThoseOfSemconv(t *testing.T) {
	got := map[attribute.Key]string{}
	for _, key := range inSemconv {
		got[key] = constantOf(key)
	}
	if diff := cmp.Diff(constantsIn(t, "v1.41.0"), got); diff != "" {
		t.Error(diff)
	}
}

func TestNoVersionOfSemconvHasAMisspeltKey(t *testing.T) {
	for key := range constantsIn(t, "v*") {
		if meant, isMisspelt := meantBy(key); isMisspelt {
			t.Errorf("%s is taken for %s", key, meant)
		}
	}
}
