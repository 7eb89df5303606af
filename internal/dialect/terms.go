package dialect

import (
	"cmp"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/otel/attribute"

	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/usageblock"
)

// Terms are what sets the price of a call, beside who served it and its figure. Most calls have none.
type Terms struct {
	usageblock.Service
	Parts [usageblock.Parts]figure.Count
	// Others is the part of the figure that other models were billed for. A span does not name them.
	Others []usageblock.Usage
	// Charged is what the provider's response said that it cost, in nanodollars.
	Charged figure.Count
}

func (t *Terms) isUsual() bool {
	return t.Service == usageblock.Service{} && t.Parts == [usageblock.Parts]figure.Count{} && t.Others == nil && !t.Charged.OK()
}

// Or returns t, with what it lacks from those of another record of the call. Either may be nil.
func (t *Terms) Or(other *Terms) *Terms {
	if t == nil || other == nil || t == other {
		return cmp.Or(t, other)
	}
	both := Terms{Service: t.Service.Or(other.Service), Others: t.Others, Charged: cmp.Or(t.Charged, other.Charged)}
	for i := range both.Parts {
		both.Parts[i] = cmp.Or(t.Parts[i], other.Parts[i])
	}
	if both.Others == nil {
		both.Others = other.Others
	}
	return &both
}

// part returns what a count with these senses is, if it has a rate of its own.
func (s sense) part() (part usageblock.Part, ok bool) {
	if s.has(saysCumulative | saysAdvisor) {
		return 0, false
	}
	for _, p := range partsBySense {
		if s&p.all == p.all && !s.has(p.none) {
			return p.Part, true
		}
	}
	return 0, false
}

var partsBySense = []struct {
	usageblock.Part
	all, none sense
}{
	{usageblock.CacheWrite1h, saysCache | saysHour, 0},
	{usageblock.CacheWrite12h, saysCache | saysHalfOfDay, 0},
	{usageblock.AudioCacheRead, saysAudio | saysCache, saysWrite | saysUncached},
	{usageblock.ImageCacheRead, saysImage | saysCache, saysWrite | saysUncached},
	{usageblock.AudioInput, saysAudio | saysInput, saysCache},
	{usageblock.AudioOutput, saysAudio | saysOutput, saysCache},
	{usageblock.ImageInput, saysImage | saysInput | saysToken, saysCache},
	{usageblock.ImageOutput, saysImage | saysOutput | saysToken, saysCache},
	{usageblock.VideoInput, saysVideo | saysInput | saysToken, saysCache},
	{usageblock.VideoOutput, saysVideo | saysOutput | saysToken, saysCache},
}

// addTerms takes what the key of a positive count says of its price. LangChain names the tier in such keys.
func (c *counts) addTerms(s sense, count figure.Count) {
	var t Terms
	if part, ok := s.part(); ok {
		t.Parts[part] = count
	}
	switch {
	case s.has(saysPriority):
		t.Tier = usageblock.Priority
	case s.has(saysFlex):
		t.Tier = usageblock.Flex
	}
	c.keepTerms(t)
}

func (c *counts) keepTerms(t Terms) {
	if !t.isUsual() {
		kept := t
		c.terms = c.terms.Or(&kept)
	}
}

// setAmount takes a cost or a count that is known by the last words of its key.
func (a *Attributes) setAmount(f field, kv *attribute.KeyValue) {
	if f != statedCost {
		a.numbers[f] = max(a.numbers[f], figure.Positive(countOf(&kv.Value).N()))
		return
	}
	isOfAPart := countWords.read(0, string(kv.Key)).has(saysKind&^saysTotal | saysPart | saysLimit | saysCumulative | saysAggregated)
	if !isOfAPart {
		// Frameworks write zero for a model that they have no rate for.
		a.numbers[f] = max(a.numbers[f], figure.Positive(figure.Nanodollars(dollarsOf(&kv.Value)).N()))
	}
}

func dollarsOf(v *attribute.Value) float64 {
	switch v.Type() {
	case attribute.FLOAT64:
		return v.AsFloat64()
	case attribute.INT64:
		return float64(v.AsInt64())
	}
	text := gjson.Parse(v.AsString())
	if text.IsObject() && isJSON(text.Raw) {
		return max(text.Get("total").Float(), text.Get("total_cost").Float())
	}
	return text.Float()
}

// readTerms sets what a span that has a figure says of its price.
func (a *Attributes) readTerms(f *Fact) {
	if a.has(rawReply) && f.Role == Call && !f.Has(Embedding) {
		a.readReply(f.Shown)
	}
	n := &a.numbers
	f.StatedCost = n[statedCost]
	served, flags := a.service()
	f.Flags |= flags
	t := Terms{Service: served}
	t.Parts[usageblock.WebSearches], t.Parts[usageblock.FileSearches] = n[webSearches], n[fileSearches]
	t.Parts[usageblock.CacheWrite12h] = n[halfDayWrite]
	if advisor := (figure.Pair{In: n[advisorInput], Out: n[advisorOutput]}); advisor.Size() > 0 {
		t.Others = []usageblock.Usage{{Tokens: advisor.Figure()}}
	}
	a.keepTerms(t)
	if a.terms != nil {
		f.ownDetails().Terms = a.terms
	}
}

// takeRawTerms reads what only the structure of a provider's own block tells.
func (a *Attributes) takeRawTerms(block string) {
	if !containsAny(block, "odality", "speed", "inference_geo", "search", "traffic", "_12h_", `"cost`) {
		return
	}
	b := usageblock.Read(block)
	a.takeTermsOf(&b)
}

func (a *Attributes) takeTermsOf(b *usageblock.Block) {
	a.keepText(tier, b.Tier, inReply)
	a.keepText(speed, b.Speed, inReply)
	a.keepText(region, b.Region, inReply)
	a.keepTerms(Terms{Parts: b.Parts()})
	a.numbers[statedCost] = cmp.Or(a.numbers[statedCost], figure.Positive(b.Cost.Plus(b.UpstreamCost).N()))
}
