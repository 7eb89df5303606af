package usageblock

import "github.com/genaiusage/genaiusage/internal/figure"

// readCohere takes the billed units. The tokens beside them also count a template that is free.
func readCohere(o object) Block {
	units := objectOf(o.get("billed_units"), nil)
	return Of(OpenAI, figure.Figure{figure.Input: units.count("input_tokens"), figure.Output: units.count("output_tokens")})
}
