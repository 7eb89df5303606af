package live

import (
	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/figure"
	"github.com/genaiusage/genaiusage/internal/rules"
	"github.com/genaiusage/genaiusage/internal/tree"
)

// EndAndCount is like [Tracker.End] for a sink that cannot wait, and can give back. It has been told
// of the span on return. The result is what the sink was told of before, and no call counts for any more.
func (t *Tracker) EndAndCount(id *ID, parent trace.SpanID, fact *dialect.Fact) (refund figure.Sum) {
	t.mu.Lock()
	defer t.unlock()
	log := t.reopen(&id.Trace)
	i := log.index.Find(id.Span)
	if i == tree.None || log.nodes[i].state != open {
		i = t.enter(log, id.Span, parent)
	}
	t.end(log, i, fact, new(Export), new(Outcome))
	switch {
	case log.isFinished():
		t.judgeUnfolded(log)
		t.settle(log, fresh)
	case fact != nil && rules.IsClaim(fact):
		t.settleLatest(log, log.nodes[i].record, fresh)
	}
	refund, log.credit = log.credit.sum, credit{}
	t.file(log)
	return refund
}
