package figure

// This file compares the figures of two records.

// Agrees reports whether f and g are equal, or differ by exactly the cache or the reasoning.
func (f *Figure) Agrees(g *Figure) bool { return f.SameInput(g) && f.SameOutput(g) }

// SameInput reports whether two inputs are equal, or differ by exactly the cache.
func (f *Figure) SameInput(g *Figure) bool {
	d := f[Input].Distance(g[Input])
	return f[Input].OK() && g[Input].OK() && (d == 0 || d == f.Cache() || d == g.Cache() || d == f[CacheRead].N() || d == g[CacheRead].N())
}

// SameOutput reports whether two outputs are equal, or differ by exactly the reasoning.
func (f *Figure) SameOutput(g *Figure) bool {
	d := f[Output].Distance(g[Output])
	return d == 0 || d == f[Reasoning].N() || d == g[Reasoning].N()
}

// InputConflicts reports whether both have an input, and not the same.
func (f *Figure) InputConflicts(g *Figure) bool {
	return f[Input].OK() && g[Input].OK() && !f.SameInput(g)
}

// OutputConflicts reports whether both have an output, and not the same.
func (f *Figure) OutputConflicts(g *Figure) bool {
	return f[Output].OK() && g[Output].OK() && !f.SameOutput(g)
}

// MaxSnapshot is the most output that a stream shows as it opens.
const MaxSnapshot = 10

// IsSnapshotOf reports whether f may have been taken as the stream of final opened.
func (f *Figure) IsSnapshotOf(final *Figure) bool {
	n := f[Output].N()
	return n <= MaxSnapshot && final[Output].N() > n+MaxSnapshot
}

// MayAgree is like Agrees, but allows for counts that one record lacks, and for an output
// that was taken too early. Only a second instrumentation can end later with an earlier output.
func (f *Figure) MayAgree(later *Figure, oneScope bool) bool {
	return !f.InputConflicts(later) && (!f.OutputConflicts(later) || f.IsSnapshotOf(later) || later.IsSnapshotOf(f) && !oneScope)
}

// Misstates returns how far each count of f is from what the provider stated. A count that either lacks is not compared.
func (f *Figure) Misstates(stated *Figure) (off Figure) {
	for i := range f {
		if f[i].OK() && stated[i].OK() {
			off[i] = Positive(f[i].Distance(stated[i]))
		}
	}
	return off
}
