package rules_test

import "testing"

func TestWhetherCacheIsInsideInput(t *testing.T) {
	const proof = "chat 0-100 100/10 cache=400 model=m -> 500/10 error exclusive_usage"
	check(t, map[string]string{
		"the convention is believed": `
			chat 0-100 100/10 cache=40`,
		"a part above its whole is proof for that scope and model in the trace": `
			root 0-900
			  ` + proof + `
			  chat 200-300 100/10 cache=40 model=m -> 140/10 error exclusive_usage
			  chat 400-500 100/10 cache=40 model=other -> 100/10 +40/0 warning exclusive_usage
			  chat 600-700 100/10 cache=40 model=m scope=other`,
		"without scopes, a span of another name may be another producer's": `
			root 0-900
			  chat 0-100 100/10 cache=400 scope= -> 500/10 error exclusive_usage
			  chat 200-300 100/10 cache=40 scope= -> 140/10 error exclusive_usage
			  chat 400-500 100/10 cache=40 scope= name=create -> 100/10 +40/0 warning exclusive_usage`,
		"it is a hint for other traces of the service": `
			` + proof + `
			chat 200-300 100/10 cache=40 model=m -> 100/10 +40/0 warning exclusive_usage
			chat 400-500 100/10 cache=40 model=m service=other`,
		"a total may mix models, so it proves nothing of a call": `
			root 0-900
			  agent 0-100 100/10 cache=400 model=m -> 500/10 error exclusive_usage
			  chat 200-300 100/10 cache=40 model=m -> 100/10 +40/0 warning exclusive_usage`,
		"a second record that has no cache settles nothing": `
			` + proof + `
			chat 200-300 100/10 cache=40 model=m -> 0/0 +40/0 error nested_usage restated warning exclusive_usage
			  chat 200-300 100/10 model=m scope=sdk`,
		"a total that holds more than its parts is in doubt on both sides": `
			chat 0-100 100/10 total=117 -> 100/10 +7/7 warning invalid_usage`,
		"until another record fills the gap": `
			chat 0-100 100/10 total=150 -> 0/0 error nested_usage partial
			  chat 1-99 100/50 scope=sdk`,
	})
}

func TestAProducerThatMayRunTotals(t *testing.T) {
	check(t, map[string]string{
		"a round that could hold the one before it is in doubt": `
			root 0-900
			  chat 0-105 100/10 spring.ai.kind=chat_model
			  chat 100-200 300/30 spring.ai.kind=chat_model -> 200/20 +100/10 warning duplicate_call running_total`,
	})
}
