package rules_test

import "testing"

func TestWhatATotalMeans(t *testing.T) {
	check(t, map[string]string{
		"the sum of its calls is restated": `
			agent 0-900 300/30 -> 0/0 error nested_usage restated
			  chat 0-100 100/10
			  chat 200-300 200/20`,
		"so is a sum that takes in the calls of its tools": `
			agent 0-900 300/30 -> 0/0 error nested_usage restated
			  chat 0-100 100/10
			  tool 200-800
			    chat 300-700 200/20`,
		"and one that takes in embeddings": `
			agent 0-900 140/10 -> 0/0 error nested_usage restated
			  chat 0-100 100/10
			  embed 200-300 40/-`,
		"the last call alone is partial": `
			agent 0-900 200/20 -> 0/0 error nested_usage partial
			  chat 0-100 100/10
			  chat 200-300 200/20`,
		"so is a sum that leaves out the cache": `
			agent 0-900 220/30 -> 0/0 error nested_usage partial
			  chat 0-100 100/10
			  chat 200-300 200/20 cache=80`,
		"a smaller figure that is like none of its calls may be a bill": `
			agent 0-900 150/17 -> 0/0 +150/17 warning nested_usage partial
			  chat 0-100 100/10
			  chat 200-300 200/20`,
		"an input that is short by more than the cache is not the same sum": `
			agent 0-900 219/30 -> 0/0 +219/30 warning nested_usage partial
			  chat 0-100 100/10
			  chat 200-300 200/20 cache=80`,
		"an excess with no cause is in doubt": `
			agent 0-900 300/30 -> 0/0 +200/20 error nested_usage excess
			  chat 0-100 100/10`,
		"an excess counts for a call that has no usage": `
			agent 0-900 300/30 -> 200/20 error nested_usage excess
			  chat 0-100 100/10
			  chat 200-300 -> 0/0 ? warning usage_missing`,
		"an agent that ends with a tool may show a last call that left no span": `
			agent 0-900 300/30 -> 0/0 +300/30 error nested_usage excess
			  chat 0-100 100/10
			  tool 200-300`,
		"a total that holds the agent's earlier run is a running total": `
			root 0-2000
			  agent 0-900 100/10 agent=a -> 0/0 error nested_usage restated
			    chat 0-100 100/10
			  agent 1000-1900 300/30 agent=a -> 0/0 error nested_usage running_total
			    chat 1000-1100 200/20`,
		"the earlier run may be in another trace": `
			agent 0-900 100/10 agent=a -> 0/0 error nested_usage restated
			  chat 0-100 100/10
			agent 1000-1900 300/30 agent=a -> 0/0 error nested_usage running_total
			  chat 1000-1100 200/20`,
		"another agent's run is no earlier run": `
			agent 0-900 100/10 agent=b -> 0/0 error nested_usage restated
			  chat 0-100 100/10
			agent 1000-1900 300/30 agent=a -> 0/0 +100/10 error nested_usage excess
			  chat 1000-1100 200/20`,
		"an agent with no calls may contain its sub-agent": `
			agent 0-900 300/30 -> 200/20 +100/10 warning nested_usage excess
			  tool 100-800
			    agent 200-700 100/10`,
		"a sub-agent that is too large for it is a separate bill": `
			agent 0-900 100/10 -> 100/10 info nested_usage separate
			  tool 100-800
			    agent 200-700 300/30`,
		"a total supplies the output of streams that show only their start": `
			agent 0-900 300/90 -> 0/70 error nested_usage excess
			  chat 0-100 100/10
			  chat 200-300 200/10`,
		"an output of eleven is no start of a stream": `
			agent 0-900 100/90 -> 0/0 +0/79 ? error nested_usage excess warning usage_missing
			  chat 0-100 100/11`,
	})
}

func TestWhatUsageOnAToolMeans(t *testing.T) {
	check(t, map[string]string{
		"the usage of the call that asked for it is mirrored": `
			agent 0-900
			  chat 0-100 100/10
			  tool 200-300 100/10 -> 0/0 error mirrored_usage mirrored`,
		"so is that of the call that reads its result": `
			agent 0-900
			  tool 0-100 200/20 -> 0/0 error mirrored_usage mirrored
			  chat 200-300 200/20`,
		"usage that is like no call's is in doubt": `
			agent 0-900
			  chat 0-100 100/10
			  tool 200-300 70/7 -> 0/0 +70/7 warning mirrored_usage mirrored`,
		"unless the tool names a model": `
			agent 0-900
			  chat 0-100 100/10
			  tool 200-300 70/7 model=m`,
		"or the agent's total holds it": `
			agent 0-900 170/17 -> 0/0 error nested_usage restated
			  chat 0-100 100/10
			  tool 200-300 70/7`,
	})
}

func TestATotalThatStandsApartFromItsCalls(t *testing.T) {
	check(t, map[string]string{
		"a total that is written after the run equals the calls before it": `
			root 0-900
			  chat 0-100 100/10
			  chat 200-300 200/20
			  agent 400-410 300/30 -> 0/0 error duplicate_call restated`,
		"one that took longer may have made calls of its own": `
			root 0-900
			  chat 0-100 100/10
			  chat 200-300 200/20
			  agent 400-411 300/30`,
		"a call that began at the same moment is no earlier call": `
			root 0-900
			  chat 390-399 100/10
			  agent 400-405 100/10`,
		"a call span of another name may total its siblings": `
			root 0-900
			  chat 0-900 300/30 name=run -> 0/0 error duplicate_call restated
			  chat 10-100 100/10
			  chat 200-300 200/20`,
		"it does not total a sibling of its own name": `
			root 0-900
			  chat 0-900 300/30 name=run
			  chat 10-100 100/10 name=run
			  chat 200-300 200/20`,
		"one of the same name is a parallel call": `
			root 0-900
			  chat 0-900 300/30
			  chat 10-100 100/10
			  chat 200-300 200/20`,
		"so is one that equals a single call on another model": `
			root 0-900
			  chat 0-900 100/10 name=run model=a
			  chat 300-400 100/10 model=b`,
		"a named agent totals the calls of its namesake": `
			root 0-900
			  agent 0-900 300/30 agent=a -> 0/0 error duplicate_call restated
			  agent 0-900 agent=a
			    chat 10-100 100/10
			    chat 200-300 200/20`,
		"an agent holds the calls that were cut off from it": `
			agent 0-900 300/30 -> 0/0 error nested_usage restated
			  chat 0-100 100/10
			  agent 200-400 200/20 lost=1`,
		"but not its siblings under a parent that they both lost": `
			root 0-900
			  agent 0-900 300/30 lost=1 -> 0/0 +200/20 error nested_usage excess
			    chat 0-100 100/10
			  agent 200-400 200/20 lost=1`,
		"a call in a trace of its own may be the one that lacks usage": `
			agent 0-900 300/30 -> 0/0 +300/30 warning duplicate_call
			  chat 0-100 model=m -> 0/0 ? warning usage_missing
			chat 300-400 300/30 model=m`,
		"or a part of it, if it is on that model": `
			agent 0-900 300/30 -> 100/10 +200/20 warning duplicate_call
			  chat 0-100 model=m -> 0/0 ? warning usage_missing
			chat 300-400 200/20 model=m`,
		"a search for strays that reaches its limit is a hint": `
			root 0-9000
			  agent 0-9000 900000/90000 -> 0/0 +900000/90000 warning duplicate_call` + lines(520, "  chat 1#-1# 7/2"),
		"a stray is looked for past any number of calls that have an agent": `
			root 0-9000
			  agent 0-9000 300/30 agent=a -> 0/0 error nested_usage restated
			    chat 0-5 100/10
			  chat 6-9 200/20
			  agent 0-9000 agent=b` + lines(520, "    chat 1#-1# 7/2"),
	})
}

func TestTheTotalOfARemoteAgent(t *testing.T) {
	const copied = " -> 0/0 +300/30 warning duplicate_call"
	check(t, map[string]string{
		"may be a copy of its run in another service": `
			agent 0-900 300/30 agent=a service=caller` + copied + `
			agent 100-905 agent=a service=callee
			  step 100-800 service=callee
			    chat 100-800 300/30 service=callee`,
		"with or without that run's sub-agents": `
			agent 0-900 300/30 agent=a scope=client` + copied + `
			agent 100-800 agent=a
			  chat 100-200 300/30
			  tool 300-700
			    chat 300-700 50/5`,
		"up to a minute later": `
			agent 60800-60900 300/30 agent=a service=caller` + copied + `
			agent 100-800 agent=a service=callee
			  chat 100-800 300/30 service=callee`,
		"and no later": `
			agent 60801-60900 300/30 agent=a service=caller
			agent 100-800 agent=a service=callee
			  chat 100-800 300/30 service=callee`,
		"of two totals the later is the copy": `
			agent 0-900 300/30 agent=a service=caller` + copied + `
			agent 100-895 300/30 agent=a service=callee`,
		"neither is, if they end together": `
			agent 0-900 300/30 agent=a service=caller
			agent 100-900 300/30 agent=a service=callee`,
		"two runs in one service and scope may cost the same": `
			agent 0-900 300/30 agent=a
			agent 100-800 300/30 agent=a`,
	})
}

func TestTheEdgesOfATotal(t *testing.T) {
	check(t, map[string]string{
		"a framework may pair the last input with the whole output": `
			agent 0-900 200/30 -> 0/0 error nested_usage partial
			  chat 0-100 100/10
			  chat 200-300 200/20`,
		"the last call may be shown without its cache": `
			agent 0-900 120/20 -> 0/0 error nested_usage partial
			  chat 0-100 100/10
			  chat 200-300 200/20 cache=80`,
		"the last call may be one in a tool": `
			agent 0-900 70/7 -> 0/0 error nested_usage partial
			  agent 0-800 170/17 -> 0/0 error nested_usage restated
			    chat 0-100 100/10
			    chat 200-300 70/7
			  chat 810-850 300/30`,
		"or one that began just before the agent, by its clock": `
			agent 5-900 100/10 -> 0/0 error nested_usage partial
			  chat 0-3 100/10
			  chat 200-300 200/20
			  chat 400-500 250/25`,
		"a running total may leave out the cache": `
			root 0-2000
			  agent 0-900 100/10 agent=a
			  agent 1000-1900 220/30 agent=a -> 0/0 error nested_usage running_total
			    chat 1000-1100 200/20 cache=80`,
		"the largest earlier total that fits may be in an excess": `
			root 0-4000
			  agent 0-900 90/50 agent=a
			  agent 1000-1900 100/10 agent=a
			  agent 2000-2100 500/20 agent=a
			  agent 2200-2300 200/100 agent=a
			  agent 3000-3900 600/110 agent=a -> 410/50 +90/50 error nested_usage excess
			    chat 3000-3100 100/10
			    chat 3200-3300 -> 0/0 ? warning usage_missing`,
		"an agent on another model may be a bill on top of its calls": `
			agent 0-900 300/30 model=a -> 0/0 +300/30 error nested_usage excess
			  chat 0-100 100/10 model=b`,
		"more input for the same output is an excess of input": `
			agent 0-900 300/50 -> 0/0 +200/0 error nested_usage excess
			  chat 0-100 100/50`,
		"an aggregated total is not read beside calls that have usage": `
			agent 0-900 gen_ai.aggregated_usage.input_tokens=300 gen_ai.aggregated_usage.output_tokens=30
			  chat 0-100 100/10`,
		"a tool may copy the output alone": `
			agent 0-900
			  chat 0-100 100/10
			  tool 200-300 -/10 -> 0/0 error mirrored_usage mirrored`,
	})
}
