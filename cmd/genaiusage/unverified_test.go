package main

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/testkit/corpus"
	"github.com/genaiusage/genaiusage/internal/testkit/golden"
)

func TestCapturedScopesAreThoseOfTheCorpus(t *testing.T) {
	scopes := map[string]bool{}
	for _, c := range corpus.All(t) {
		if c.Origin != "captured" {
			continue
		}
		r := genaiusage.Analyze(c.Spans)
		for _, call := range slices.Concat(r.Calls, r.Copies) {
			scopes[call.Span.Scope] = true
		}
	}
	// Anyone's spans may lack a scope.
	delete(scopes, "")
	golden.Check(t, "captured.txt", strings.Join(slices.Sorted(maps.Keys(scopes)), "\n")+"\n", *update)
}

func TestOnlyScopesThatWereNeverCapturedAreNamed(t *testing.T) {
	const name = "go-anthropic-subagent"
	scope := genaiusage.Analyze(corpus.Load(t, name).Spans).Calls[0].Span.Scope
	for written, want := range map[string][]string{scope: nil, "acme": {"acme"}, "": {""}} {
		spans := strings.ReplaceAll(contents(t, name), `"`+scope+`"`, `"`+written+`"`)
		r, _ := auditJSON(t, spans, "-")
		if diff := cmp.Diff(want, r.UncapturedScopes); diff != "" {
			t.Errorf("%q:\n%s", written, diff)
		}
		if text, _, _ := command(t, spans, "audit", "-"); strings.Contains(text, "--receipts") != (want != nil) {
			t.Errorf("%q:\n%s", written, text)
		}
	}
}
