// Package sampled reads the calls of traces that a sampler kept.
package sampled

import "github.com/genaiusage/genaiusage"

// Doubt tells the doubt of calls[i] from that of its trace's being sampled, which a report puts on the
// trace's last call. If that is all it has, it is no call, and at most a copy.
func Doubt(calls []genaiusage.Call, i int) (isUnknown, isCall bool) {
	c := &calls[i]
	if c.SampleRate == 0 || i+1 < len(calls) && calls[i+1].TraceID == c.TraceID {
		return c.Unknown, true
	}
	var none genaiusage.Usage
	return false, c.Usage != none || c.Unresolved != none
}
