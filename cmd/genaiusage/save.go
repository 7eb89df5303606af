package main

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"

	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
)

// writeLine writes a request, in protobuf or JSON, as one line of OTLP/JSON.
func writeLine(w io.Writer, request []byte) (err error) {
	if !json.Valid(request) {
		if request, err = toJSON(request); err != nil {
			return fmt.Errorf("a request could not be saved: %w", err)
		}
	}
	var line bytes.Buffer
	if err := json.Compact(&line, request); err != nil {
		return err
	}
	_, err = w.Write(append(line.Bytes(), '\n'))
	return err
}

func toJSON(request []byte) ([]byte, error) {
	var data tracepb.TracesData
	if err := proto.Unmarshal(request, &data); err != nil {
		return nil, err
	}
	for _, resource := range data.GetResourceSpans() {
		for _, scope := range resource.GetScopeSpans() {
			for _, s := range scope.GetSpans() {
				toHex(&s.TraceId, &s.SpanId, &s.ParentSpanId)
				for _, link := range s.GetLinks() {
					toHex(&link.TraceId, &link.SpanId)
				}
			}
		}
	}
	return protojson.MarshalOptions{UseEnumNumbers: true}.Marshal(&data)
}

// toHex makes protojson write ids as OTLP wants them. It writes bytes in base64, so each id
// is replaced by the bytes whose base64 is the id's hex.
func toHex(ids ...*[]byte) {
	for _, id := range ids {
		*id, _ = base64.StdEncoding.DecodeString(hex.EncodeToString(*id)) // an id of the wrong length stays wrong
	}
}
