package genaiusageprocessor

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/testkit/corpus"
	"github.com/genaiusage/genaiusage/internal/testkit/sketch"
)

// leavesWith returns the usage that each span of a sketch has after a repair in the Collector.
func leavesWith(t *testing.T) func([]genaiusage.Span) []string {
	t.Helper()
	return func(spans []genaiusage.Span) []string {
		got := make([]string, len(spans))
		for _, s := range newHarness(t, newConfig(ModeRepair)).send(t, corpus.ChildrenFirst(spans), 1) {
			got[sketch.Line(s.SpanID)] = sketch.Pair(genaiusage.Analyze([]genaiusage.Span{s}).FlatSum)
		}
		return got
	}
}

func TestACallBeneathOneThatHasEnded(t *testing.T) {
	sketch.Check(t, leavesWith(t), map[string]string{
		"is a call of its own, in code that reuses its context": `
			chat 0-100 900/100 service=app
			  chat 200-300 900/100 service=app
			    chat 400-500 900/100 service=app`,
		"is the same call in another service, whose clock may be ahead": `
			chat 0-100 900/100 service=app -> 0/0
			  chat 5001-5099 900/100 service=gateway scope=gateway`,
	})
}

func TestWhatLikenessProves(t *testing.T) {
	sketch.Check(t, leavesWith(t), map[string]string{
		"records that end together are of one call, though one began with a retry": `
			root 0-2000
			  chat 1400-1495 900/100 scope=sdk
			  chat 0-1500 900/100 -> 0/0`,
		"those that end apart may be of two equal calls": `
			root 0-2000
			  chat 1-700 900/100 scope=sdk
			  chat 0-1500 900/100`,
		"equal calls that end apart each keep one record": `
			root 0-2000
			  chat 1-700 900/100 scope=sdk
			  chat 0-701 900/100 -> 0/0
			  chat 1-1499 900/100 scope=sdk
			  chat 0-1500 900/100 -> 0/0`,
		"an agent may show the last of its votes, which never comes": `
			agent 0-100 900/1
			  chat 1-99 900/1`,
	})
}

// The spans come in many orders, with and without the records that the first repair has stripped.
func TestASecondRepairLeavesOneRecordOfEachEqualCall(t *testing.T) {
	bill := [2]int64{1800, 200}
	spans := sketch.Spans(`
		root 0-900
		  chat 1-500 900/100 scope=sdk
		  chat 0-501 900/100
		  chat 5-505 900/100 scope=sdk
		  chat 4-506 900/100`)
	for seed := range uint64(200) {
		tr := &trial{Rand: rand.New(rand.NewPCG(seed, 0))}
		once := tr.inProcess(spans)
		kept := slices.DeleteFunc(slices.Clone(once), func(s genaiusage.Span) bool { return !hasUsage(s) })
		for _, sent := range [][]genaiusage.Span{once, kept} {
			twice := corpus.FlatSum(newHarness(t, newConfig(ModeRepair)).send(t, corpus.Shuffled(sent, seed), 1))
			if corpus.FlatSum(once) != bill {
				twice = [2]int64{min(twice[0], bill[0]), min(twice[1], bill[1])} // a flush has let a copy leave
			}
			if diff := cmp.Diff(bill, twice); diff != "" {
				t.Errorf("seed %d%s, with %d spans sent on:\n%s", seed, tr.story, len(sent), diff)
			}
		}
	}
}

func TestReceiptsOutrankSpans(t *testing.T) {
	sketch.Check(t, leavesWith(t), map[string]string{
		"a wrong span gets the provider's figure": `
			chat 0-100 800/120 -> 800/5
			  receipt 1-99 800/5`,
		"also if its receipt has no context": `
			receipt 1-99 800/5 model=a
			chat 0-100 200/5 model=a -> 800/5`,
		"but it may have had time for a request whose receipt is still to come": `
			chat 0-900 1700/12
			  receipt 500-899 900/7`,
	})
}
