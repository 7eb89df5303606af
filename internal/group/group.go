// Package group reads the attributes that calls are grouped by, such as a tenant.
package group

import (
	"cmp"
	"slices"

	"go.opentelemetry.io/otel/attribute"

	"github.com/genaiusage/genaiusage/internal/dialect"
)

// Keys names the attributes.
type Keys []string

// Values holds one for each key, which is empty if it is absent. Nil has none.
type Values []string

// maxValue keeps a prompt that is grouped by from being retained.
const maxValue = 256

// Read returns copies of the values in list.
func (keys Keys) Read(list []attribute.KeyValue) (values Values) {
	for i, key := range keys {
		value := dialect.ValueOf(list, attribute.Key(key))
		if value == "" {
			continue
		}
		if values == nil {
			values = make(Values, len(keys))
		}
		values[i] = dialect.Bounded(value, maxValue)
	}
	return values
}

// Has reports whether list has just these values.
func (keys Keys) Has(list []attribute.KeyValue, values Values) bool {
	for i, key := range keys {
		if dialect.ValueOf(list, attribute.Key(key)) != values.At(i) {
			return false
		}
	}
	return true
}

// At returns the value of key i.
func (v Values) At(i int) string {
	if v == nil {
		return ""
	}
	return v[i]
}

// Fill takes from other the values that v lacks.
func (v Values) Fill(other Values) {
	for i, value := range other {
		v[i] = cmp.Or(v[i], value)
	}
}

// Or is like Fill, but leaves v as it is. The result may be v or other.
func (v Values) Or(other Values) Values {
	switch {
	case v == nil:
		return other
	case other == nil || v.IsWhole():
		return v
	}
	both := slices.Clone(v)
	both.Fill(other)
	return both
}

// Overrules reports whether v has another value than other for some key that both have.
func (v Values) Overrules(other Values) bool {
	for i, value := range v {
		if value != "" && other.At(i) != "" && value != other.At(i) {
			return true
		}
	}
	return false
}

// IsWhole reports whether every key has a value.
func (v Values) IsWhole() bool { return v != nil && !slices.Contains(v, "") }
