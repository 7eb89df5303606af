package ledger

import (
	"cmp"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/recent"
)

// batch is the lines that a [Writer] is busy with.
type batch struct {
	// unwritten is what is left of them. After a write that failed half way, it starts within a line.
	unwritten []byte
	needsSync bool
	// upTo is the number of calls that are stored once it is done.
	upTo    int64
	wasSlow atomic.Bool
	// name is that of the ledger, on each line.
	name   string
	stated recent.Map[string, stated]
}

// stated is what the last line of an id has.
type stated struct {
	kind              genaiusage.CallKind
	usage, unresolved genaiusage.Usage
	cost              genaiusage.Cost
	unknown, verified bool
}

// maxStated is how many of the latest calls can still grow. The tracker itself remembers fewer.
const maxStated = 1 << 15

// nameLength is in hex digits.
const nameLength = 12

func newBatch() *batch {
	return &batch{name: newID()[:nameLength], stated: recent.Map[string, stated]{Limit: maxStated}}
}

func (b *batch) isDone() bool { return len(b.unwritten) == 0 && !b.needsSync }

func (b *batch) encode(calls []genaiusage.Call) (err error) {
	for i := range calls {
		b.makeWhole(&calls[i])
		calls[i].Ledger = cmp.Or(calls[i].Ledger, b.name)
		line, failed := calls[i].MarshalJSON()
		if failed != nil {
			err = errors.Join(err, fmt.Errorf("ledger: the call %.40q is left out: %w", calls[i].ID, failed))
			continue
		}
		b.unwritten = append(append(b.unwritten, line...), '\n')
	}
	b.needsSync = len(b.unwritten) > 0
	return err
}

// makeWhole turns an addition into all that is known of its call.
func (b *batch) makeWhole(c *genaiusage.Call) {
	if c.ID == "" {
		c.ID = newID()
	}
	if c.IsAddition {
		before := b.stated.Get(c.ID)
		if before == (stated{}) && c.Kind == genaiusage.KindRequest {
			before.kind = genaiusage.KindRest // its call is under another id
		}
		c.Kind, c.IsAddition = cmp.Or(before.kind, c.Kind), false
		c.Usage, c.Unresolved, c.Cost = c.Usage.Plus(before.usage), c.Unresolved.Plus(before.unresolved), c.Cost.Plus(before.cost)
		c.Unknown, c.Verified = c.Unknown || before.unknown && c.Usage == before.usage, c.Verified || before.verified
	}
	b.stated.Put(c.ID, stated{c.Kind, c.Usage, c.Unresolved, c.Cost, c.Unknown, c.Verified})
}

func newID() string {
	var id [16]byte
	_, _ = rand.Read(id[:]) // it never fails
	return hex.EncodeToString(id[:])
}

func (b *batch) writeTo(out io.Writer) error {
	if len(b.unwritten) > 0 {
		n, err := out.Write(b.unwritten)
		b.unwritten = b.unwritten[n:]
		if err != nil {
			return err
		}
	}
	if file, ok := out.(interface{ Sync() error }); ok && b.needsSync {
		// A pipe or a terminal has nothing to sync.
		if err := file.Sync(); err != nil && !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
	}
	b.needsSync = false
	return nil
}

// surplus is the calls that had no room to wait.
type surplus struct {
	calls      int
	usage      genaiusage.Usage
	start, end time.Time
}

func (s *surplus) add(c *genaiusage.Call) {
	if s.calls == 0 {
		s.start = c.Start
	}
	s.calls, s.end = s.calls+1, c.End
	s.usage = s.usage.Plus(genaiusage.Usage{Input: c.Usage.Input, Output: c.Usage.Output}).Plus(c.Unresolved)
}

// line leaves the tokens unresolved, since another ledger may have those calls.
func (s *surplus) line() genaiusage.Call {
	return genaiusage.Call{
		Kind: genaiusage.KindTotal, Span: genaiusage.SpanRef{Name: fmt.Sprint(s.calls, " calls that could not be written")},
		Start: s.start, End: s.end, Unresolved: s.usage, Unknown: true,
	}
}
