package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/genaiusage/genaiusage/internal/english"
	"github.com/genaiusage/genaiusage/internal/proxy"
	"github.com/genaiusage/genaiusage/internal/receiver"
)

// inbox feeds a loader with the requests of a receiver.
type inbox struct {
	mu sync.Mutex
	*loader
	receiver *receiver.Receiver
	capture  capture
	// proxy is nil without --receipts.
	proxy *proxy.Proxy
}

// openInbox starts to receive on each address.
func openInbox(o *options, s streams, addresses ...string) (in *inbox, listeners []net.Listener, err error) {
	in = &inbox{loader: newLoader(o), capture: capture{out: s.save, warnings: s.err}}
	for _, address := range addresses {
		l, err := new(net.ListenConfig).Listen(context.Background(), "tcp", address)
		if err != nil {
			return nil, nil, fmt.Errorf("%w; name another address, such as localhost:14318", err)
		}
		listeners = append(listeners, l)
	}
	in.receiver = receiver.Serve(in, listeners...)
	return in, listeners, nil
}

func (in *inbox) Export(request []byte) (rejected int, err error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.requests++
	if string(bytes.TrimSpace(request)) == "{}" {
		return 0, nil // as a file, this would be about something else
	}
	spans, gaps := in.spans, in.gapCount
	err = in.readStream(fmt.Sprint("request ", in.requests), bytes.NewReader(request))
	if in.spans > spans {
		in.capture.add(request)
	}
	return in.gapCount - gaps, err
}

func (in *inbox) Lost(err error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	err = fmt.Errorf("a request was refused: %w", err)
	in.noteGap(err)
	in.capture.noteLoss(err)
}

func (in *inbox) count() int {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.spans
}

// lastRequests is how long the requests that are in flight may take at the end.
const lastRequests = 5 * time.Second

func (in *inbox) close() {
	ctx, cancel := context.WithTimeout(context.Background(), lastRequests)
	defer cancel()
	in.receiver.Close(ctx)
}

// conclude reports on what has come. If nothing has, its error ends in what to check.
func (in *inbox) conclude(o *options, s streams, check string) (status int, err error) {
	switch {
	case in.spans > 0:
		return conclude(o, in.loader, s)
	case in.gaps != nil:
		return 0, fmt.Errorf("no span could be read: %s", in.gaps[0])
	}
	return 0, fmt.Errorf("no span came, so nothing was checked. %s", strings.TrimSpace(in.noReceipts+" "+check+tryInstrumenting))
}

const tryInstrumenting = " A Python program that sets up no tracing can get it from opentelemetry-instrument, as in genaiusage run -- opentelemetry-instrument python agent.py."

// defaultAddresses are where exporters send by default, over gRPC and over HTTP.
var defaultAddresses = []string{"localhost:4317", "localhost:4318"}

func addressesOf(args []string) []string {
	if len(args) == 0 {
		return defaultAddresses
	}
	if !strings.Contains(args[0], ":") {
		return []string{"localhost:" + args[0]}
	}
	return args
}

// listen receives until a signal asks it to end, and then reports.
func listen(o *options, s streams) (status int, err error) {
	signals := catchSignals()
	in, listeners, err := openInbox(o, s, addressesOf(o.args)...)
	if err != nil {
		return 0, err
	}
	for _, l := range listeners {
		_, _ = fmt.Fprintf(s.err, "Listening on http://%s for OTLP over HTTP and gRPC.\n", l.Addr())
	}
	_, _ = fmt.Fprintln(s.err, "Press Ctrl-C for the report.")
	in.showCount(signals, s.err)
	letInterrupt()
	in.close()
	status, err = in.conclude(o, s, "Is OTEL_EXPORTER_OTLP_ENDPOINT set to http://"+listeners[0].Addr().String()+" in the service, and can it reach that address?")
	saveErr := in.capture.finish(err == nil)
	return status, cmp.Or(err, saveErr)
}

// showCount writes the number of spans whenever it has changed, until a signal comes.
func (in *inbox) showCount(signals <-chan os.Signal, w io.Writer) {
	format, every := "%s received\n", time.Second
	if isTerminal(w) {
		format, every = "\r%s received", 200*time.Millisecond
		defer func() { _, _ = fmt.Fprintln(w) }()
	}
	for shown := 0; ; {
		select {
		case <-signals:
			return
		case <-time.After(every):
		}
		if n := in.count(); n != shown {
			shown = n
			_, _ = fmt.Fprintf(w, format, english.Plural(n, "span"))
		}
	}
}
