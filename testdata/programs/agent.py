"""An agent that restates its chat. It exports over gRPC, and prints its spans among log lines."""

from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, ConsoleSpanExporter, SimpleSpanProcessor

provider = TracerProvider()
provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
provider.add_span_processor(SimpleSpanProcessor(ConsoleSpanExporter()))
tracer = provider.get_tracer("agent")
usage = {"gen_ai.usage.input_tokens": 100, "gen_ai.usage.output_tokens": 10, "score": float("nan")}

with tracer.start_as_current_span("agent", attributes={"gen_ai.operation.name": "invoke_agent", **usage}):
    with tracer.start_as_current_span("chat", attributes={"gen_ai.operation.name": "chat", **usage}):
        print("[INFO] calling the model")
    print("done")
