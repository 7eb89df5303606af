package genaiusage

import (
	"errors"
	"fmt"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
)

// ReconcileParentUsage returns the usage that the span of a model call should
// carry, given the provider's terminal block and the spans beneath it. The
// usage is meant to be used even with an error.
//
// With [TurnScope] it is the block. It is an error if parent shows the
// children's sum instead ([ErrParentSumsChildren]) or on top
// ([ErrParentAddsChildren]), or if a tool records zeros ([ErrZeroToolUsage]).
//
// With [ExchangeScope] it is what the children do not carry: nothing if they add
// up to the block, and the block if they have no usage. Anything else is
// [ErrExchangeGap].
//
// Any other scope is [ErrUnknownScope], with the block. A parent that is no
// model call is [ErrNotModelCall], and should carry nothing.
func ReconcileParentUsage(terminal Terminal, parent Span, children []Span) (Usage, error) {
	if terminal.Scope != TurnScope && terminal.Scope != ExchangeScope {
		return terminal.Usage, fmt.Errorf("%w: got %q, want TurnScope or ExchangeScope", ErrUnknownScope, terminal.Scope)
	}
	p := readSpan(&parent)
	if p.Role != dialect.Call && (p.Role != dialect.None || !p.Shown.Any()) {
		return Usage{}, fmt.Errorf("%w: %q", ErrNotModelCall, parent.Name)
	}
	// Layers among the children count once, and usage on a tool span counts too.
	r := analyzerOf(children, nil).Summary(nil)
	block, sum := terminal.Usage.figure(), r.Total.Plus(r.Unresolved).figure()
	if terminal.Scope == ExchangeScope {
		return reconcileExchange(&block, &sum)
	}
	errs := []error{checkTurn(&block, &p.Usage, &sum)}
	for i := range children {
		if c := readSpan(&children[i]); c.Role == dialect.Tool && c.Has(dialect.Zeros) {
			errs = append(errs, fmt.Errorf("%w: %q", ErrZeroToolUsage, children[i].Name))
		}
	}
	return terminal.Usage, errors.Join(errs...)
}

func readSpan(s *Span) (f dialect.Fact) {
	dialect.NewTable(dialect.Custom{}).ReadWhole((*dialect.Span)(s), &f)
	return f
}

func checkTurn(block, parent, children *figure.Figure) error {
	for _, i := range [...]int{figure.Input, figure.Output} {
		var kind error
		switch shown := parent[i]; {
		case shown == block[i] || children[i].N() == 0:
			continue
		case shown == children[i]:
			kind = ErrParentSumsChildren
		case shown == block[i].Plus(children[i]):
			kind = ErrParentAddsChildren
		default:
			continue
		}
		return fmt.Errorf("%w: it shows %v; the block has %v, the children %v", kind, parent.Pair(), block.Pair(), children.Pair())
	}
	return nil
}

func reconcileExchange(block, children *figure.Figure) (Usage, error) {
	if !children.Any() {
		return usageOf(block), nil
	}
	gap := func(i int) int64 {
		if !block[i].OK() {
			return 0
		}
		return block[i].N() - children[i].N()
	}
	in, out := gap(figure.Input), gap(figure.Output)
	if in == 0 && out == 0 {
		return Usage{}, nil
	}
	rest := block.Beyond(children)
	return usageOfPair(rest.Pair()), fmt.Errorf("%w: the block has %v, the children %v, a gap of %d in / %d out",
		ErrExchangeGap, block.Pair(), children.Pair(), in, out)
}
