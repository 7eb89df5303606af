package rules_test

import "testing"

func TestEachReceiptCountsOnce(t *testing.T) {
	check(t, map[string]string{
		"a receipt with no span at all": `
			receipt 0-90 800/5 -> 800/5 info unrecorded_call`,
		"one transport's receipts are never merged by time": `
			http 0-100
			  receipt 0-90 800/5 -> 800/5 info unrecorded_call
			  receipt 1-89 800/5 -> 800/5 info unrecorded_call`,
		"a client and its gateway share an id, and the inner figure wins": `
			receipt 0-90 800/5 id=resp_a1b2c3d4 -> 850/5 info unrecorded_call
			receipt 5-80 850/5 id=resp_a1b2c3d4 transport=gateway service=gateway`,
		"without an id, one that ran within the other": `
			http 0-100
			  receipt 0-90 800/5 -> 800/5 info unrecorded_call
			  receipt 5-80 800/5 transport=gateway service=gateway`,
		"across traces, the second is unresolved": `
			receipt 0-90 800/5 -> 800/5 info unrecorded_call
			receipt 5-80 800/5 transport=gateway service=gateway -> 0/0 +800/5`,
		"unless they share an id, however short": `
			receipt 0-90 800/5 id=chatcmpl-123 -> 800/5 info unrecorded_call
			receipt 5-80 800/5 id=chatcmpl-123 transport=gateway service=gateway`,
		"two transports whose ids differ": `
			http 0-100
			  receipt 0-90 800/5 id=resp_a1b2c3d4 -> 800/5 info unrecorded_call
			  receipt 5-80 800/5 id=resp_e5f6a7b8 transport=other -> 800/5 info unrecorded_call`,
		"a reply that a proxy gives again": `
			receipt 0-90 800/5 id=resp_a1b2c3d4 -> 800/5 info unrecorded_call
			receipt 200-210 800/5 id=resp_a1b2c3d4`,
		"a constant id, once it is seen on replies that differ": `
			receipt 0-90 800/5 id=resp_a1b2c3d4 -> 800/5 info unrecorded_call
			receipt 100-190 800/5 id=resp_a1b2c3d4 -> 800/5 info unrecorded_call
			receipt 200-290 900/7 id=resp_a1b2c3d4 -> 900/7 info unrecorded_call`,
		"a short id proves nothing": `
			receipt 0-90 800/5 id=chatcmpl-123 -> 800/5 info unrecorded_call
			receipt 100-190 800/5 id=chatcmpl-123 -> 800/5 info unrecorded_call`,
		"work in the background is unknown": `
			receipt 0-90 id=resp_a1b2c3d4 outcome=background -> 0/0 ? info unrecorded_call info usage_missing`,
		"until it is fetched, however often": `
			receipt 0-90 id=resp_a1b2c3d4 outcome=background -> 800/5 info unrecorded_call
			receipt 5000-5090 800/5 id=resp_a1b2c3d4 created=0
			receipt 9000-9090 800/5 id=resp_a1b2c3d4 created=0`,
		"a refused request is no call": `
			receipt 0-90 outcome=refused
			receipt 100-190 outcome=unsent`,
		"a stream that broke off has the counts that were certain": `
			receipt 0-90 800/- outcome=broken_off -> 800/0 ? info unrecorded_call warning usage_missing`,
		"a client that hung up, and a gateway that did not": `
			receipt 0-90 800/- id=resp_a1b2c3d4 outcome=cancelled -> 800/50 info unrecorded_call
			receipt 5-300 800/50 id=resp_a1b2c3d4 transport=gateway service=gateway`,
	})
}

func TestWhichReceiptsAreACallsOwn(t *testing.T) {
	check(t, map[string]string{
		"by context": `
			chat 0-100 800/5
			  receipt 1-99 800/5`,
		"through the span of an HTTP client": `
			chat 0-100 800/120 -> 800/5 error usage_mismatch
			  http 1-99
			    receipt 2-98 800/5`,
		"not beyond a tool": `
			chat 0-500 800/5 model=a
			  tool 100-300
			    receipt 110-290 70/9 model=b -> 70/9 warning unrecorded_call`,
		"not of another kind": `
			chat 0-500 800/5 model=a
			  receipt 1-99 40/- kind=embedding model=b -> 40/0 warning unrecorded_call
			  receipt 100-499 800/5 model=a`,
		"not after the call has ended, as when a context is reused": `
			chat 0-100 800/5
			  receipt 1-99 800/5
			  receipt 200-300 900/7 -> 900/7 warning unrecorded_call`,
		"though the clocks put a quick call just before its request": `
			agent 0-900
			  chat 100-101 800/120 -> 800/5 error usage_mismatch
			    receipt 106-107 800/5
			  chat 200-201 900/7
			  receipt 206-207 900/7`,
		"by id, from another trace and another time": `
			chat 0-100 800/120 id=resp_a1b2c3d4 -> 800/5 error usage_mismatch
			receipt 30000-30100 800/5 id=resp_a1b2c3d4`,
		"by time and model, whatever its prefix and date": `
			agent 0-900
			  chat 0-400 700/120 model=anthropic/claude-x -> 800/5 error usage_mismatch
			  receipt 1-399 800/5 model=us.anthropic.claude-x-20260101-v1:0`,
		"with no context at all": `
			agent 0-900
			  chat 0-400 700/120 model=a -> 800/5 error usage_mismatch
			receipt 1-399 800/5 model=a`,
		"counts break a tie": `
			agent 0-900
			  chat 0-400 800/5 model=a
			  chat 0-400 900/7 model=a
			  receipt 1-399 900/7 model=a
			  receipt 1-399 800/5 model=a`,
		"of equal requests, the one of its own agent, though another is closer in time": `
			workflow 0-900
			  agent 0-500
			    chat 8-403 349/1 model=a
			    receipt 15-396 349/1 model=a
			  agent 0-500
			    chat 4-404 368/1 model=a -> 349/1 error usage_mismatch
			    receipt 11-397 349/1 model=a`,
		"two calls do not take a client's and a gateway's receipt of one request": `
			agent 0-900
			  chat 3-316 835/1 model=a
			  chat 3-329 835/1 model=a
			  receipt 10-309 835/1 model=a
			  receipt 12-307 835/1 model=a transport=gateway service=gateway
			  receipt 10-322 835/1 model=a
			  receipt 12-320 835/1 model=a transport=gateway service=gateway`,
		"but a gateway's span does, though it is of the same instrumentation": `
			agent 0-900
			  chat 3-316 835/9 model=a
			  receipt 10-309 835/9 model=a id=resp_a1b2c3d4
			chat 11-308 835/9 model=a service=gateway -> 0/0 error duplicate_call
			  receipt 12-307 835/9 model=a id=resp_a1b2c3d4 transport=gateway service=gateway`,
		"an alias, where the counts agree": `
			agent 0-900
			  chat 0-400 800/5 model=fast
			  receipt 1-399 800/5 model=a`,
		"after its records have been merged": `
			chat 0-100 800/120 -> 800/5 error nested_usage excess error usage_mismatch
			  chat 1-99 800/5 scope=sdk -> 0/0
			    receipt 2-98 800/5`,
		"a layer that is wrong in its input too": `
			chat 0-100 1600/10 model=a -> 0/0 error nested_usage restated error usage_mismatch
			  chat 1-99 800/5 model=a scope=sdk
			    receipt 2-98 800/5 model=a`,
		"a receipt shows two spans of two traces to be one call": `
			agent 0-900
			  chat 0-400 800/5 model=a
			    receipt 2-398 800/5 model=a
			chat 1-399 800/5 model=a scope=sdk -> 0/0 error duplicate_call`,
		"a span that shows the sum of its requests": `
			agent 0-900
			  chat 0-800 1700/12 model=a
			  receipt 1-300 800/5 model=a
			  receipt 400-700 900/7 model=a`,
		"the request of a guardrail that has a span of its own": `
			chat 0-500 800/50 model=a id=resp_a1b2c3d4 -> 800/50 info nested_usage separate
			  chat 1-99 810/2 model=b id=resp_e5f6a7b8 scope=guard
			  receipt 2-98 810/2 model=b id=resp_e5f6a7b8
			  receipt 100-499 800/50 model=a id=resp_a1b2c3d4`,
	})
}

func TestACallCountsForItsReceipts(t *testing.T) {
	check(t, map[string]string{
		"though the smaller figure looks like the start of a stream": `
			chat 0-100 800/120 -> 800/5 error usage_mismatch
			  receipt 1-99 800/5`,
		"cache that is left out": `
			chat 0-100 200/5 cache=600 -> 800/5 error usage_mismatch
			  receipt 1-99 800/5 cache=600`,
		"a wrong count of cache alone": `
			chat 0-100 800/5 cache=60 -> 800/5 error usage_mismatch
			  receipt 1-99 800/5 cache=600`,
		"a span need not have the parts": `
			chat 0-100 800/50
			  receipt 1-99 800/50 cache=600 reasoning=20`,
		"a span with no usage": `
			chat 0-100 -> 800/5 error usage_mismatch
			  receipt 1-99 800/5`,
		"a failure that was billed, though its retry makes it look refused": `
			agent 0-900
			  chat 0-100 error=ValidationError -> 800/5 error usage_mismatch
			    receipt 1-99 800/5
			  chat 110-200 800/9
			    receipt 111-199 800/9`,
		"a billed retry": `
			chat 0-300 800/9 -> 1600/14 error usage_mismatch
			  receipt 1-99 800/5
			  receipt 100-299 800/9`,
		"the earlier rounds of a loop, with the agent's context": `
			agent 0-900
			  chat 0-700 900/7 model=a -> 1700/12 error usage_mismatch
			  receipt 1-300 800/5 model=a
			  receipt 400-699 900/7 model=a`,
		"a refused request replaces nothing": `
			chat 0-300 800/5
			  receipt 1-99 outcome=refused`,
		"and shows that a failure was free": `
			chat 0-100 error=Error
			  receipt 1-99 outcome=refused`,
		"beside an unknown receipt, the larger figure is kept": `
			chat 0-100 800/40
			  receipt 1-99 800/- outcome=cancelled -> 0/0 ? warning usage_missing`,
		"unless the span names the request that was answered": `
			chat 0-300 800/120 id=resp_a1b2c3d4 -> 800/5 error usage_mismatch
			  receipt 1-99 outcome=timed_out -> 0/0 ? warning usage_missing
			  receipt 100-299 800/5 id=resp_a1b2c3d4`,
		"or has its input, whatever the context": `
			agent 0-900
			  chat 0-800 800/120 model=a -> 800/5 error usage_mismatch
			  receipt 1-700 outcome=timed_out -> 0/0 ? warning usage_missing
			  receipt 701-799 800/5 model=a`,
		"a span that shares nothing with its receipt may be of another request": `
			chat 0-100 300/40 model=a -> 800/5 +300/40 warning usage_mismatch
			  receipt 1-99 800/5 model=b`,
	})
}

func TestNoFigureIsAddedToTheReceiptsThatItMayStandFor(t *testing.T) {
	check(t, map[string]string{
		"a total with no call spans": `
			agent 0-900 1700/12
			  receipt 1-300 800/5 -> 0/0 info unrecorded_call
			  receipt 400-700 900/7 -> 0/0 info unrecorded_call`,
		"likewise with no context": `
			agent 0-900 1700/12
			receipt 1-300 800/5 -> 0/0 info unrecorded_call
			receipt 400-700 900/7 -> 0/0 info unrecorded_call`,
		"only what exceeds them is unresolved": `
			agent 0-900 2000/12 -> 0/0 +300/0 warning usage_mismatch
			  receipt 1-300 800/5 -> 800/5 warning unrecorded_call
			  receipt 400-700 900/7 -> 900/7 warning unrecorded_call`,
		"a total of wrong spans raises no doubt": `
			agent 0-900 800/120 -> 0/0 error nested_usage restated
			  chat 0-100 800/120 -> 800/5 error usage_mismatch
			    receipt 1-99 800/5`,
		"a right total over a span that has none": `
			agent 0-900 1700/12 -> 0/0 error nested_usage restated
			  chat 0-300 800/5
			    receipt 1-299 800/5
			  chat 400-700 -> 900/7 error usage_mismatch
			    receipt 401-699 900/7`,
		"a total holds a call that has no span": `
			agent 0-900 1700/12 -> 900/7 error nested_usage restated
			  chat 0-300 800/5
			    receipt 1-299 800/5
			  receipt 401-699 900/7 -> 0/0 info unrecorded_call`,
		"a tool that copies the request before it": `
			agent 0-900
			  receipt 1-300 800/5 -> 800/5 warning unrecorded_call
			  tool 310-400 800/5 -> 0/0 warning mirrored_usage mirrored`,
		"a tool that reports its own request": `
			agent 0-900
			  tool 10-400 800/5 model=a
			    receipt 11-300 800/5 model=a -> 0/0 info unrecorded_call`,
		"a span that was written afterwards": `
			agent 0-900
			  receipt 1-300 800/5 model=a
			  chat 301-301 800/5 model=a`,
		"and one that is wrong is not paired by time": `
			agent 0-900
			  receipt 1-300 800/5 model=a -> 800/5 warning unrecorded_call
			  chat 299-299 800/120 model=a -> 0/0 +0/115 warning usage_mismatch`,
		"a running total of another trace": `
			agent 0-400 800/5 agent=a
			  receipt 1-300 800/5 -> 0/0 info unrecorded_call
			agent 1000-1400 1700/12 agent=a -> 0/0
			  receipt 1001-1300 900/7 -> 900/7 warning unrecorded_call`,
		"and one that has lost its own receipts": `
			agent 0-400 800/5 agent=a
			  receipt 1-300 800/5 -> 0/0 info unrecorded_call
			agent 1000-1400 1700/12 agent=a -> 0/0 +1700/12 warning usage_mismatch`,
		"but not a total that is too small to hold the earlier run": `
			agent 0-400 800/5 agent=a
			  receipt 1-300 800/5 -> 0/0 info unrecorded_call
			agent 1000-1400 700/12 agent=a`,
		"an agent on a model that has no receipts": `
			workflow 0-900
			  agent 0-400 800/5 agent=a model=a
			    receipt 1-300 800/5 model=a -> 0/0 info unrecorded_call
			  agent 500-900 300/40 agent=b model=b`,
	})
}

func TestACallWithNoReceipt(t *testing.T) {
	check(t, map[string]string{
		"counts as it would, if its model has none in the trace": `
			agent 0-900
			  chat 0-300 800/5 model=a
			    receipt 1-299 800/5 model=a
			  chat 400-700 900/7 model=b`,
		"or only in other traces": `
			chat 0-300 800/5 model=a
			  receipt 1-299 800/5 model=a
			chat 0-300 900/7 model=a`,
		"is unresolved if it has": `
			agent 0-900
			  chat 0-300 800/5 model=a
			    receipt 1-299 800/5 model=a
			  chat 400-700 900/7 model=a -> 0/0 +900/7 warning usage_mismatch`,
		"or if a receipt that is left over may be its own": `
			agent 0-900
			  chat 0-800 900/7 model=fast -> 0/0 +900/7 warning usage_mismatch
			  receipt 1-299 800/5 model=a -> 800/5 warning unrecorded_call`,
		"and so are its records in other traces": `
			agent 0-900
			  chat 0-300 800/5 model=a
			    receipt 1-299 800/5 model=a
			  chat 400-700 900/7 model=a id=resp_a1b2c3d4 -> 0/0 +900/7 warning usage_mismatch
			chat 401-699 900/7 model=a id=resp_a1b2c3d4 scope=gateway service=gateway -> 0/0 error duplicate_call`,
	})
}

func TestUnderTheCommandAReceiptMayBeOfAnyService(t *testing.T) {
	check(t, map[string]string{
		"it is paired by time and model": `
			chat 0-400 700/120 model=a service=shop -> 800/5 error usage_mismatch
			receipt 1-399 800/5 model=a service=genaiusage-run`,
		"which the receipt of another service is not": `
			chat 0-400 700/120 model=a service=shop
			receipt 1-399 800/5 model=a service=mail -> 800/5 info unrecorded_call`,
		"a call with none is unresolved if its model has some, as when it came from a cache": `
			chat 0-400 800/5 model=a service=shop
			receipt 1-399 800/5 model=a service=genaiusage-run
			chat 5000-5400 800/5 model=a service=shop -> 0/0 +800/5 warning usage_mismatch`,
		"a span with no usage that took no time has made no request": `
			chat 0-400 800/5 model=a service=shop
			receipt 1-399 800/5 model=a service=genaiusage-run
			chat 5000-5001 model=a service=shop`,
		"a framework's span, where the receipt is beneath an SDK's in another trace": `
			agent 0-500 service=shop
			  chat 0-400 800/5 model=a service=shop
			chat 2-398 800/5 model=a scope=sdk service=shop -> 0/0 error duplicate_call
			  receipt 3-397 800/5 model=a service=genaiusage-run`,
		"a total in one trace, and its calls in another": `
			agent 0-900 1700/4 service=shop -> 0/0 warning usage_mismatch
			agent 50-890 scope=cli service=shop
			  chat 100-400 800/50 model=a scope=cli service=shop
			  chat 500-880 900/70 model=a scope=cli service=shop
			receipt 101-399 800/50 model=a service=genaiusage-run
			receipt 501-879 900/70 model=a service=genaiusage-run`,
		"a span that is dated before its stream": `
			chat 114-149 800/50 model=a service=shop
			receipt 176-391 800/50 model=a service=genaiusage-run`,
		"an agent or a tool that shows no calls is no doubt": `
			agent 0-900 service=shop
			receipt 1-399 800/5 model=a service=genaiusage-run -> 800/5 info unrecorded_call
			tool 400-410 service=shop`,
		"unless none came through while it ran": `
			receipt 1-399 800/5 model=a service=genaiusage-run -> 800/5 info unrecorded_call
			agent 1000-1900 service=shop -> 0/0 ? warning usage_missing`,
		"a total that is written minutes later": `
			receipt 0-400 800/5 model=a service=genaiusage-run -> 0/0 info unrecorded_call
			receipt 500-900 900/7 model=a service=genaiusage-run -> 0/0 info unrecorded_call
			agent 200000-200000 1700/12 service=shop`,
	})
}
