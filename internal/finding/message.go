package finding

import (
	"strconv"

	"github.com/genaiusage/genaiusage/internal/rules"
)

// Message returns what was seen, what it does to a sum, and the fix.
func (f *Finding) Message() string {
	b := append(f.appendSeen(make([]byte, 0, 512)), ". "...)
	if f.Mended {
		b = append(b, "A repair has mended this, so a flat sum counts these tokens once."...)
	} else {
		b = append(b, f.Case.Problem...)
	}
	if f.Unrepaired {
		b = append(b, " The span had left before this evidence came, so it could not be repaired."...)
	}
	return string(append(append(b, " Fix: "...), f.Case.Fix...))
}

func (f *Finding) appendSeen(b []byte) []byte {
	b = f.Span.append(b)
	if f.Shown.Any() {
		b = f.Shown.Append(append(b, " shows "...))
	}
	if u := f.Unread; u != nil {
		b = appendQuoted(append(strconv.AppendInt(append(b, " with "...), u.Count, 10), " tokens under "...), u.Key)
	}
	if f.CallID != "" {
		b = appendQuoted(append(b, ", call id "...), f.CallID)
	}
	if f.Related != (Ref{}) {
		b = f.appendRelated(b)
	}
	if f.Counted.Any() && f.Counted != f.Shown {
		b = f.Counted.Append(append(b, "; it counts for "...))
	}
	if f.Unresolved.Any() {
		b = f.Unresolved.Append(append(b, "; unresolved: "...))
	}
	return b
}

func (f *Finding) appendRelated(b []byte) []byte {
	b = f.Related.append(append(append(append(b, ", "...), f.Case.Lead...), ' '))
	switch {
	case f.Rule == rules.NestedUsage:
		return f.Compared.Append(append(b, "; beneath it are "...))
	case f.Compared.Any() && f.Case.Lead == "beside":
		return f.Compared.Append(append(b, " with "...))
	}
	return b
}

func (r Ref) append(b []byte) []byte {
	if r.Name == "" {
		return append(append(b, "span "...), r.ID.String()...)
	}
	b = appendQuoted(b, r.Name)
	if r.Scope != "" {
		b = append(appendQuoted(append(b, " (scope "...), r.Scope), ')')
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
