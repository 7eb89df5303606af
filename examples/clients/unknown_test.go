package clients

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/testkit/mockprovider"
)

// The mock bills both attempts, and the client learns only of the second.
func TestATimeoutThatIsRetriedIsUnknown(t *testing.T) {
	late := task{prompt: "You are " + mockprovider.Late, calls: 2}
	for _, s := range setups(styles, plain, streamed) {
		t.Run(s.String(), func(t *testing.T) {
			t.Parallel()
			r := newRig(t, sdktrace.AlwaysSample())
			ledger := r.newAgent(t, s, receiptsAlone).billFor(t, late)
			told := accountFor(ledger[1:], s.style).ByModel[s.large]
			r.expectUnknown(t, s, told, told)
		})
	}
}

func TestAStreamThatIsGivenUpIsUnknown(t *testing.T) {
	stalling := task{prompt: "Please " + mockprovider.Stall}
	// No reply states the output, so nothing could show that a span has too much.
	knowable := slices.DeleteFunc(slices.Clone(styles), func(s style) bool { return s.figures == tooMuch })
	for _, s := range setups(knowable, cancelled, abandoned) {
		t.Run(s.String(), func(t *testing.T) {
			t.Parallel()
			r := newRig(t, sdktrace.AlwaysSample())
			if err := r.newAgent(t, s, receiptsAlone).perform(t.Context(), stalling); err == nil {
				t.Fatal("the stream ended")
			}
			r.expectUnknown(t, s, tokens{}, accountFor(r.mock.Calls(), s.style).ByModel[s.large])
		})
	}
}

// expectUnknown holds that one call is unknown, and that the count is within bounds.
func (r *rig) expectUnknown(t *testing.T, s setup, least, most tokens) {
	t.Helper()
	live, offline := r.accounts(t)
	if diff := cmp.Diff(offline, live); diff != "" {
		t.Errorf("(-in Analyze +live):\n%s", diff)
	}
	got := offline.ByModel[s.large]
	if offline.Unknown != 1 || len(offline.ByModel) > 1 || !least.fitsIn(got) || !got.fitsIn(most) {
		t.Errorf("counted %+v, want one unknown call and from %+v to %+v", offline, least, most)
	}
	if s.figures == right && offline.Loud[genaiusage.RuleUsageMismatch] > 0 {
		t.Error("a span that says all that its client was told has a mismatch")
	}
}

func (t tokens) fitsIn(other tokens) bool { return t.Input <= other.Input && t.Output <= other.Output }
