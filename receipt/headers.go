package receipt

import (
	"net/http"
	"strings"

	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/reply"
	"github.com/genaiusage/genaiusage/internal/usageblock"
)

// requestID returns the id that the provider's support would ask for.
func requestID(h http.Header) string {
	for _, name := range [...]string{"Request-Id", "X-Amzn-Requestid", "X-Request-Id", "Apim-Request-Id", "Mistral-Correlation-Id", "X-Ds-Trace-Id"} {
		if values := h[name]; len(values) > 0 {
			return values[0]
		}
	}
	return ""
}

func (x *exchange) hints(h http.Header) reply.Hints {
	hints := reply.Hints{
		ContentType: strings.ToLower(h.Get("Content-Type")),
		Model:       x.asked, Embeds: x.api.operation == embeddings, Streams: x.api.is(streams), Metered: x.api.is(metered),
	}
	// The headers of a stream cannot know its output.
	if hints.Metered && !hints.Streams {
		hints.Metrics = bedrockMetrics(h)
	}
	return hints
}

func bedrockMetrics(h http.Header) usageblock.Block {
	return usageblock.Of(usageblock.Bedrock, figure.Figure{
		figure.Input:      figure.Parse(h.Get("X-Amzn-Bedrock-Input-Token-Count")),
		figure.Output:     figure.Parse(h.Get("X-Amzn-Bedrock-Output-Token-Count")),
		figure.CacheRead:  figure.Parse(h.Get("X-Amzn-Bedrock-Cache-Read-Input-Token-Count")),
		figure.CacheWrite: figure.Parse(h.Get("X-Amzn-Bedrock-Cache-Write-Input-Token-Count")),
	})
}

// bedrockService returns the tier and the speed that InvokeModel was served at.
func bedrockService(h http.Header) (tier, speed string) {
	return h.Get("X-Amzn-Bedrock-Service-Tier"), h.Get("X-Amzn-Bedrock-Performanceconfig-Latency")
}

// mayHoldJSON keeps the transport out of downloads and gRPC. A server that names no type is given plain text.
func mayHoldJSON(contentType string) bool {
	return contentType == "" || strings.Contains(contentType, "json") ||
		strings.HasPrefix(contentType, "text/event-stream") || strings.HasPrefix(contentType, "text/plain")
}
