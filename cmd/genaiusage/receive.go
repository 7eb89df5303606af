package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/genaiusage/genaiusage/internal/english"
	"github.com/genaiusage/genaiusage/internal/receiver"
)

// inbox feeds a loader with the requests of a receiver.
type inbox struct {
	mu sync.Mutex
	*loader
	receiver *receiver.Receiver
	// saved is nil unless the spans are to be kept.
	saved   *os.File
	saveErr error
}

// openInbox starts to receive on each address.
func openInbox(o *options, addresses ...string) (in *inbox, listeners []net.Listener, err error) {
	in = &inbox{loader: newLoader(o)}
	for _, address := range addresses {
		l, err := new(net.ListenConfig).Listen(context.Background(), "tcp", address)
		if err != nil {
			return nil, nil, fmt.Errorf("%w; name another address, such as localhost:14318", err)
		}
		listeners = append(listeners, l)
	}
	if o.save != "" {
		// Only its owner can read it, since spans may hold prompts.
		if in.saved, err = os.OpenFile(o.save, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600); err != nil {
			return nil, nil, err
		}
	}
	in.receiver = receiver.Serve(in, listeners...)
	return in, listeners, nil
}

func (in *inbox) Export(request []byte) error {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.requests++; string(bytes.TrimSpace(request)) == "{}" {
		return nil // as a file, this would be about something else
	}
	spans := in.spans
	if err := in.read(fmt.Sprint("request ", in.requests), bytes.NewReader(request)); err != nil {
		in.noteGap(err)
		return err
	}
	if in.saved != nil && in.saveErr == nil && in.spans > spans {
		in.saveErr = writeLine(in.saved, request)
	}
	return nil
}

func (in *inbox) Lost(err error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.noteGap(fmt.Errorf("a request was refused: %w", err))
}

func (in *inbox) count() int {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.spans
}

// lastRequests is how long the requests that are in flight may take at the end.
const lastRequests = 5 * time.Second

// close stops receiving, and returns any error in saving.
func (in *inbox) close() error {
	ctx, cancel := context.WithTimeout(context.Background(), lastRequests)
	defer cancel()
	if in.receiver.Close(ctx); in.saved == nil {
		return nil
	}
	return errors.Join(in.saveErr, in.saved.Close())
}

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

// listen receives until it is interrupted, and then reports.
func listen(o *options, s streams) (status int, err error) {
	interrupted, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	in, listeners, err := openInbox(o, addressesOf(o.args)...)
	if err != nil {
		return 0, err
	}
	for _, l := range listeners {
		_, _ = fmt.Fprintf(s.err, "Listening on http://%s for OTLP over HTTP and gRPC.\n", l.Addr())
	}
	_, _ = fmt.Fprintln(s.err, "Press Ctrl-C for the report.")
	in.showCount(interrupted, s.err)
	stop() // a second Ctrl-C ends the process
	saveErr := in.close()
	if in.spans == 0 {
		return 0, in.nothingCame("Is OTEL_EXPORTER_OTLP_ENDPOINT set to http://" + listeners[0].Addr().String() + " in the service, and can it reach that address?")
	}
	status, err = conclude(o, in.loader, s)
	return status, errors.Join(err, saveErr)
}

// showCount writes the number of spans whenever it has changed, until ctx is done.
func (in *inbox) showCount(ctx context.Context, w io.Writer) {
	format, every := "%s received\n", time.Second
	if isTerminal(w) {
		format, every = "\r%s received", 200*time.Millisecond
		defer func() { _, _ = fmt.Fprintln(w) }()
	}
	for shown := 0; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(every):
		}
		if n := in.count(); n != shown {
			shown = n
			_, _ = fmt.Fprintf(w, format, english.Plural(n, "span"))
		}
	}
}

func (in *inbox) nothingCame(check string) error {
	if in.gaps != nil {
		return fmt.Errorf("no span could be read: %s", in.gaps[0])
	}
	return fmt.Errorf("no span came, so nothing was checked. %s", check)
}
