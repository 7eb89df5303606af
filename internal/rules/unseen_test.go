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
