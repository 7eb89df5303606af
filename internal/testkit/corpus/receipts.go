package corpus

import (
	"maps"
	"slices"
	"testing"

	"github.com/genaiusage/genaiusage/internal/testkit/sim"
)

// RunsWithReceipts returns those of so many seeds, from the first.
func RunsWithReceipts(first uint64, n int, faults sim.Faults) (runs []sim.Run) {
	for seed := range uint64(n) {
		runs = append(runs, sim.WithReceipts(first+seed, faults))
	}
	return runs
}

// ReceiptCheck holds counts of runs that have receipts to their bills.
type ReceiptCheck struct {
	tb      testing.TB
	faults  sim.Faults
	tallies map[string]*receiptTally
}

type receiptTally struct{ counts, right, exact, short, rightTenants int }

// NewReceiptCheck returns a ReceiptCheck that logs its tallies at the end of the test.
func NewReceiptCheck(tb testing.TB, faults sim.Faults) *ReceiptCheck {
	tb.Helper()
	c := &ReceiptCheck{tb, faults, map[string]*receiptTally{}}
	tb.Cleanup(func() {
		for _, way := range slices.Sorted(maps.Keys(c.tallies)) {
			t := c.tallies[way]
			tb.Logf("%s: of %d totals, %d are the bill, %d of them with no doubt and %d for each tenant too; %d are short with no doubt",
				way, t.counts, t.right, t.exact, t.rightTenants, t.short)
		}
	})
	return c
}

// Check takes what some way of counting has for runs that went through it together.
func (c *ReceiptCheck) Check(way string, runs []sim.Run, counted ByTenant) {
	c.tb.Helper()
	var answered, billed [2]int64
	tenantsAreRight := true
	for _, run := range runs {
		for side := range answered {
			answered[side], billed[side] = answered[side]+run.Answered[side], billed[side]+Bill(run.Billed)[side]
		}
		for tenant, bill := range run.Tenants {
			tenantsAreRight = tenantsAreRight && counted[tenant].Total == bill
		}
	}
	got := counted.Sum()
	switch {
	case exceeds(got.Total, billed):
		c.tb.Errorf("%s: %d runs from %v: counted %v, for a bill of %v", way, len(runs), &runs[0], got, billed)
	case c.faults.Dropped == 0 && got.Total != answered:
		c.tb.Errorf("%s: %d runs from %v: counted %v, and the provider answered with %v", way, len(runs), &runs[0], got, answered)
	}
	if c.tallies[way] == nil {
		c.tallies[way] = new(receiptTally)
	}
	c.tallies[way].add(got, got.Total == answered, tenantsAreRight)
}

func (t *receiptTally) add(got Count, isRight, tenantsAreRight bool) {
	hasNoDoubt := got.Unresolved == [2]int64{} && got.Unknown == 0
	for counter, holds := range map[*int]bool{
		&t.counts: true, &t.right: isRight, &t.exact: isRight && hasNoDoubt, &t.short: !isRight && hasNoDoubt, &t.rightTenants: isRight && tenantsAreRight,
	} {
		if holds {
			*counter++
		}
	}
}
