package bill

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/modelname"
	"github.com/genaiusage/genaiusage/internal/usageblock"
)

// This file reads what a row of dollars is for from its words, since each export has its own and adds new ones.

// item is what the words of a row say.
type item struct {
	model, tier string
	kind        CostKind
	isDiscount  bool
	// tokens puts the row's quantity in a charge. It is nil if their kind is not known.
	tokens func(n int64) genaiusage.Charge
	// modality is "audio" or "image" for such tokens.
	modality string
}

var (
	joinedWords = regexp.MustCompile(`([a-z\d])([A-Z][a-z])|([A-Za-z]{4})(\d)`)
	separators  = regexp.MustCompile(`[^a-z\d.]+|\.(?:\s|$)`)
)

// wordsOf returns "cache read input token count" for "CacheReadInputTokenCount".
func wordsOf(text string) string {
	return strings.TrimSpace(separators.ReplaceAllString(strings.ToLower(joinedWords.ReplaceAllString(text, "$1$3 $2$4")), " "))
}

// These name what is charged beside tokens.
const (
	adjustmentWords = `tax|taxes|vat|credits?|refunds?|adjustments?|prepayment|top up`
	serviceWords    = `storage|training|hosting|provisioned|reservation|guardrails?`
	toolWords       = `code (interpreter|execution)|sessions?|containers?|tools?|fees?|support|subscription|seats?|web fetch`
	extraWords      = adjustmentWords + `|` + serviceWords + `|` + toolWords + `|((web|file) ?)?search(es)?|grounding`
	// fillerWords may follow such a name, and add nothing to it.
	fillerWords = `calls?|requests?|usage|plan|throughput|charges?|costs?`
)

var (
	// aboutExtra matches "sales tax", "support plan" and "credit for an outage", but not "support bot": a phrase is about its last noun.
	aboutExtra = regexp.MustCompile(`\b(` + extraWords + `)( (` + fillerWords + `))*( (for |on |of |with |\d).*)?$`)
	// onlyExtra matches "web search calls", but not "customer support".
	onlyExtra = regexp.MustCompile(`^(` + extraWords + `)( (` + extraWords + `|` + fillerWords + `))*$`)
)

// isExtra reports whether a text names a fee, a credit or a tax. A remark may follow, as in "Tax (Ontario)".
func isExtra(text string) bool {
	phrases := strings.FieldsFunc(strings.ReplaceAll(text, " - ", ","), func(r rune) bool { return strings.ContainsRune("|,:(", r) })
	return slices.ContainsFunc(phrases, func(phrase string) bool { return aboutExtra.MatchString(wordsOf(phrase)) })
}

// itemKinds are in order. The first that matches decides.
var itemKinds = []struct {
	words  *regexp.Regexp
	kind   CostKind
	tokens func(n int64) genaiusage.Charge
}{
	{regexp.MustCompile(`\b(` + adjustmentWords + `)\b`), CostOfAdjustment, nil},
	{regexp.MustCompile(`\b(` + serviceWords + `)\b`), CostOfFee, nil},
	{regexp.MustCompile(`cache (writ|creat).*\b1h\b`), CostOfInput, func(n int64) genaiusage.Charge {
		return genaiusage.Charge{Input: n, CacheWrite: n, LongCacheWrite: n}
	}},
	{regexp.MustCompile(`cache (writ|creat).*\b12h\b`), CostOfInput, func(n int64) genaiusage.Charge {
		return genaiusage.Charge{Input: n, CacheWrite: n, HalfDayCacheWrite: n}
	}},
	{regexp.MustCompile(`cache (writ|creat)`), CostOfInput, func(n int64) genaiusage.Charge { return genaiusage.Charge{Input: n, CacheWrite: n} }},
	{regexp.MustCompile(`\b(cached|caching|cache read|cache hits?|cd|cchd)\b`), CostOfInput, func(n int64) genaiusage.Charge {
		return genaiusage.Charge{Input: n, CacheRead: n}
	}},
	{regexp.MustCompile(`\b(output|outpt?|opt|response tokens)\b`), CostOfOutput, func(n int64) genaiusage.Charge { return genaiusage.Charge{Output: n} }},
	{regexp.MustCompile(`\b(input|inpt?|embeddings?)\b`), CostOfInput, func(n int64) genaiusage.Charge { return genaiusage.Charge{Input: n} }},
	{regexp.MustCompile(`\b(web|file) ?search|\bgrounding\b|^search(es)?( fees?)?$`), CostOfSearches, nil},
	{regexp.MustCompile(`\b(` + toolWords + `)\b`), CostOfFee, nil},
	{regexp.MustCompile(`\btokens?\b`), CostOfTokens, nil},
}

var (
	tierWord     = regexp.MustCompile(`\b(batch|flex|priority|pp|scale)\b|^(ultra)?fast\b`)
	modalityWord = regexp.MustCompile(`\b(audio|image)\b`)
)

// itemOf takes a row's model, if it is known, and whatever else the row says.
func itemOf(model, text string) item {
	words := wordsOf(strings.ReplaceAll(text, model, ""))
	it := item{model: model, tier: tierWord.FindString(words), modality: modalityWord.FindString(words), isDiscount: strings.Contains(words, "discount")}
	if it.tier == "pp" {
		it.tier = usageblock.Priority
	}
	if hasNoOutput(model) {
		words += " input"
	}
	for _, k := range itemKinds {
		if k.words.MatchString(words) {
			it.kind, it.tokens = k.kind, k.tokens
			break
		}
	}
	return it
}

// noModel matches what people write in place of one.
var noModel = regexp.MustCompile(`(?i)^(all|any|others?|misc\w*|various|unknown|none|null|n/?a|discounts?)$`)

// modelIn returns the model of a line item, such as "priority | gpt-4o-2024-08-06, input" or "Claude Sonnet 5". It is empty if there is none.
func modelIn(text string) string {
	names := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" |,()", r) })
	isID := func(name string) bool {
		return strings.ContainsAny(name, "-0123456789") && modelname.IsKnown(strings.TrimPrefix(name, "ft-"))
	}
	name, _, _ := strings.Cut(text[strings.LastIndexByte(text, '|')+1:], ",")
	name = strings.TrimSpace(name)
	switch i := slices.IndexFunc(names, isID); {
	case !strings.Contains(name, " ") && mayBeModel(name):
		return strings.TrimLeft(name, "-")
	case i >= 0 && (len(names) == 1 || strings.ContainsAny(text, "|,")):
		return names[i]
	}
	return modelInPhrase(text)
}

// mayBeModel holds for "tax-assistant", but not for "tax" or "input_tokens".
func mayBeModel(name string) bool {
	kind := itemOf("", name).kind
	if !kind.isForCalls() {
		return !onlyExtra.MatchString(wordsOf(name))
	}
	return kind == CostOfUsage && !noModel.MatchString(name)
}

// modelInPhrase finds none in the name of a product, such as "ChatGPT Team subscription".
func modelInPhrase(text string) string {
	if isExtra(text) {
		return ""
	}
	return modelOfMeter(text)
}

// describe fills in a row that has its amount. Its quantity is in tokens, or zero.
func (c *Cost) describe(it item, quantity float64) {
	c.Model, c.Kind = it.model, it.kind
	switch {
	case c.USD < 0 && it.isDiscount:
		c.Kind = CostOfDiscount
	case c.USD < 0:
		c.Kind = CostOfAdjustment
	case it.tokens != nil && quantity > 0 && quantity < 1<<53:
		c.Charge = withModality(it.tokens(int64(math.Round(quantity))), it.modality)
	}
	c.Charge.Tier = it.tier
	if !c.Kind.isForCalls() && c.Kind != CostOfDiscount {
		c.Model = ""
	}
}

func withModality(c genaiusage.Charge, modality string) genaiusage.Charge {
	switch modality {
	case "audio":
		c.AudioInput, c.AudioCacheRead, c.AudioOutput = c.Input, c.CacheRead, c.Output
	case "image":
		c.ImageInput, c.ImageCacheRead, c.ImageOutput = c.Input, c.CacheRead, c.Output
	}
	return c
}

// itemColumns say what a row of OpenAI, of Anthropic or of a plain CSV is for.
var itemColumns = []string{"line_item", "description", "token_type", "cost_type", "service_tier", "usage_type", "tier", "item"}

// evenlySpaced turns any white space, such as that which does not break, into single blanks.
func evenlySpaced(text string) string { return strings.Join(strings.Fields(text), " ") }

// itemReader remembers what it has read, since the rows of an export repeat a few items.
type itemReader map[[2]string]item

// wording says who wrote the text of a row.
type wording int

const (
	providersWords wording = iota
	// ownWords may name a team or a job, such as "Support bot".
	ownWords
)

// inOwnWords keeps a fee, a credit or a tax only where a row is plainly one, since those never fail an invoice.
func (it item) inOwnWords(text, costType string) item {
	switch stated := itemOf("", costType).kind; {
	case !stated.isForCalls():
		it.kind, it.tokens = stated, nil
	case it.kind.isForCalls():
	case it.model != "" || !isExtra(text):
		it.kind = CostOfUsage
	}
	return it
}

// describe is [Cost.describe] for a row whose text is in some columns.
func (known itemReader) describe(c *Cost, column func(name string) string, by wording, quantity float64) {
	text := func(name string) string { return evenlySpaced(strings.TrimPrefix(column(name), "--")) }
	var model string
	for _, name := range modelNames {
		model = cmp.Or(model, text(name))
	}
	words := model
	for _, name := range itemColumns {
		words += "|" + text(name)
	}
	named := cmp.Or(model, text("line_item"), text("item"))
	it, ok := known[[2]string{named, words}]
	if !ok {
		it = itemOf(cmp.Or(modelIn(named), modelInPhrase(text("description"))), words)
		if by == ownWords {
			it = it.inOwnWords(words, text("cost_type"))
		}
		known[[2]string{named, words}] = it
	}
	c.Description = cmp.Or(text("line_item"), text("description"), text("item"), text("cost_type"), model)
	c.describe(it, quantity*tokensIn(text("quantity_unit")))
}

var tokenUnits = map[string]float64{
	"tokens": 1, "token": 1, "count": 1,
	"1000 tokens": 1e3, "1 000 tokens": 1e3, "1k tokens": 1e3, "1k": 1e3, "thousand tokens": 1e3,
	"1000000 tokens": 1e6, "1 000 000 tokens": 1e6, "1m tokens": 1e6, "1m": 1e6, "million tokens": 1e6,
}

var spaced = strings.NewReplacer("_", " ", ",", " ")

// tokensIn returns how many tokens a unit is, or zero if it does not say.
func tokensIn(unit string) float64 {
	return tokenUnits[spaced.Replace(strings.ToLower(unit))]
}
