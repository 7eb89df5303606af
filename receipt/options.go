package receipt

import "go.opentelemetry.io/otel/trace"

// Option configures a [Transport]. A nil Option does nothing.
type Option interface{ apply(*config) }

type config struct {
	provider    trace.TracerProvider
	genAISpans  bool
	streamUsage bool
}

type option func(*config)

func (o option) apply(c *config) { o(c) }

// WithTracerProvider records receipts through provider. By default, or with nil, they go to the
// provider of the request's span if that span is recording, and otherwise to the global one.
// If that records nothing, they go to the provider that made the request's budget. With none of these, otel.Handle is told once.
func WithTracerProvider(provider trace.TracerProvider) Option {
	return option(func(c *config) { c.provider = provider })
}

// WithGenAISpans makes each receipt a client span of the GenAI conventions as well, for a program
// that has no GenAI instrumentation. To name the model that was asked for, the transport reads the
// body of a request before it sends it, unchanged.
//
// Where the nearest GenAI span in the request's context is already the record of a model call,
// the receipt stays a plain one, so that no backend counts the call twice.
func WithGenAISpans() Option {
	return option(func(c *config) { c.genAISpans = true })
}

// WithStreamUsage asks for the usage of an OpenAI-style stream of completions, which otherwise has
// none and is an unknown call. It sets stream_options.include_usage in the request, and hides the
// added chunk from the caller. A request that has asked already, or whose body is signed, is left
// alone. A server that does not know the option may refuse the request.
func WithStreamUsage() Option {
	return option(func(c *config) { c.streamUsage = true })
}
