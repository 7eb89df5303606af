package rules

// explainCall sets the explanation of a record of a model call. The best placed
// record counts for the whole call.
func explainCall(e *Entry) {
	x, below := &e.Explanation, e.below()
	x.Witness, x.Doubt = below.witness, e.twin.doubt
	if e.IsBest() {
		x.Counted = e.Group.Full
	}
	// Its ancestors may total the call, wherever it is counted.
	x.copiedUsage = tallyOf(&e.Group.Full).minus(tallyOf(&x.Counted))
	if e.inner != nil {
		inner := &below.within[direct]
		x.copiedUsage = x.copiedUsage.minus(inner.counted[e.kind()]).minus(inner.copied[e.kind()])
	}
	switch {
	case x.Witness == nil || !e.Usage.Any():
	case e.inner != nil && e.inner.Usage.Any():
		x.compareLayers(e, e.inner)
	case e.inner != nil && below.witnessReach == direct:
		x.compareLayers(e, x.Witness)
	default:
		x.Compared = x.Witness.Usage.Pair()
		x.yieldToTools(e, below.within[viaTool].byTools)
	}
}

// compareLayers explains the outer of two nested records of one call.
func (x *Explanation) compareLayers(outer, inner *Entry) {
	x.Witness, x.Compared = inner, inner.Usage.Pair()
	switch own := outer.Usage.Pair(); {
	case own.Same(x.Compared):
		x.Meaning = Restated
	case own.Size() < x.Compared.Size():
		x.Meaning = Partial
	default:
		x.Meaning = Fuller
	}
}

// yieldToTools allows that tool spans which name a model report a part of the call above them.
func (x *Explanation) yieldToTools(call *Entry, byTools tally) {
	own := tallyOf(&call.Usage)
	if len(call.Group.Records) > 1 || byTools.empty() || !byTools.fitsIn(own) {
		return
	}
	x.Meaning, x.Counted, x.Compared = Restated, own.beyond(byTools).pair().Figure(), byTools.pair()
	if x.Counted.Any() {
		x.Meaning, x.Doubt = MayContain, byTools.pair()
	}
}
