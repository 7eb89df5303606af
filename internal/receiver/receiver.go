// Package receiver takes OTLP over HTTP and over gRPC, on one port. It hands on
// each request for traces as it came, and drops metrics and logs.
package receiver

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"mime"
	"net"
	"net/http"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	_ "google.golang.org/grpc/encoding/gzip" // lets exporters compress
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"
)

const (
	// MaxRequest is the size of the largest request, once it is decompressed.
	MaxRequest = 64 << 20
	// maxAtOnce is how many requests are read at a time. Others wait.
	maxAtOnce = 4
	// maxWait is how long a sender may take over a request.
	maxWait = 30 * time.Second
)

// Sink gets what a [Receiver] takes. Its methods are called concurrently.
type Sink interface {
	// Export takes a request for traces, in protobuf or JSON. Its error goes to the sender.
	Export(request []byte) error
	// Lost is told of a request for traces that could not be taken.
	Lost(error)
}

// Receiver serves until it is closed.
type Receiver struct {
	sink  Sink
	http  *http.Server
	grpc  *grpc.Server
	turns chan struct{}
}

// Serve returns a Receiver that serves each listener.
func Serve(sink Sink, listeners ...net.Listener) *Receiver {
	r := &Receiver{sink: sink, turns: make(chan struct{}, maxAtOnce)}
	r.grpc = grpc.NewServer(grpc.UnknownServiceHandler(r.serveGRPC), grpc.MaxRecvMsgSize(MaxRequest))
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	protocols.SetUnencryptedHTTP2(true)
	r.http = &http.Server{Handler: r, Protocols: &protocols, ReadTimeout: maxWait, IdleTimeout: time.Hour, ErrorLog: log.New(io.Discard, "", 0)}
	for _, l := range listeners {
		go func() {
			if err := r.http.Serve(l); !errors.Is(err, http.ErrServerClosed) {
				sink.Lost(err)
			}
		}()
	}
	return r
}

// Close waits for the requests in flight until ctx is done.
func (r *Receiver) Close(ctx context.Context) {
	if r.http.Shutdown(ctx) != nil {
		_ = r.http.Close() // its listeners are closed already
	}
	// Once it holds every turn, no request is with the sink.
	for range maxAtOnce {
		r.turns <- struct{}{}
	}
	r.grpc.Stop()
}

func (r *Receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	select {
	case r.turns <- struct{}{}:
		defer func() { <-r.turns }()
	case <-request.Context().Done():
		return
	}
	mediaType, _, _ := mime.ParseMediaType(request.Header.Get("Content-Type"))
	if strings.HasPrefix(mediaType, "application/grpc") {
		r.grpc.ServeHTTP(w, request)
		return
	}
	if code, err := r.serveOTLP(request, mediaType); err != nil {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		http.Error(w, err.Error(), code)
		return
	}
	w.Header().Set("Content-Type", mediaType)
	if mediaType == "application/json" {
		_, _ = io.WriteString(w, "{}") // the sender has gone
	}
}

func (r *Receiver) serveOTLP(request *http.Request, mediaType string) (code int, err error) {
	path := strings.TrimSuffix(request.URL.Path, "/")
	switch {
	case request.Method != http.MethodPost:
		return http.StatusMethodNotAllowed, errors.New("POST OTLP to /v1/traces")
	case mediaType != "application/json" && !strings.HasSuffix(mediaType, "protobuf"):
		// A web page can send any other type to this port without asking.
		return http.StatusUnsupportedMediaType, errors.New("send application/x-protobuf or application/json")
	case strings.HasSuffix(path, "/v1/metrics"), strings.HasSuffix(path, "/v1/logs"):
		_, err := io.Copy(io.Discard, io.LimitReader(request.Body, MaxRequest))
		return http.StatusBadRequest, err
	case !strings.HasSuffix(path, "/v1/traces") && path != "":
		return http.StatusNotFound, errors.New("POST OTLP to /v1/traces")
	}
	body, err := readBody(request)
	switch {
	case errors.Is(err, errTooLarge):
		r.sink.Lost(err)
		return http.StatusRequestEntityTooLarge, err
	case err != nil:
		r.sink.Lost(err)
		return http.StatusBadRequest, err
	}
	return http.StatusBadRequest, r.sink.Export(body)
}

var errTooLarge = fmt.Errorf("a request is larger than %d MiB: lower OTEL_BSP_MAX_EXPORT_BATCH_SIZE", MaxRequest>>20)

func readBody(request *http.Request) (body []byte, err error) {
	in := io.Reader(request.Body)
	switch encoding := request.Header.Get("Content-Encoding"); encoding {
	case "", "identity":
	case "gzip":
		if in, err = gzip.NewReader(in); err != nil {
			return nil, fmt.Errorf("broken gzip: %w", err)
		}
	default:
		return nil, fmt.Errorf("a request is compressed with %.20q: use gzip or none", encoding)
	}
	if body, err = io.ReadAll(io.LimitReader(in, MaxRequest+1)); len(body) > MaxRequest {
		return nil, errTooLarge
	}
	return body, err
}

// serveGRPC answers the Export method of each of OTLP's services.
func (r *Receiver) serveGRPC(_ any, stream grpc.ServerStream) error {
	method, _ := grpc.MethodFromServerStream(stream)
	if !strings.HasPrefix(method, "/opentelemetry.proto.collector.") {
		return status.Error(codes.Unimplemented, "this receiver takes only OTLP")
	}
	// To an empty message every field is unknown, so it keeps the request's bytes.
	var request emptypb.Empty
	err := stream.RecvMsg(&request)
	switch {
	case !strings.Contains(method, ".trace."):
	case err != nil:
		r.sink.Lost(err)
	default:
		if err := r.sink.Export(request.ProtoReflect().GetUnknown()); err != nil {
			return status.Error(codes.InvalidArgument, err.Error())
		}
	}
	if err != nil {
		return err
	}
	return stream.SendMsg(new(emptypb.Empty))
}
