package receiptspan

import (
	"go.opentelemetry.io/otel/attribute"

	"github.com/genaiusage/genaiusage/internal/figure"
)

// AppendRequest appends the attributes that a receipt's span starts with.
func AppendRequest(list []attribute.KeyValue, r *Request) []attribute.KeyValue {
	list = append(list, VersionKey.Int(version), transportKey.String(r.Transport), kindKey.String(string(r.Kind)))
	list = appendText(list, hostKey, r.Host)
	list = appendText(list, apiKey, r.API)
	return appendText(list, providerKey, r.Provider)
}

// AppendResponse appends the attributes that a receipt's span ends with. The outcome is the last,
// so a receipt that an attribute limit has cut short has none, and is an unknown call.
func AppendResponse(list []attribute.KeyValue, r *Receipt) []attribute.KeyValue {
	for n := range min(len(r.Billed), MaxModels) {
		billed, keys := &r.Billed[n], &keysOfModels[n]
		list = appendText(list, keys.model, billed.Model)
		list = appendCounts(list, keys.tokens[:], billed.Tokens[:])
		list = appendCounts(list, keys.parts[:], billed.Parts[:])
	}
	list = appendText(list, responseIDKey, r.ResponseID)
	list = appendText(list, requestIDKey, r.RequestID)
	list = appendText(list, tierKey, r.Tier)
	list = appendText(list, speedKey, r.Speed)
	list = appendText(list, regionKey, r.Region)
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

func appendText(list []attribute.KeyValue, key attribute.Key, text string) []attribute.KeyValue {
	if text == "" {
		return list
	}
	return append(list, key.String(text))
}

func appendCounts(list []attribute.KeyValue, keys []attribute.Key, counts []figure.Count) []attribute.KeyValue {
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
