package receiptspan

import (
	"strconv"

	"go.opentelemetry.io/otel/attribute"

	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/usageblock"
)

// Prefix begins every key. No backend adds up such keys.
const Prefix = "genaiusage.receipt."

// VersionKey marks a receipt, and holds the version of the format.
const (
	VersionKey attribute.Key = Prefix + "version"
	version                  = 1
)

const (
	transportKey    attribute.Key = Prefix + "transport"
	hostKey         attribute.Key = Prefix + "host"
	apiKey          attribute.Key = Prefix + "api"
	providerKey     attribute.Key = Prefix + "provider"
	kindKey         attribute.Key = Prefix + "kind"
	outcomeKey      attribute.Key = Prefix + "outcome"
	statusKey       attribute.Key = Prefix + "status"
	responseIDKey   attribute.Key = Prefix + "response_id"
	requestIDKey    attribute.Key = Prefix + "request_id"
	tierKey         attribute.Key = Prefix + "tier"
	speedKey        attribute.Key = Prefix + "speed"
	regionKey       attribute.Key = Prefix + "region"
	costKey         attribute.Key = Prefix + "cost_usd"
	upstreamCostKey attribute.Key = Prefix + "upstream_cost_usd"
	createdKey      attribute.Key = Prefix + "created"
)

var (
	tokenNames = [figure.Counters]string{
		figure.Input: "input_tokens", figure.Output: "output_tokens", figure.Reasoning: "reasoning_tokens",
		figure.CacheRead: "cache_read_tokens", figure.CacheWrite: "cache_write_tokens",
	}
	partNames = [usageblock.Parts]string{
		usageblock.CacheWrite1h: "cache_write_1h_tokens", usageblock.CacheWrite12h: "cache_write_12h_tokens",
		usageblock.AudioInput: "audio_input_tokens", usageblock.AudioOutput: "audio_output_tokens", usageblock.AudioCacheRead: "audio_cache_read_tokens",
		usageblock.ImageInput: "image_input_tokens", usageblock.ImageOutput: "image_output_tokens", usageblock.ImageCacheRead: "image_cache_read_tokens",
		usageblock.VideoInput: "video_input_tokens", usageblock.VideoOutput: "video_output_tokens",
		usageblock.WebSearches: "web_searches", usageblock.FileSearches: "file_searches", usageblock.OtherTools: "other_tool_uses",
	}
)

// MaxModels is the most models that one receipt tells apart.
const MaxModels = 8

// modelKeys are the keys of one model's usage.
type modelKeys struct {
	model  attribute.Key
	tokens [figure.Counters]attribute.Key
	parts  [usageblock.Parts]attribute.Key
}

// keysOfModels has plain keys for the model that answered, and keys under "also_1." and so on for the others.
var keysOfModels = func() (all [MaxModels]modelKeys) {
	for n := range all {
		prefix := Prefix
		if n > 0 {
			prefix += "also_" + strconv.Itoa(n) + "."
		}
		all[n].model = attribute.Key(prefix + "model")
		for i, name := range tokenNames {
			all[n].tokens[i] = attribute.Key(prefix + name)
		}
		for i, name := range partNames {
			all[n].parts[i] = attribute.Key(prefix + name)
		}
	}
	return all
}()
