package dialect

import "go.opentelemetry.io/otel/attribute"

// IsKnownKey reports whether the entry of a known producer lists exactly this key.
func IsKnownKey(key attribute.Key) bool { return builtin().lookup(key) != nil }
