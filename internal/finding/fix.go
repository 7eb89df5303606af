package finding

import (
	"slices"

	"github.com/genaiusage/genaiusage/internal/dialect"
)

// setting mends a producer's fault at its source. A capture in the corpus shows that each does.
type setting struct {
	applies func(Breach) bool
	fix     string
}

var settings = []setting{{
	func(f Breach) bool {
		return f.Rule == NestedUsage && f.Span.Scope == "strands.telemetry.tracer" && f.Span.Role == dialect.Agent && !f.Span.Counted.Any() && !f.Span.Doubt.Any()
	},
	"Set OTEL_SEMCONV_STABILITY_OPT_IN=gen_ai_usage_on_model_spans_only, so that Strands records usage only on model calls.",
}, {
	func(f Breach) bool {
		const sdk = "com.anthropic.sdk.python"
		return f.Related != nil && f.Span.IsCall && f.Related.IsCall && (f.Span.Scope == sdk) != (f.Related.Scope == sdk) && onlyRightRecord(f).Scope != sdk
	},
	"Set ANTHROPIC_OPEN_TELEMETRY=false, since Anthropic's SDK records each call that your framework records too.",
}, {
	func(f Breach) bool {
		return f.Rule == NestedUsage && f.Related.Has(dialect.Printed) && f.Related.Scope == "litellm" && f.Span.Scope != "litellm"
	},
	"Set USE_OTEL_LITELLM_REQUEST_SPAN=true, so that LiteLLM does not write its usage on your span.",
}, {
	func(f Breach) bool {
		return f.Span.Scope == "openinference.instrumentation.llama_index" && f.Span.IsCall && !f.Span.Usage.Any() && !f.Span.Has(dialect.Failed)
	},
	"On a stream from OpenAI, give the model stream_options={'include_usage': True}.",
}}

// settingFor returns the setting that mends f, if one is known.
func settingFor(f Breach) string {
	if f.Severity > Info {
		if i := slices.IndexFunc(settings, func(s setting) bool { return s.applies(f) }); i >= 0 {
			return settings[i].fix
		}
	}
	return ""
}

// onlyRightRecord returns the one of two records of a call that has its whole figure, if the other lacks that.
func onlyRightRecord(f Breach) Ref {
	a, b := f.Span, f.Related
	if b == nil || !a.IsCall || a.Group != b.Group {
		return Ref{}
	}
	switch whole := a.Group.Full.Pair(); {
	case a.Shown.Same(whole) == b.Shown.Same(whole):
		return Ref{}
	case a.Shown.Same(whole):
		return RefOf(a)
	}
	return RefOf(b)
}

// canBeRepaired reports whether a repair, which sees one trace at a time, could mend f.
func canBeRepaired(f Breach) bool {
	return f.Rule.Repairable && f.Severity == Error && !f.IsMended() && (f.Related == nil || f.Rule == UsageMismatch || f.Related.Account == f.Span.Account)
}

func (f *Finding) appendFix(b []byte) []byte {
	if f.setting != "" {
		return append(b, f.setting...)
	}
	b = f.appendFilled(b, f.Case.Fix)
	if f.Case.Fix == fixLayers && f.right != (Ref{}) {
		b = append(f.right.append(append(b, " Keep it on "...), true), ", since only that span has the right figure."...)
	}
	if f.canBeRepaired && !f.Unrepaired {
		b = append(b, " If that code is not yours, a repair can correct the spans: use the Collector's repair mode, or NewRepairProcessor in Go."...)
	}
	return b
}
