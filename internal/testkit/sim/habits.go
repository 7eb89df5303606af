package sim

// Habits is how a run is recorded.
type Habits struct {
	Totals    string // on agents: absent, own, subtree, last-call or running
	AgentOnly bool   // the framework has no chat spans
	Layers    []Layer
	Mirrored  bool   // tools copy the usage of the call that asked for them
	Lost      bool   // one span is lost
	Unmetered bool   // the framework has no usage on streams
	Uncached  string // the model on which the framework leaves cache out, or "all"
	IDs       bool   // the framework records response ids
	Twist     string // what else happens, if anything
	Steps     bool   // a plain span lies between an agent and its children
	Receipts  Receipts
}

// Layer is one more instrumentation that records every model call.
type Layer struct {
	Place string // nested, beside (under the request's span) or adrift
	ID    string // none, shared or invented
}

func (w world) habits() (h Habits) {
	h.IDs, h.Steps, h.Totals = w.chance(0.6), w.chance(0.3), "absent"
	if w.chance(0.1) {
		return h
	}
	h.Totals = pick(w, "absent", "own", "own", "subtree", "subtree", "last-call", "running")
	h.AgentOnly = h.Totals != "absent" && w.chance(0.15)
	for range pick(w, 0, 0, 0, 1, 1, 2) {
		h.Layers = append(h.Layers, Layer{pick(w, "nested", "nested", "beside", "adrift"), pick(w, "none", "shared", "shared", "invented")})
	}
	h.Mirrored, h.Lost, h.Unmetered = w.chance(0.12), w.chance(0.12), w.chance(0.12)
	if w.chance(0.2) {
		h.Uncached = pick(w, "model-a", "all")
	}
	return h
}

func (h *Habits) isCorrect() bool {
	return h.Totals == "absent" && len(h.Layers) == 0 && !h.Mirrored && !h.Lost && !h.Unmetered && h.Uncached == ""
}
