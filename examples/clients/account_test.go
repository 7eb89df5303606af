package clients

import (
	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/testkit/corpus"
	"github.com/genaiusage/genaiusage/internal/testkit/mockprovider"
)

// account is what a run counts for, in a form that can be compared with the mock's ledger.
type account struct {
	ByModel           map[string]tokens
	Unresolved        tokens
	Verified, Unknown int
	// Loud counts the findings above info.
	Loud map[genaiusage.Rule]int
}

// tokens has zero for what is absent, since providers differ in which zeros they write.
type tokens struct{ Input, Output, CacheRead, CacheWrite, Reasoning int64 }

func (t tokens) plus(u genaiusage.Usage) tokens {
	return tokens{
		t.Input + count(u.Input), t.Output + count(u.Output),
		t.CacheRead + count(u.CacheRead), t.CacheWrite + count(u.CacheWrite), t.Reasoning + count(u.Reasoning),
	}
}

func accountOf(calls []genaiusage.Call, findings []genaiusage.Finding) account {
	a := account{ByModel: map[string]tokens{}, Loud: map[genaiusage.Rule]int{}}
	for _, c := range calls {
		if c.Usage != (genaiusage.Usage{}) {
			a.ByModel[c.Model] = a.ByModel[c.Model].plus(c.Usage)
		}
		a.Unresolved = a.Unresolved.plus(c.Unresolved)
		if c.Verified {
			a.Verified++
		}
		if c.Unknown {
			a.Unknown++
		}
	}
	for _, f := range corpus.Loud(findings) {
		a.Loud[f.Rule]++
	}
	return a
}

// accountFor returns the account that is due if the provider answered these calls, and an agent of that style made them.
func accountFor(answered []mockprovider.Call, s style) account {
	var (
		calls    []genaiusage.Call
		findings []genaiusage.Finding
	)
	for _, c := range answered {
		calls = append(calls, genaiusage.Call{Model: c.Model, Usage: c.Usage, Verified: true})
		if rule := s.fault(); rule != "" {
			findings = append(findings, genaiusage.Finding{Rule: rule, Severity: genaiusage.SeverityError})
		}
	}
	return accountOf(calls, findings)
}

// fault returns the rule that each call of such an agent breaks, if any.
func (s style) fault() genaiusage.Rule {
	switch s.figures {
	case tooMuch, tooLittle:
		return genaiusage.RuleUsageMismatch
	case noCallSpans:
		return genaiusage.RuleUnrecordedCall
	}
	return ""
}
