// An agent that restates its chat. It exports over HTTP, and prints its spans as the argument says.
const { context, trace } = require("@opentelemetry/api");
const { OTLPTraceExporter } = require("@opentelemetry/exporter-trace-otlp-http");
const { toZipkinSpan } = require("@opentelemetry/exporter-zipkin/build/src/transform");
const { BasicTracerProvider, BatchSpanProcessor, InMemorySpanExporter, SimpleSpanProcessor } = require("@opentelemetry/sdk-trace-base");

const memory = new InMemorySpanExporter();
const provider = new BasicTracerProvider({
  spanProcessors: [new BatchSpanProcessor(new OTLPTraceExporter()), new SimpleSpanProcessor(memory)],
});
const tracer = provider.getTracer("agent");
const as = (operation) => ({
  attributes: { "gen_ai.operation.name": operation, "gen_ai.usage.input_tokens": 100, "gen_ai.usage.output_tokens": 10 },
});

const agent = tracer.startSpan("agent", as("invoke_agent"));
tracer.startSpan("chat", as("chat"), trace.setSpan(context.active(), agent)).end();
agent.end();

provider.forceFlush().then(() => {
  const spans = memory.getFinishedSpans();
  const forms = {
    readable: () => JSON.stringify(spans, (key, value) => (key === "_spanProcessor" ? undefined : value), 2),
    zipkin: () => JSON.stringify(spans.map((span) => toZipkinSpan(span, "app", "otel.status_code", "error"))),
  };
  console.log(forms[process.argv[2]]());
});
