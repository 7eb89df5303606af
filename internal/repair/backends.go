package repair

import (
	"fmt"
	"slices"

	"go.opentelemetry.io/otel/attribute"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
)

// Both backends read a key of their own in preference to any other.
const (
	mlflowKey   attribute.Key = "mlflow.chat.tokenUsage"
	langfuseKey attribute.Key = "langfuse.observation.usage_details"
)

// addForBackends says it again for a backend that would misread the repaired span.
func (s *span) addForBackends(original []attribute.KeyValue) {
	// MLflow takes the topmost span with usage for its whole branch.
	if branch := s.Usage.Pair().Plus(s.Beneath); s.Beneath.Any() {
		s.addJSON(mlflowKey, fmt.Sprintf(`{"input_tokens":%d,"output_tokens":%d,"total_tokens":%d}`, branch.In.N(), branch.Out.N(), branch.Size()))
	}
	// Langfuse adds each count that it does not know to be a part, cache writes among
	// them. It also counts the tokens in the text of a span that has a model and no usage.
	hasText := func(kv attribute.KeyValue) bool { return dialect.HoldsText(kv.Key) }
	switch u := &s.Usage; {
	case s.keepsOnTop || u[figure.CacheWrite].N() > 0 || s.keepsResponse && u[figure.Reasoning].N() > 0:
		s.addJSON(langfuseKey, fmt.Sprintf(`{"input":%d,"input_cached_tokens":%d,"input_cache_creation":%d,"output":%d,"output_reasoning_tokens":%d}`,
			u[figure.Input].N()-u.Cache(), u[figure.CacheRead].N(), u[figure.CacheWrite].N(),
			u[figure.Output].N()-u[figure.Reasoning].N(), u[figure.Reasoning].N()))
	case !s.whole && !u.Any() && s.hasModel && slices.ContainsFunc(original, hasText):
		s.addJSON(langfuseKey, `{"input":0,"output":0}`)
	}
}

// addJSON adds an attribute, with an empty original unless it replaces one.
func (s *span) addJSON(key attribute.Key, text string) {
	if s.has(key) {
		return
	}
	if !s.has(dialect.ReportedPrefix + key) {
		s.repaired = append(s.repaired, (dialect.ReportedPrefix + key).String(""))
	}
	s.repaired = append(s.repaired, key.String(text))
}
