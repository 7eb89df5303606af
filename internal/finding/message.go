package finding

import (
	"strconv"
	"strings"

	"github.com/genaiusage/genaiusage/internal/dialect"
	"github.com/genaiusage/genaiusage/internal/english"
	"github.com/genaiusage/genaiusage/internal/figure"
)

// Message returns what was seen, what a dashboard will show, and the fix.
func (f *Finding) Message() string {
	message, _ := f.MessageAndFix()
	return message
}

// MessageAndFix also returns the end of the message, which says what the user can do.
func (f *Finding) MessageAndFix() (message, fix string) {
	b := append(f.appendFilled(make([]byte, 0, 640), f.Case.Seen), ' ')
	if f.Mended {
		b = append(b, "A repair has mended this, so a dashboard counts these tokens once."...)
	} else {
		b = f.appendFilled(b, f.Case.Effect)
	}
	if f.Unrepaired {
		b = append(b, " The span had been exported before this was known, so it could not be repaired."...)
	}
	b = append(b, " Fix: "...)
	message = string(f.appendFix(b))
	return message, message[len(b):]
}

// appendFilled appends a text of the rules, with what each name in braces stands for.
func (f *Finding) appendFilled(b []byte, text string) []byte {
	for {
		before, rest, found := strings.Cut(text, "{")
		b = append(b, before...)
		if !found {
			return b
		}
		name, after, _ := strings.Cut(rest, "}")
		b, text = f.appendNamed(b, name), after
	}
}

func (f *Finding) appendNamed(b []byte, name string) []byte {
	switch name {
	case "Span":
		return f.Span.append(append(b, "The span "...), true)
	case "related":
		return f.Related.append(b, f.Related.Scope != f.Span.Scope)
	case "shown":
		return appendTokens(b, f.Shown)
	case "compared":
		return appendTokens(b, f.Compared)
	case "counted":
		return appendTokens(b, f.Usage.Pair())
	case "stake":
		return appendTokens(b, f.AtStake)
	case "too many":
		return f.appendTooMany(b)
	case "parts":
		return append(b, f.parts()...)
	case "billed":
		if !f.Compared.Any() {
			return append(b, "whose usage is unknown"...)
		}
		return appendTokens(append(b, "that was billed "...), f.Compared)
	case "details":
		return append(b, f.details()...)
	case "their whole":
		return append(b, f.wholes()...)
	case "unread":
		return appendQuoted(append(english.AppendNumber(b, f.Unread.Count), " tokens under "...), f.Unread.Key)
	case "call id":
		if f.CallID == "" {
			return append(b, "the same call id"...)
		}
		return appendQuoted(append(b, "the call id "...), f.CallID)
	}
	return append(b, "{"+name+"}"...)
}

func (f *Finding) appendTooMany(b []byte) []byte {
	switch {
	case f.IsDoubled:
		return append(appendTokens(append(b, "that usage as "...), f.Shown.Plus(f.Shown)), ", which is twice the bill"...)
	case !f.AtStake.Any():
		return append(b, "too much"...)
	}
	return append(appendTokens(b, f.AtStake), " too many"...)
}

// parts names what lies between the figure that a span shows and the right one.
func (f *Finding) parts() string {
	if names := partsBetween(f.Shown, &f.Usage); names != nil {
		return english.List(names...)
	}
	return "tokens that the provider lists apart"
}

var partNames = [figure.Counters]string{figure.CacheRead: "cache reads", figure.CacheWrite: "cache writes", figure.Reasoning: "reasoning tokens"}

// partsBetween returns nil unless the parts of u are all that shown differs by.
func partsBetween(shown figure.Pair, u *figure.Figure) (names []string) {
	switch in := shown.In.Distance(u[figure.Input]); in {
	case 0:
	case u[figure.CacheRead].N():
		names = append(names, partNames[figure.CacheRead])
	case u[figure.CacheWrite].N():
		names = append(names, partNames[figure.CacheWrite])
	case u.Cache():
		names = append(names, partNames[figure.CacheRead], partNames[figure.CacheWrite])
	default:
		return nil
	}
	switch out := shown.Out.Distance(u[figure.Output]); out {
	case 0:
		return names
	case u[figure.Reasoning].N():
		return append(names, partNames[figure.Reasoning])
	}
	return nil
}

// details sets each part that a span has wrong beside the provider's.
func (f *Finding) details() string {
	var wrong []string
	for i, off := range f.written.Misstates(&f.Usage) {
		if off.OK() {
			wrong = append(wrong, english.Number(f.written[i].N())+" "+partNames[i]+" where the provider stated "+english.Number(f.Usage[i].N()))
		}
	}
	return english.List(wrong...)
}

// wholes names the counts that are off.
func (f *Finding) wholes() string {
	var keys []string
	for i, shown := range [...]figure.Count{f.Shown.In, f.Shown.Out} {
		if shown.Distance(f.Usage[i]) > 0 {
			keys = append(keys, string(dialect.Standard[i]))
		}
	}
	return english.List(keys...)
}

// appendTokens appends "1,200 input and 80 output tokens", leaving out what is absent.
func appendTokens(b []byte, p figure.Pair) []byte {
	last := p.Out
	switch {
	case !p.Any():
		return append(b, "no usage"...)
	case !p.Out.OK():
		b, last = append(english.AppendNumber(b, p.In.N()), " input token"...), p.In
	case p.In.OK():
		b = append(english.AppendNumber(b, p.In.N()), " input and "...)
		fallthrough
	default:
		b = append(english.AppendNumber(b, p.Out.N()), " output token"...)
	}
	if last.N() == 1 && (!p.In.OK() || !p.Out.OK()) {
		return b
	}
	return append(b, 's')
}

func (r Ref) append(b []byte, withScope bool) []byte {
	if r.Name == "" {
		return append(b, r.ID.String()...)
	}
	b = appendQuoted(b, r.Name)
	if withScope && r.Scope != "" {
		b = appendQuoted(append(b, " from "...), r.Scope)
	}
	return b
}

// appendQuoted is strconv.AppendQuote, which is slow, with a short cut for plain text.
func appendQuoted(b []byte, s string) []byte {
	for i := range len(s) {
		if c := s[i]; c < ' ' || c > '~' || c == '"' || c == '\\' {
			return strconv.AppendQuote(b, s)
		}
	}
	return append(append(append(b, '"'), s...), '"')
}
