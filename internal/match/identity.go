package match

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"

	"github.com/genaiusage/genaiusage/internal/dialect"
)

// response is the id that a call is best known by.
type response struct {
	text string
	// worth is higher for one that more observers of the call will have.
	worth responseWorth
	// recurs is whether it has been seen on calls that differ.
	recurs bool
}

type responseWorth uint8

const (
	repeatableID responseWorth = iota + 1
	frameworksID
	providersID
)

func responseOf(f *dialect.Fact) response {
	r := response{text: f.ResponseText()}
	switch {
	case r.text == "":
	case !f.Has(dialect.UniqueID):
		r.worth = repeatableID
	case f.IDForm == 0:
		r.worth = frameworksID
	default:
		r.worth = providersID
	}
	return r
}

func (r *response) take(other response) {
	if other.worth > r.worth {
		*r = other
	}
}

// ResponseID returns the id of the provider's response, if a record has one and its text was kept.
func (c *Call) ResponseID() string { return c.response.text }

// DistrustID notes that the response id of c is on other calls too.
func (c *Call) DistrustID() { c.response.recurs = true }

// IDRecurs reports whether the response id of c looks unique, and m has it on calls that differ.
func (m *Matcher) IDRecurs(c *Call) bool { return c.response.worth > repeatableID && m.recurs(c) }

// IsRest reports whether c is only what a record shows beyond a call that is counted elsewhere.
func (c *Call) IsRest() bool { return c.IsOneCall && !c.IsPart && !c.IsAddition && c.Sum.Calls == 0 }

func (c *Call) hasUniqueID() bool {
	recurs := c.response.recurs || c.Receipt != nil && c.Receipt.first != nil && c.Receipt.first.idRecurs
	return c.response.worth > repeatableID && !recurs && c.IsOneCall && !c.IsRest()
}

// Identity returns an id that is the same wherever and however often the records of c are counted.
// It is a stored format, since ledgers that different releases wrote are read together.
func (c *Call) Identity() string {
	var room [160]byte
	key, span := room[:0], &c.Span
	if c.Receipt != nil {
		span = &c.Receipt.Span // the span that it is counted under depends on who counts
	}
	switch {
	case c.hasUniqueID():
		key = append(append(append(append(key, 'r'), c.response.text...), 0), c.PlainModel...)
	case c.IsPart:
		key = append(append(append(append(key, 'p'), span.Trace[:]...), span.ID[:]...), c.PlainModel...)
	default:
		key = append(append(append(key, 's'), span.Trace[:]...), span.ID[:]...)
	}
	if !span.ID.IsValid() && !c.hasUniqueID() {
		key = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(key, uint64(span.End)), uint64(c.Sum.Total.Pair().Size()))
	}
	sum := sha256.Sum256(key)
	var text [32]byte
	hex.Encode(text[:], sum[:len(text)/2])
	return string(text[:])
}
