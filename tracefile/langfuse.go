package tracefile

import (
	"cmp"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"

	"github.com/genaiusage/genaiusage/internal/dialect"
)

// observation holds the fields that only Langfuse's export has.
type observation struct {
	kind, model string
	// usage may be Langfuse's own estimate, and providedUsage is what the span reported.
	usage, providedUsage string
	// user and session are JSON.
	user, session string
	// A line of a log has a level too.
	hasLevel, failed bool
}

func observed(set func(*observation, gjson.Result)) fieldReader {
	return small(func(o *object, v gjson.Result) {
		if o.observation == nil {
			o.observation = new(observation)
		}
		set(o.observation, v)
	})
}

func (o *object) isObservation() bool {
	return o.observation != nil && o.observation.kind != "" && o.spanID == nil && !o.hasAttributes && o.Attributes == nil && !o.inOTLP
}

// completeObservation gives an observation the attributes of the span that it was made from.
// It reports false for one that the document has listed already.
func (p *parser) completeObservation(o *object) bool {
	id := string(o.traceID) + string(o.bareID)
	if p.observed[id] {
		return false
	}
	if p.observed == nil {
		p.observed = map[string]bool{}
	}
	p.observed[id] = true

	var original object
	if o.metadata != nil {
		first := len(p.spans)
		_ = p.within(textIn(o.metadata), func() { original = *p.inner(o) }) // metadata may be any text
		p.spans = p.spans[:first]
	}
	o.Resource, o.Scope, o.ScopeVersion, o.Attributes = original.Resource, original.Scope, original.ScopeVersion, restored(original.Attributes)
	if o.observation.failed {
		o.Status = codes.Error
	}
	// Langfuse keeps no attributes for the spans of its own SDKs.
	lacksAttributes := !original.hasAttributes || original.Scope == "" || strings.HasPrefix(original.Scope, "langfuse")
	usageWasCut := hasKey(original.Attributes, usageKey) && !hasKey(o.Attributes, usageKey)
	if lacksAttributes || usageWasCut {
		o.Attributes = append(o.Attributes, o.observation.attributes()...)
	}
	if lacksAttributes {
		p.addLabels(o)
	}
	return true
}

var usualKeys = sync.OnceValue(func() *dialect.Table { return dialect.NewTable(dialect.Custom{}) })

// addLabels puts back what says whose call it is, under the keys that Langfuse's SDKs write. It leaves out any
// that would change the count, since a trace's metadata is on each of its observations.
func (p *parser) addLabels(o *object) {
	add := func(key string, value gjson.Result) {
		if known := p.keyOf([]byte(key)); known.kept && value.Type != gjson.JSON && value.String() != "" && !usualKeys().Reads(string(known.key)) {
			p.spend(attributeCost + len(value.Raw))
			o.Attributes = append(o.Attributes, known.key.String(strings.Clone(value.String())))
		}
	}
	add("user.id", gjson.Parse(o.observation.user))
	add("session.id", gjson.Parse(o.observation.session))
	if o.metadata == nil || !gjson.ValidBytes(textIn(o.metadata)) {
		return
	}
	for key, value := range gjson.ParseBytes(textIn(o.metadata)).ForEach {
		if group, _, _ := strings.Cut(key.Str, "."); key.Type == gjson.String && group != "scope" && columnReaders[group] == nil {
			add("langfuse.observation.metadata."+key.Raw[1:len(key.Raw)-1], value)
		}
	}
}

const usageKey attribute.Key = "langfuse.observation.usage_details"

// restored undoes what Langfuse does to the attributes that it keeps as metadata.
func restored(stored []attribute.KeyValue) (list []attribute.KeyValue) {
	for _, kv := range stored {
		switch text := kv.Value.AsString(); {
		case isCutShort(text): // its last count may have lost digits
		case strings.HasPrefix(text, "{") && gjson.Get(text, "intValue").Exists(): // which is how it keeps a zero
			list = append(list, kv.Key.Int64(gjson.Get(text, "intValue").Int()))
		default:
			list = append(list, kv)
		}
	}
	return list
}

// maxMetadata is the number of characters that the v2 API gives of each value.
const maxMetadata = 200

func isCutShort(text string) bool {
	return len(text) >= maxMetadata && (text[0] == '{' || text[0] == '[') && !gjson.Valid(text)
}

// attributes returns what Langfuse's SDKs write for an observation.
func (o *observation) attributes() []attribute.KeyValue {
	list := []attribute.KeyValue{attribute.String("langfuse.observation.type", strings.ToLower(o.kind))}
	if o.model != "" {
		list = append(list, attribute.String("langfuse.observation.model.name", o.model))
	}
	if usage := cmp.Or(o.providedUsage, o.usage); strings.Contains(usage, ":") {
		list = append(list, usageKey.String(usage))
	}
	return list
}
