package receipt

import "strings"

// path is that of a URL, with no slash at its end.
type path string

func (p path) last() string { return string(p[strings.LastIndexByte(string(p), '/')+1:]) }

func (p path) parent() path { return p[:max(strings.LastIndexByte(string(p), '/'), 0)] }

// endsWith reports whether the last segments are these.
func (p path) endsWith(segments string) bool {
	rest, ok := strings.CutSuffix(string(p), segments)
	return ok && (rest == "" || strings.HasSuffix(rest, "/"))
}

// has reports whether any segment is this one.
func (p path) has(segment string) bool { return p.endsWith(segment) || p.after(segment) != "" }

// after returns the segment that follows the given one.
func (p path) after(segment string) string {
	for ; p != ""; p = p.parent() {
		if p.parent().endsWith(segment) {
			return p.last()
		}
	}
	return ""
}

// method splits a last segment such as "gemini-2.5-pro:generateContent", which is how Google names a method.
func (p path) method() (resource, method string) {
	last := p.last()
	if i := strings.LastIndexByte(last, ':'); i >= 0 {
		return last[:i], last[i+1:]
	}
	return last, ""
}

// mayBeBase reports whether p ends as the base URLs of models' APIs do: in a version, a maker's name or nothing.
func (p path) mayBeBase() bool {
	switch last := p.last(); last {
	case "", "beta", "openai", "anthropic", "codex":
		return true
	default:
		return len(last) > 1 && last[0] == 'v' && '0' <= last[1] && last[1] <= '9'
	}
}
