package receiptspan

import (
	"slices"
	"strings"
	"unicode/utf8"

	"go.opentelemetry.io/otel/attribute"

	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/usageblock"
)

// AppendRequest appends the attributes that a receipt's span starts with.
func AppendRequest(list []attribute.KeyValue, r *Request) []attribute.KeyValue {
	list = append(list, VersionKey.Int(version), transportKey.String(r.Transport), kindKey.String(string(r.Kind)))
	list = AppendText(list, hostKey, r.Host)
	list = AppendText(list, apiKey, r.API)
	return AppendText(list, providerKey, r.Provider)
}

// AppendResponse appends the attributes that a receipt's span ends with. The outcome is the last,
// so a receipt that an attribute limit has cut short has none, and is an unknown call.
func AppendResponse(list []attribute.KeyValue, r *Receipt) []attribute.KeyValue {
	for n, billed := range fitted(r.Billed) {
		keys := &keysOfModels[n]
		list = AppendText(list, keys.model, billed.Model)
		list = AppendCounts(list, keys.tokens[:], billed.Tokens[:])
		list = AppendCounts(list, keys.parts[:], billed.Parts[:])
	}
	list = AppendText(list, responseIDKey, r.ResponseID)
	list = AppendText(list, requestIDKey, r.RequestID)
	list = AppendText(list, tierKey, r.Tier)
	list = AppendText(list, speedKey, r.Speed)
	list = AppendText(list, regionKey, r.Region)
	list = appendDollars(list, costKey, r.Cost)
	list = appendDollars(list, upstreamCostKey, r.UpstreamCost)
	if !r.Created.IsZero() {
		list = append(list, createdKey.Int64(r.Created.Unix()))
	}
	if r.Status != 0 {
		list = append(list, statusKey.Int(r.Status))
	}
	return append(list, outcomeKey.String(string(r.Outcome)))
}

// fitted sums the models that have no keys of their own into one with no name, so that no token is lost.
func fitted(billed []usageblock.Usage) []usageblock.Usage {
	if len(billed) <= MaxModels {
		return billed
	}
	var others usageblock.Usage
	for i := MaxModels - 1; i < len(billed); i++ {
		others.Add(&billed[i])
	}
	return append(slices.Clone(billed[:MaxModels-1]), others)
}

// maxText bounds what a server can make a span hold. The longest ARN of a model fits.
const maxText = 256

// AppendText appends a bounded copy of text in valid UTF-8, unless it is empty.
func AppendText(list []attribute.KeyValue, key attribute.Key, text string) []attribute.KeyValue {
	if text == "" {
		return list
	}
	// A copy lets go of the reply that text may be a part of.
	text = strings.Clone(text[:min(len(text), maxText)])
	if !utf8.ValidString(text) {
		text = strings.ToValidUTF8(text, "")
	}
	return append(list, key.String(text))
}

// AppendCounts appends each count that is present, under the key of its index.
func AppendCounts(list []attribute.KeyValue, keys []attribute.Key, counts []figure.Count) []attribute.KeyValue {
	for i, count := range counts {
		if count.OK() {
			list = append(list, keys[i].Int64(count.N()))
		}
	}
	return list
}

const nanodollarsPerDollar = 1e9

func appendDollars(list []attribute.KeyValue, key attribute.Key, nanodollars figure.Count) []attribute.KeyValue {
	if !nanodollars.OK() {
		return list
	}
	return append(list, key.Float64(float64(nanodollars.N())/nanodollarsPerDollar))
}
