package rules_test

import "testing"

func TestACallThatFailed(t *testing.T) {
	check(t, map[string]string{
		"is unknown without a cause": `
			chat 0-100 error=Error` + isUnknown,
		"was not billed if the provider refused it": `
			chat 0-100 error=429`,
		"or if a retry follows within two minutes": `
			root 0-900
			  chat 0-100 error=Error
			  chat 120100-120200 100/10`,
		"but no later": `
			root 0-900
			  chat 0-100 error=Error` + isUnknown + `
			  chat 120101-120200 100/10`,
		"a retry may begin as the attempt ends": `
			root 0-900
			  chat 0-100 error=Error
			  chat 90-200 100/10`,
		"a call that began earlier is a hedge": `
			root 0-900
			  chat 0-100 error=Error` + isUnknown + `
			  chat 89-200 100/10`,
		"times may be too coarse to order them": `
			root 0-900
			  chat 5-5 error=Error
			  chat 5-5 100/10`,
		"a cancelled call is billed in spite of a retry": `
			root 0-900
			  chat 0-100 error=canceled` + isUnknown + `
			  chat 200-300 100/10`,
		"another instrumentation may have seen the refusal": `
			root 0-9000
			  chat 0-1000 error=Error
			  chat 60-940 error=429 scope=sdk`,
		"if it saw the same attempt": `
			root 0-9000
			  chat 0-1000 error=Error` + isUnknown + `
			  chat 61-940 error=429 scope=sdk`,
	})
}

func TestAnAgentWithoutUsage(t *testing.T) {
	check(t, map[string]string{
		"worked if a tool ran it for as long as a call takes": `
			agent 0-900
			  chat 0-100 100/10
			  tool 200-800
			    agent 300-350 agent=b` + isUnknown,
		"and not if it came back sooner": `
			agent 0-900
			  chat 0-100 100/10
			  tool 200-800
			    agent 300-349 agent=b`,
		"worked if it ran a tool": `
			agent 0-900 agent=a
			  agent 200-800 agent=b` + isUnknown + `
			    tool 300-400
			  chat 810-900 100/10`,
		"may merely hand off otherwise": `
			agent 0-900 agent=a
			  agent 200-800 agent=b
			    step 300-400
			  chat 810-900 100/10`,
		"is covered by the total of a workflow": `
			workflow 0-900 100/10
			  agent 0-900 agent=b model=m`,
		"or by that of its own outer layer": `
			agent 0-900 100/10 agent=a
			  agent 0-900 agent=a model=m`,
		"but not by that of its lead": `
			agent 0-900 100/10 agent=a
			  agent 0-900 agent=b model=m` + isUnknown,
		"may have its calls beside it": `
			root 0-900
			  agent 0-900 agent=a model=m
			  chat 100-200 100/10`,
		"unless those are another agent's": `
			root 0-900
			  agent 0-900 agent=a model=m` + isUnknown + `
			  agent 0-900 agent=b
			    chat 100-200 100/10`,
	})
}

func TestAToolThatLostItsParent(t *testing.T) {
	check(t, map[string]string{
		"tells of a lost call": `
			chat 0-100 100/10
			  tool 151-200 lost=1` + isUnknown,
		"unless it follows a call at once": `
			chat 0-100 100/10
			  tool 150-200 lost=1`,
		"or a call lost the same parent": `
			root 0-900
			  chat 0-100 100/10 lost=1
			  tool 500-600 lost=1`,
		"embeddings ask for no tool": `
			root 0-900
			  embed 0-100 100/- lost=1
			  tool 500-600 lost=1` + isUnknown,
	})
}

func TestAnHTTPSpanMayBeTheOnlySignOfACall(t *testing.T) {
	const url = " url=https://example.com/v1/chat/completions"
	check(t, map[string]string{
		"a request that succeeded, with no record": `
			agent 0-900
			  POST 0-100 status=200` + url + ` -> 0/0 ? warning usage_missing
			  chat 200-300 100/10
			    POST 201-299 status=200` + url,
		"also in a service that has no GenAI span": `
			handler 0-900
			  POST 0-100 status=200 url=https://example.com/v1beta/models/m:generateContent?key=k -> 0/0 ? warning usage_missing`,
		"two layers of HTTP are one request": `
			agent 0-900
			  POST 0-100 status=200` + url + ` -> 0/0 ? warning usage_missing
			    POST 1-99 status=200` + url,
		"its record may stand beside it, or be written afterwards": `
			agent 0-900
			  POST 1-99 status=200` + url + `
			  chat 0-100 100/10
			  POST 200-300 status=200` + url + `
			  chat 301-301 200/20`,
		"a total may be its record": `
			agent 0-900 100/10
			  POST 0-100 status=200` + url,
		"so may a receipt": `
			handler 0-900
			  POST 0-100 status=200` + url + `
			    receipt 1-99 100/10 -> 100/10 info unrecorded_call`,
		"a root has lost its context": `
			chat 0-100 100/10
			POST 1-99 status=200` + url,
		"other requests are no calls": `
			chat 0-900 100/10
			agent 0-900 200/20 model=n
			handler 0-900
			  POST 0-100 status=200 url=https://example.com/v1/messages/count_tokens
			  POST 0-100 status=429` + url + `
			  GET 0-100 status=200` + url,
		"an attempt that timed out before the retry": `
			chat 0-900 100/10
			  POST 0-500 error=ReadTimeout` + url + ` -> 0/0 ? warning usage_missing
			  POST 600-899 status=200` + url,
		"or that a gateway gave up on": `
			chat 0-900 100/10
			  POST 0-500 status=504` + url + ` -> 0/0 ? warning usage_missing
			  POST 600-899 status=200` + url,
		"but not one that was refused": `
			chat 0-900 100/10
			  POST 0-500 status=429 error=429` + url + `
			  POST 600-899 status=200` + url,
		"a call that is unknown already is so once": `
			chat 0-500 error=timeout -> 0/0 ? warning usage_missing
			  POST 0-500 error=ReadTimeout` + url,
	})
}

func TestAFigureThatIsNotWhole(t *testing.T) {
	check(t, map[string]string{
		"no prompt is empty": `
			chat 0-100 0/140 -> 0/140 ? warning usage_missing`,
		"unless it is all cache": `
			chat 0-100 0/140 cache=900 -> 900/140 error exclusive_usage`,
		"a stream that failed with no finish reason": `
			chat 0-100 700/40 stream=true error=ValueError -> 700/40 ? warning usage_missing`,
		"or whose producer is known to write one": `
			chat 0-100 700/2 stream=true scope=opentelemetry.instrumentation.genai.anthropic -> 700/2 ? warning usage_missing`,
		"or has written one in this trace": `
			agent 0-900
			  chat 0-100 600/50 stream=true finish=stop
			  chat 200-300 700/2 stream=true -> 700/2 ? warning usage_missing`,
		"other producers may never write one": `
			chat 0-100 700/40 stream=true`,
		"another record may have it": `
			chat 0-100 700/40 stream=true finish=stop -> 0/0 error nested_usage restated
			  chat 1-99 700/40 stream=true scope=com.anthropic.sdk.python`,
	})
}

func TestRecordsThatDifferInTheirCacheAreNotAddedUp(t *testing.T) {
	check(t, map[string]string{
		"only one of two shows what both leave out": `
			handler 0-900
			  chat 0-200 1630/396 total=3171 model=claude -> 2775/396 error exclusive_usage
			  chat 5-195 1630/396 model=other scope=sdk -> 0/0 error duplicate_call`,
		"one output at one time, under two names for the model": `
			handler 0-900
			  chat 0-200 2775/396 model=fast
			  chat 5-195 1630/396 model=other scope=sdk -> 0/0 +1630/396 warning duplicate_call`,
		"a note that is written afterwards lacks the cache": `
			agent 0-900
			  chat 0-200 1171/87 write=256
			  chat 300-300 915/87 write=256 name=record_usage -> 0/0 error duplicate_call restated`,
		"or has what the call lacks": `
			agent 0-900
			  chat 0-200 915/87 write=256
			  chat 300-300 1171/87 write=256 name=record_usage -> 0/0 +256/0 warning duplicate_call`,
	})
}

func TestATotalAndItsCallsInAnotherTrace(t *testing.T) {
	check(t, map[string]string{
		"another scope has a run with its input": `
			agent 0-1000 2551/4 -> 0/0 +2551/4 warning duplicate_call
			agent 100-990 scope=cli
			  chat 200-500 1172/85 scope=cli
			  chat 600-900 1379/102 scope=cli`,
		"a gateway links to the HTTP span of its caller": `
			agent 0-1000
			  chat 100-900 2210/64
			chat 130-870 2210/64 scope=gateway service=gateway link=1 -> 0/0 error duplicate_call`,
		"also where the call is verified": `
			agent 0-1000
			  chat 100-900 2210/64
			    receipt 101-899 2210/64
			chat 130-870 2210/64 scope=gateway service=gateway link=1 -> 0/0 error duplicate_call`,
		"a producer that keeps lifetime totals": `
			agent 0-1000 5260/396 name=crewai.workflow
			agent 1000-2000 9000/700 name=crewai.workflow -> 3740/304 +5260/396`,
	})
}
