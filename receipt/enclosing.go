package receipt

import (
	"context"
	"reflect"
	"sync"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/internal/dialect"
)

// readableSpan is a span of the SDK, or a wrapper of one.
type readableSpan interface {
	Name() string
	Parent() trace.SpanContext
	Attributes() []attribute.KeyValue
}

// maxBetween is how many spans of HTTP, retries and the like may stand between a call and its request.
const maxBetween = 4

// isWithinCall reports whether the nearest GenAI span of ctx is an open record of a model call.
func isWithinCall(ctx context.Context) bool {
	for range maxBetween + 1 {
		span := trace.SpanFromContext(ctx)
		readable, ok := span.(readableSpan)
		if !ok || !span.IsRecording() {
			return false
		}
		if role := roleOf(readable); role != dialect.None {
			return role == dialect.Call
		}
		ctx = contextOf(ctx, readable.Parent())
	}
	return false
}

var (
	dialects = sync.OnceValue(func() *dialect.Table { return dialect.NewTable(dialect.Custom{}) })
	// attributesMu is needed since older SDKs rewrite the slice that they have handed out each time they are asked for it.
	attributesMu sync.Mutex
)

func roleOf(span readableSpan) dialect.Role {
	attributesMu.Lock()
	defer attributesMu.Unlock()
	var (
		content = dialect.Span{Name: span.Name(), Attributes: span.Attributes()}
		scanned dialect.Attributes
		fact    dialect.Fact
	)
	if dialects().Scan(content.Attributes, nil, &scanned) {
		dialects().Read(&scanned, &content, &fact)
	}
	return fact.Role
}

// contextOf returns the context with the given open span that ctx was derived from, or else an empty one.
func contextOf(ctx context.Context, span trace.SpanContext) context.Context {
	for ; ctx != nil && span.IsValid() && !span.IsRemote(); ctx = derivedFrom(ctx) {
		// Where the sampler has dropped a span, genaiusage.Wrap records a stand-in with the same id.
		if own := trace.SpanFromContext(ctx); own.SpanContext().SpanID() == span.SpanID() && own.IsRecording() {
			return ctx
		}
	}
	return context.Background()
}

// derivedFrom returns the context that one of the standard library embeds, and nil for any other.
// Neither a span nor a context has a method that leads to its parent.
func derivedFrom(ctx context.Context) context.Context {
	value := reflect.Indirect(reflect.ValueOf(ctx))
	if value.Kind() != reflect.Struct || value.Type().PkgPath() != "context" {
		return nil
	}
	field := value.FieldByName("Context")
	if !field.IsValid() || !field.CanInterface() {
		return nil
	}
	parent, _ := reflect.TypeAssert[context.Context](field)
	return parent
}
