package bill

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/genaiusage/genaiusage/internal/english"
	"github.com/genaiusage/genaiusage/internal/modelname"
	"github.com/genaiusage/genaiusage/internal/seller"
	"github.com/genaiusage/genaiusage/internal/sheet"
)

// This file takes the rows of a model service from a cloud's FOCUS export.

// meterColumns name what a row is for. FOCUS has no column for the model, so each cloud has it in another, and the most exact come first.
var meterColumns = []string{"xskumetername", "skumeter", "xusagetype", "xskudescription", "chargedescription", "skuid", "servicename"}

// focusDimensions tell apart the rows of one period, which a cloud spreads over the files of an export.
var focusDimensions = []string{"billingaccountid", "subaccountid", "regionid", "resourceid", "skuid", "chargecategory", "chargedescription", "xusagetype", "xskumetername", "tags"}

// modelServices are in order. One that has a meter also sells other things, such as speech.
var modelServices = []struct {
	provider       string
	service, meter *regexp.Regexp
}{
	{"", regexp.MustCompile(`agentcore`), nil},
	{"aws", regexp.MustCompile(`bedrock`), nil},
	{"azure", regexp.MustCompile(`azure ?openai|foundry models`), nil},
	{"azure", regexp.MustCompile(`cognitive services|azure ai (services|foundry)|microsoft foundry`), regexp.MustCompile(`openai|token`)},
	{"google", regexp.MustCompile(`vertex ai|gemini api|generative language`), nil},
	{openAI, regexp.MustCompile(`^openai`), nil},
	{anthropic, regexp.MustCompile(`^anthropic`), nil},
}

func (t *costTable) isFOCUS() bool { return has(t.Sheet, "billedcost", "billed_cost") }

// sellerOfService returns the provider of a row of a model service, and nothing for any other row.
func sellerOfService(text func(column string) string, meters string) string {
	service := strings.ToLower(text("servicename") + " " + text("xskumetersubcategory"))
	for _, s := range modelServices {
		if s.service.MatchString(service) && (s.meter == nil || s.meter.MatchString(strings.ToLower(meters))) {
			return s.provider
		}
	}
	// A marketplace names the service after the model.
	if strings.HasPrefix(service, "claude") || modelname.IsKnown(service) && strings.Contains(strings.ToLower(meters), "token") {
		return seller.ID(strings.Replace(cmp.Or(text("hostprovidername"), text("providername")), "Microsoft", "azure", 1))
	}
	return ""
}

func (t *costTable) addFOCUS(p *page, row *sheet.Row, c Cost, quantity float64) {
	text := func(name string) string {
		column, ok := t.byJoinedName[name]
		if !ok || row.Text(column) == "NULL" {
			return ""
		}
		return evenlySpaced(row.Text(column))
	}
	var meters []string
	for _, name := range meterColumns {
		meters = append(meters, text(name))
	}
	key := [2]string{text("chargecategory"), strings.Join(meters, "\n")}
	c.Provider = sellerOfService(text, key[1])
	if c.Provider == "" {
		p.otherServices[text("servicename")] += c.USD
		return
	}
	if _, ok := t.items[key]; !ok {
		t.items[key] = itemOfMeters(key[0], meters)
	}
	c.Description = cmp.Or(text("chargedescription"), cmp.Or(meters...))
	c.describe(t.items[key], quantity*tokensIn(text("consumedunit")))
	names := scope{}
	for _, name := range focusDimensions {
		names.set(name, text(name))
	}
	p.addCost(c, row.Line, names)
}

// itemOfMeters takes the model, and the kind of token, from the first text that has it.
func itemOfMeters(category string, meters []string) (it item) {
	var model string
	for _, meter := range meters {
		model = cmp.Or(model, modelOfMeter(meter))
	}
	for _, meter := range meters {
		if next := itemOf(model, meter); it.kind == CostOfUsage || it.kind == CostOfTokens && next.tokens != nil {
			it = next
		}
	}
	it.isDiscount = itemOf("", strings.Join(meters, " ")).isDiscount
	switch strings.ToLower(category) {
	case "tax", "credit", "adjustment":
		it.kind, it.tokens = CostOfAdjustment, nil
	case "purchase":
		it.kind, it.tokens = CostOfFee, nil
	}
	return it
}

// otherServicesOf says what was left out of FOCUS exports, if anything was.
func otherServicesOf(pages []*page) string {
	services, total := map[string]float64{}, 0.0
	for i, p := range pages {
		if isGivenTwice := slices.ContainsFunc(pages[:i], func(q *page) bool { return maps.Equal(p.otherServices, q.otherServices) }); isGivenTwice {
			continue
		}
		for _, name := range slices.Sorted(maps.Keys(p.otherServices)) {
			services[name] += p.otherServices[name]
			total += p.otherServices[name]
		}
	}
	if len(services) == 0 {
		return ""
	}
	const most = 5
	names := slices.SortedFunc(maps.Keys(services), func(a, b string) int { return cmp.Or(cmp.Compare(services[b], services[a]), cmp.Compare(a, b)) })
	var list []string
	for _, name := range names[:min(len(names), most)] {
		list = append(list, fmt.Sprintf("%.60q (%s)", name, english.Cents(services[name])))
	}
	if len(names) > most {
		list = append(list, english.Plural(len(names)-most, "other"))
	}
	return english.Cents(total) + " for other services: " + english.List(list...)
}
