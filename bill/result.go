package bill

import (
	"cmp"
	"time"

	"github.com/genaiusage/genaiusage"
)

// Result is a bill, set against the calls in traces.
type Result struct {
	// Matches is whether the bill is complete, its total matches, and no line or model is a mismatch.
	// For a bill that has only dollars it is that of Invoice, and Verdict, Total and Lines are zero.
	Matches bool
	// Verdict is that of the mismatch with the most tokens at stake, or else that of Total.
	Verdict genaiusage.BillVerdict
	// Total sets the whole bill against the calls that should be on it. Errors may cancel there.
	Total Check
	// Lines has the lines of the bill, and one for each period and model that was traced and not billed.
	// They are in order of time.
	Lines []Check
	// Models sets each model against the whole bill, if the traces are sampled. Its lines may each have too few to tell.
	Models []Check
	// Untraced has the tokens that were never traced by their owner, largest first. It is nil if the bill names no owners.
	Untraced []Untraced
	// Invoice is nil unless the bill has costs, or [WithInvoice] gives a total. Chargeback also needs [WithChargeback].
	Invoice    *Invoice
	Chargeback *Chargeback
	// Incomplete and Notes are those of the bill. The explanation of Total has the notes too.
	Incomplete bool
	Notes      []string
}

// Check is one line of a bill, beside the calls of its period and model.
type Check struct {
	Start time.Time `json:"start,omitzero"`
	End   time.Time `json:"end,omitzero"`
	// Provider is that of the bill, or that of calls which are on no bill. It is empty if there are several, or none is named.
	Provider string `json:"provider,omitempty"`
	Model    string `json:"model,omitempty"`
	Batch    bool   `json:"batch,omitempty"`

	Verdict genaiusage.BillVerdict `json:"verdict"`
	// Mismatch is whether the line is off by more than the tolerance. It is false for calls
	// that belong on another bill, and for a sample that is too small to tell.
	Mismatch bool `json:"mismatch"`
	// Explanation says the verdict in plain words. Its wording may change.
	Explanation string `json:"explanation"`

	Billed genaiusage.Usage `json:"billed,omitzero"`
	// BilledUSD is what the billed tokens cost at the rates of [WithPrices], or nil if they have none.
	// On the total it leaves out such lines.
	BilledUSD *float64 `json:"billed_usd,omitempty"`
	Traced
	// Estimate is Counted scaled up to all traces, if they are sampled. Chance may put it off by Margin.
	Estimate genaiusage.Usage `json:"estimate,omitzero"`
	Margin   genaiusage.Usage `json:"margin,omitzero"`
}

// Traced is what the spans show for a line. It is never scaled. The fields are as in a [genaiusage.Report].
type Traced struct {
	Counted      genaiusage.Usage `json:"counted,omitzero"`
	Unresolved   genaiusage.Usage `json:"unresolved,omitzero"`
	UnknownCalls int              `json:"unknown_calls,omitempty"`
	FlatSum      genaiusage.Usage `json:"flat_sum,omitzero"`
	Cost         genaiusage.Cost  `json:"cost,omitzero"`
	FlatCost     genaiusage.Cost  `json:"flat_cost,omitzero"`
}

// AtStake returns how many tokens of input and output lie between the bill and the count, or its estimate.
func (c *Check) AtStake() int64 {
	counted := cmp.Or(c.Estimate, c.Counted)
	distance := func(a, b genaiusage.Count) int64 { return max(number(a)-number(b), number(b)-number(a)) }
	return distance(c.Billed.Input, counted.Input) + distance(c.Billed.Output, counted.Output)
}
