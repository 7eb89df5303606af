package receiptspan

import (
	"math"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/usageblock"
)

// Read returns the receipt that the attributes hold. Its outcome is empty if they lack that,
// have a count that is none, or are of a later version, since its figure is then not known to be whole.
func Read(list []attribute.KeyValue) Receipt {
	var r Receipt
	isSound := true
	for i := range list {
		key, value := list[i].Key, &list[i].Value
		if at, ok := places[key]; ok {
			isSound = at.set(&r, value) && isSound
		} else {
			r.setField(key, value)
		}
		if key == VersionKey && wholeNumber(value) != figure.Of(version) {
			isSound = false
		}
	}
	if !isSound {
		r.Outcome = ""
	}
	return r
}

func (r *Receipt) setField(key attribute.Key, value *attribute.Value) {
	switch text := textOf(value); key {
	case transportKey:
		r.Transport = text
	case hostKey:
		r.Host = text
	case apiKey:
		r.API = text
	case providerKey:
		r.Provider = text
	case kindKey:
		r.Kind = Kind(text)
	case outcomeKey:
		r.Outcome = Outcome(text)
	case statusKey:
		r.Status = int(wholeNumber(value).N())
	case responseIDKey:
		r.ResponseID = text
	case requestIDKey:
		r.RequestID = text
	case tierKey:
		r.Tier = text
	case speedKey:
		r.Speed = text
	case regionKey:
		r.Region = text
	case costKey:
		r.Cost = nanodollars(value)
	case upstreamCostKey:
		r.UpstreamCost = nanodollars(value)
	case createdKey:
		if seconds := wholeNumber(value); seconds.OK() {
			r.Created = time.Unix(seconds.N(), 0)
		}
	}
}

// place is where the value of a key of [keysOfModels] belongs.
type place struct {
	model int
	// count is nil for the model's name.
	count func(*usageblock.Usage) *figure.Count
}

var places = func() map[attribute.Key]place {
	all := map[attribute.Key]place{}
	for n, keys := range keysOfModels {
		all[keys.model] = place{model: n}
		for i, key := range keys.tokens {
			all[key] = place{n, func(u *usageblock.Usage) *figure.Count { return &u.Tokens[i] }}
		}
		for i, key := range keys.parts {
			all[key] = place{n, func(u *usageblock.Usage) *figure.Count { return &u.Parts[i] }}
		}
	}
	return all
}()

// set stores the value, and reports whether it was of the right type.
func (p place) set(r *Receipt, value *attribute.Value) bool {
	for len(r.Billed) <= p.model {
		r.Billed = append(r.Billed, usageblock.Usage{})
	}
	billed := &r.Billed[p.model]
	if p.count == nil {
		billed.Model = textOf(value)
		return true
	}
	count := wholeNumber(value)
	*p.count(billed) = count
	return count.OK()
}

// textOf drops the quotes that MLflow exports every text in.
func textOf(value *attribute.Value) string { return strings.Trim(value.AsString(), `"`) }

// number also reads text, which is all that some backends store. It is NaN for any other value.
func number(value *attribute.Value) float64 {
	switch value.Type() {
	case attribute.INT64:
		return float64(value.AsInt64())
	case attribute.FLOAT64:
		return value.AsFloat64()
	}
	n, err := strconv.ParseFloat(textOf(value), 64)
	if err != nil {
		return math.NaN()
	}
	return n
}

// maxExact is where a float64 stops holding every whole number.
const maxExact = 1 << 53

func wholeNumber(value *attribute.Value) figure.Count { return exactly(number(value)) }

func nanodollars(value *attribute.Value) figure.Count {
	return exactly(math.Round(number(value) * nanodollarsPerDollar))
}

func exactly(n float64) figure.Count {
	if n != math.Trunc(n) || math.Abs(n) > maxExact {
		return 0
	}
	return figure.Of(int64(n))
}
