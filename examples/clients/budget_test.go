package clients

import (
	"errors"
	"net/http"
	"sync/atomic"
	"testing"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/testkit/corpus"
	"github.com/genaiusage/genaiusage/internal/testkit/mockprovider"
	"github.com/genaiusage/genaiusage/receipt"
)

func TestABudgetStopsALoopThroughEverySDK(t *testing.T) {
	const limit = 4
	for _, s := range setups([]style{{right, underCall}, {noSpans, underAgent}}, plain, streamed) {
		t.Run(s.String(), func(t *testing.T) {
			t.Parallel()
			r := newRig(t, sdktrace.NeverSample())
			budget, err := r.provider.NewBudget(genaiusage.Limit{Calls: limit})
			if err != nil {
				t.Fatal(err)
			}
			counting := new(countingTransport)
			agent := r.newAgent(t, s, func(network http.RoundTripper, _ trace.TracerProvider, opts ...receipt.Option) http.RoundTripper {
				counting.next = receipt.NewTransport(network, opts...)
				return counting
			})
			err = agent.perform(budget.Context(t.Context()), task{prompt: "Search " + mockprovider.Forever, tools: []string{search}})
			spent := budget.Spent()
			if len(r.mock.Calls()) != limit || spent.Calls != limit || spent.Unknown > 0 || corpus.Bill(spent.Usage) != corpus.Bill(r.mock.Ledger()) || !errors.Is(budget.Err(), genaiusage.ErrOverBudget) {
				t.Errorf("spent %+v for a bill of %v: %v", spent, r.mock.Ledger(), budget.Err())
			}
			// docs/budgets.md says this of each SDK.
			got := refusal{counting.requests.Load() > limit+1, errors.Is(err, genaiusage.ErrOverBudget)}
			if want := refusals[s.name]; got != want || err == nil {
				t.Errorf("%+v, want %+v: %v", got, want, err)
			}
		})
	}
}

// refusal is what an SDK makes of the transport's error. The tests turn on Google's retries, and retry for langchaingo.
type refusal struct{ isRetried, isWrapped bool }

var refusals = map[string]refusal{
	"openai chat": {true, true}, "openai responses": {true, true}, "anthropic": {true, true},
	"google": {true, true}, "bedrock": {false, true}, "langchaingo": {true, false},
}

type countingTransport struct {
	next     http.RoundTripper
	requests atomic.Int32
}

func (c *countingTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	c.requests.Add(1)
	return c.next.RoundTrip(req)
}
