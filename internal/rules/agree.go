package rules

import "github.com/genaiusage/genaiusage/internal/figure"

// This file compares the figures of two records.

func agree(a, b *figure.Figure) bool { return sameInput(a, b) && sameOutput(a, b) }

// sameInput reports whether two inputs are equal, or differ by exactly the cache.
func sameInput(a, b *figure.Figure) bool {
	d := a[figure.Input].Distance(b[figure.Input])
	return a[figure.Input].OK() && b[figure.Input].OK() &&
		(d == 0 || d == a.Cache() || d == b.Cache() || d == a[figure.CacheRead].N() || d == b[figure.CacheRead].N())
}

// sameOutput reports whether two outputs are equal, or differ by exactly the reasoning.
func sameOutput(a, b *figure.Figure) bool {
	d := a[figure.Output].Distance(b[figure.Output])
	return d == 0 || d == a[figure.Reasoning].N() || d == b[figure.Reasoning].N()
}

func inputsConflict(a, b *figure.Figure) bool {
	return a[figure.Input].OK() && b[figure.Input].OK() && !sameInput(a, b)
}

func outputsConflict(a, b *figure.Figure) bool {
	return a[figure.Output].OK() && b[figure.Output].OK() && !sameOutput(a, b)
}

// maxSnapshot is the most output that a stream shows as it opens.
const maxSnapshot = 10

// isSnapshot reports whether early may have been taken as the stream of final opened.
func isSnapshot(early, final *figure.Figure) bool {
	n := early[figure.Output].N()
	return n <= maxSnapshot && final[figure.Output].N() > n+maxSnapshot
}
