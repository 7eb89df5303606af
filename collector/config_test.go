package genaiusageprocessor

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/confmap/confmaptest"
)

func load(t *testing.T, name string) *Config {
	t.Helper()
	c := newConfig(ModeAnnotate)
	if err := must(must(confmaptest.LoadConf("testdata/config.yaml")).Sub(name)).Unmarshal(c); err != nil {
		t.Fatal(err)
	}
	return c
}

func TestGoodConfigs(t *testing.T) {
	for name, want := range map[string]*Config{
		"genai_usage": {Mode: ModeAnnotate, MaxSpans: 250_000, IdleTimeout: 15 * time.Minute},
		"genai_usage/all": {
			Mode: ModeRepair, Strict: true, MaxSpans: 1000, IdleTimeout: time.Minute,
			Ignore: []Ignore{{Rule: "missing_call_id", Scopes: []string{"genkit-tracer"}}},
			Keys:   Keys{Input: []string{"acme.in"}, Output: []string{"acme.out"}, CacheExclusiveScopes: []string{"acme"}},
		},
	} {
		got := load(t, name)
		if diff := cmp.Diff(want, got); diff != "" || got.Validate() != nil || componenttest.CheckConfigStruct(got) != nil {
			t.Errorf("%s: %v\n%s", name, got.Validate(), diff)
		}
	}
}

func TestValidateNamesTheSetting(t *testing.T) {
	for _, setting := range []string{"mode", "max_spans", "idle_timeout", "ignore", "keys"} {
		if err := load(t, "genai_usage/"+setting).Validate(); err == nil || !strings.HasPrefix(err.Error(), setting) {
			t.Errorf("%s: got %v", setting, err)
		}
	}
}
