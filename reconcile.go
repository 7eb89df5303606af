package genaiusage

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
)

// ReconcileParentUsage returns the usage that the span of a model call should carry, given the
// provider's terminal block and the spans beneath it. Use that usage even if there is an error.
// Pass [WithKeys] if the spans have keys of your own. Any other option is an error, and is not applied.
//
// With [TurnScope] the span should carry the block. It is an error if it shows anything else:
// the children's sum ([ErrParentSumsChildren]), that sum on top of the block ([ErrParentAddsChildren]),
// or some other figure ([ErrParentMismatch]), in its cache and reasoning too. A count that the span does not have yet is no error.
// A tool span that records zeros is [ErrZeroToolUsage].
//
// With [ExchangeScope] the span should carry what the children do not: nothing if they add up
// to the block, and the block if they have no usage. Anything between is [ErrExchangeGap]. If
// the span repeats the children's usage, that is [ErrParentSumsChildren] or [ErrParentAddsChildren].
//
// Any other scope is [ErrUnknownScope], with the block. A parent that is no
// model call is [ErrNotModelCall], and should carry nothing.
func ReconcileParentUsage(terminal Terminal, parent Span, children []Span, opts ...Option) (Usage, error) {
	if terminal.Scope != TurnScope && terminal.Scope != ExchangeScope {
		return terminal.Usage, fmt.Errorf("%w: got %q, want TurnScope or ExchangeScope", ErrUnknownScope, terminal.Scope)
	}
	a := analyzerOf(inParentUsage, children, opts)
	p := a.batch.Read((*dialect.Span)(&parent))
	if p.Role != dialect.Call && (p.Role != dialect.None || !p.Shown.Any()) {
		return Usage{}, fmt.Errorf("%w: %q", ErrNotModelCall, parent.Name)
	}
	// Layers among the children count once, and usage on a tool span counts too.
	r := a.Summary(nil)
	block, sum := terminal.Usage.figure(), r.Total.Plus(r.Unresolved).figure()
	if terminal.Scope == ExchangeScope {
		rest, err := reconcileExchange(&block, &sum)
		return rest, errors.Join(a.config.err, err, checkParent(&p.Usage, rest.figure(), &block, &sum))
	}
	errs := []error{a.config.err, checkParent(&p.Usage, block, &block, &sum)}
	for i := range children {
		if c := a.batch.Read((*dialect.Span)(&children[i])); c.Role == dialect.Tool && c.Has(dialect.Zeros) {
			errs = append(errs, fmt.Errorf("%w: %q", ErrZeroToolUsage, children[i].Name))
		}
	}
	return terminal.Usage, errors.Join(errs...)
}

// checkParent returns an error if the parent shows other usage than it should. It compares as a span is compared with its receipt.
func checkParent(parent *figure.Figure, want figure.Figure, block, children *figure.Figure) error {
	var kind error
	stated := want
	for i := range stated {
		if i <= figure.Output && (block[i].OK() || children[i].N() > 0) {
			stated[i] = figure.Of(want[i].N()) // nothing is due, which is not to say that nothing is known
		}
	}
	for i, off := range parent.Misstates(&stated) {
		switch hasChildren := i <= figure.Output && children[i].N() > 0; {
		case !off.OK():
		case hasChildren && parent[i] == children[i]:
			kind = ErrParentSumsChildren
		case hasChildren && (parent[i] == block[i].Plus(children[i]) || parent[i] == want[i].Plus(children[i])):
			kind = ErrParentAddsChildren
		case block[i].OK():
			kind = cmp.Or(kind, ErrParentMismatch)
		}
	}
	if kind == nil {
		return nil
	}
	return fmt.Errorf("%w: it shows %v and should show %v, since the block has %v and the children have %v", kind, usageOf(parent), usageOf(&want), block.Pair(), children.Pair())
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
