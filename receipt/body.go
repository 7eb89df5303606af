package receipt

import (
	"context"
	"io"
	"sync"

	"github.com/genaiusage/genaiusage/internal/receiptspan"
	"github.com/genaiusage/genaiusage/internal/reply"
)

// body shows a reader the bytes that the caller reads, and ends the receipt.
type body struct {
	source io.ReadCloser

	// mu is not held while source is read, so that Close can interrupt that. It is held
	// while the receipt ends, so that neither Read nor Close returns before it has.
	mu       sync.Mutex
	exchange *exchange
	// reader is nil once the receipt has ended.
	reader       *reply.Reader
	stopWatching func() bool
}

func watchBody(source io.ReadCloser, x *exchange, reader *reply.Reader) *body {
	b := &body{source: source, exchange: x, reader: reader}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.stopWatching = context.AfterFunc(x.ctx, b.abandon)
	return b
}

func (b *body) Read(p []byte) (int, error) {
	n, err := b.source.Read(p)
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.reader == nil {
		return n, err
	}
	b.reader.Add(p[:n])
	switch {
	case b.reader.IsOver() || err == io.EOF: //nolint:errorlint // a wrapped EOF is no proper end
		b.end(true, receiptspan.NoUsage)
	case err != nil:
		b.end(false, outcomeOfError(b.exchange.ctx, err))
	}
	return n, err
}

// Close ends the receipt first, or a Read that it interrupts would take that for a broken connection.
func (b *body) Close() error {
	b.abandon()
	return b.source.Close()
}

func (b *body) abandon() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.reader != nil {
		b.end(false, outcomeOfError(b.exchange.ctx, context.Canceled))
	}
}

func (b *body) end(isWhole bool, ifUnfinished receiptspan.Outcome) {
	x, reader := b.exchange, b.reader
	b.exchange, b.reader = nil, nil
	b.stopWatching()
	x.endRead(reader.End(isWhole), ifUnfinished)
}
