package clients

import (
	"context"
	"fmt"
	"net/http"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/google/go-cmp/cmp"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage/internal/testkit/mockprovider"
	"github.com/genaiusage/genaiusage/receipt"
)

// task is what an agent is asked, and how many calls the mock then bills.
type task struct {
	name, prompt string
	tools        []string
	calls        int
}

var (
	subAgent = task{"a sub-agent", "Plan a trip.", []string{delegate}, 4}
	tasks    = []task{
		{"a tool loop with cache", "Plan a trip.", []string{search, "book"}, 3},
		{"reasoning", "Please " + mockprovider.Think, nil, 1},
		{"a refusal and its retry", "Are you " + mockprovider.Busy, nil, 1},
		subAgent,
	}
)

var styles = []style{
	{right, underCall}, {right, underAgent}, {right, underNothing},
	{tooMuch, underCall}, {tooMuch, underAgent}, {tooMuch, underNothing},
	{tooLittle, underCall}, {tooLittle, underAgent}, {tooLittle, underNothing},
	{noCallSpans, underAgent}, {noSpans, underNothing},
}

// setup is one way to run an agent.
type setup struct {
	sdk
	style
	reading
}

func (s setup) String() string { return fmt.Sprint(s.name, "/", s.reading, "/", s.style) }

// setups returns every mix of these with every client.
func setups(styles []style, readings ...reading) (all []setup) {
	for _, client := range sdks {
		for _, s := range styles {
			for _, r := range readings {
				all = append(all, setup{client, s, r})
			}
		}
	}
	return all
}

func (a *agent) perform(ctx context.Context, k task) error {
	return a.run(ctx, "planner", question{model: a.large, prompt: k.prompt, tools: k.tools})
}

// billFor has the agent perform a task, and returns the ledger.
func (a *agent) billFor(t *testing.T, k task) []mockprovider.Call {
	t.Helper()
	if err := a.perform(t.Context(), k); err != nil {
		t.Fatal(err)
	}
	ledger := a.mock.Calls()
	if len(ledger) != k.calls {
		t.Fatalf("the mock billed %d calls, want %d", len(ledger), k.calls)
	}
	return ledger
}

// expect holds both ways of counting to one account.
func (r *rig) expect(t *testing.T, want account) {
	t.Helper()
	live, offline := r.accounts(t)
	for name, got := range map[string]account{"live": live, "in Analyze": offline} {
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-ledger +counted):\n%s", name, diff)
		}
	}
}

func TestTheCountIsTheLedger(t *testing.T) {
	for _, k := range tasks {
		for _, s := range setups(styles, plain, streamed) {
			t.Run(k.name+"/"+s.String(), func(t *testing.T) {
				t.Parallel()
				r := newRig(t, sdktrace.AlwaysSample())
				ledger := r.newAgent(t, s, receiptsAlone).billFor(t, k)
				r.expect(t, accountFor(ledger, s.style))
			})
		}
	}
}

// The other tests compare parts of the bill, and would say nothing of a part that is zero.
func TestTheTasksMeetCacheReasoningAndARefusal(t *testing.T) {
	for _, client := range sdks {
		r, requests := newRig(t, sdktrace.AlwaysSample()), 0
		a := r.newAgent(t, setup{client, style{right, underCall}, plain}, func(network http.RoundTripper, _ trace.TracerProvider, _ ...receipt.Option) http.RoundTripper {
			return roundTripper(func(req *http.Request) (*http.Response, error) {
				requests++
				return network.RoundTrip(req)
			})
		})
		for _, k := range tasks {
			if err := a.perform(t.Context(), k); err != nil {
				t.Fatal(err)
			}
		}
		ledger := r.mock.Calls()
		billed := accountFor(ledger, a.style).ByModel[client.large]
		// Bedrock's replies have no count of reasoning.
		if billed.CacheRead == 0 || (billed.Reasoning == 0) != (client.name == bedrockSDK.name) || requests != len(ledger)+1 {
			t.Errorf("%s: %d requests, and %d calls for %+v", client.name, requests, len(ledger), billed)
		}
	}
}

func TestAnthropicsOwnSpansAgreeWithTheirReceipts(t *testing.T) {
	for _, k := range tasks {
		for _, how := range []reading{plain, streamed} {
			t.Run(fmt.Sprint(k.name, "/", how), func(t *testing.T) {
				t.Parallel()
				r, client := newRig(t, sdktrace.AlwaysSample()), anthropicSDK
				client.connect = func(url string, httpClient *http.Client) asker {
					return newAnthropic(url, httpClient, option.WithTracerProvider(r.provider))
				}
				ledger := r.newAgent(t, setup{client, style{noCallSpans, underAgent}, how}, receiptsAlone).billFor(t, k)
				r.expect(t, accountFor(ledger, style{right, underCall}))
			})
		}
	}
}

func TestCallsThatTheSamplerDropsAreCountedLive(t *testing.T) {
	for _, s := range setups(styles, plain) {
		t.Run(s.String(), func(t *testing.T) {
			t.Parallel()
			r := newRig(t, sdktrace.NeverSample())
			ledger := r.newAgent(t, s, receiptsAlone).billFor(t, subAgent)
			live, _ := r.accounts(t)
			if diff := cmp.Diff(accountFor(ledger, s.style), live); diff != "" {
				t.Errorf("(-ledger +counted):\n%s", diff)
			}
		})
	}
}
