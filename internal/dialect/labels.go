package dialect

import (
	"cmp"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"unicode"

	"github.com/genaiusage/genaiusage/internal/modelname"
)

// Labels are the names on a span. Spans that are alike share them.
type Labels struct {
	Names
	Served Served
	// Subject identifies the tool of a tool span, and otherwise the model, without its date.
	Subject ID
	// Reporter identifies the agent whose total this span may show.
	Reporter ID
	// Stem identifies the span's name, less any digits.
	Stem ID
	// Recorder identifies the instrumentation: by its scope, or by its style if that was lost.
	Recorder ID

	toolFlags Flags
	route     route
	habits    habits
}

// Names holds copies of a span's texts, cut to a bounded length.
type Names struct {
	Name, Scope, ScopeVersion, Service string
	Model, Provider, Agent, Tool       string
	// Threshold is the sampling threshold of the trace state, or zero if every
	// trace was kept or the state does not say.
	Threshold uint64

	// asked is the request's model, if Model is the response's. responded is whether it is.
	asked, host string
	responded   bool
	// isAlias is whether the span says that Model is a gateway's own name for a group of models.
	isAlias           bool
	isTool, isReceipt bool
	// style stands for the keys that the span is written with. It is zero unless the scope was lost.
	style uint32
}

// ScopeIsLost reports whether an export dropped the scope of the span.
func (n *Names) ScopeIsLost() bool { return n.style != 0 }

// MayBeRemoteFrom reports whether another scope or another service may have made the two spans.
func (n *Names) MayBeRemoteFrom(other *Names) bool {
	return n.Scope != other.Scope || n.Service != other.Service || n.ScopeIsLost() && n.Service == ""
}

// The limits keep a prompt that was used as a name from being retained. The
// name of a batch lists its tools, and so gets more room.
const (
	maxName     = 256
	maxToolName = 4096
)

// Bounded returns a copy of text that is cut to at most limit bytes and an ellipsis.
func Bounded(text string, limit int) string {
	if len(text) <= limit {
		return strings.Clone(text)
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}

// BoundedName is [Bounded] at the limit of a name.
func BoundedName(name string) string { return Bounded(name, maxName) }

func newLabels(n *Names) *Labels {
	l := &Labels{Names: *n}
	for _, name := range [...]*string{&l.Name, &l.Scope, &l.ScopeVersion, &l.Service, &l.Model, &l.Provider, &l.Agent, &l.asked, &l.host} {
		*name = BoundedName(*name)
	}
	l.Tool = Bounded(n.Tool, maxToolName)
	l.Subject, l.Reporter, l.Recorder = IDOf(modelname.Bare(n.Model)), IDOf(cmp.Or(n.Agent, n.Name)), IDOf(n.Scope)
	l.Stem = IDOf(strings.Map(dropDigit, l.Name))
	if n.ScopeIsLost() {
		verb, _, _ := strings.Cut(l.Name, " ") // the rest is a model or a tool
		l.Recorder = IDOf(strings.Map(dropDigit, verb)) + ID(n.style)
	}
	l.Served = servedOf(&l.Names)
	l.route = routeOf(l.Model, l.Provider)
	l.habits = habitsByNames(n, l.route)
	if n.isTool {
		l.Subject, l.toolFlags = IDOf(n.Tool), flagsOfToolName(n.Tool)
	}
	return l
}

func dropDigit(r rune) rune {
	if unicode.IsDigit(r) {
		return -1
	}
	return r
}

// labelCache remembers recent labels, so that copying a span's names seldom
// allocates. Each set of names may stand in one of four places.
type labelCache [1024][4]atomic.Pointer[Labels]

func (c *labelCache) labelsOf(n *Names) *Labels {
	hash := IDOf(n.Name) + 3*IDOf(n.Model) + 5*IDOf(n.Agent) + 7*IDOf(n.Tool) + 9*IDOf(n.Service)
	places := &c[(uint64(hash>>8)+uint64(len(n.Scope)))%uint64(len(c))]
	free := -1
	for i := range places {
		l := places[i].Load()
		if l == nil {
			free = i
			break
		}
		if l.Names == *n {
			return l
		}
	}
	if free < 0 {
		free = rand.IntN(len(places))
	}
	l := newLabels(n)
	places[free].Store(l)
	return l
}
