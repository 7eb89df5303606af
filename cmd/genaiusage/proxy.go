package main

import (
	"context"
	"os"

	"github.com/genaiusage/genaiusage/internal/proxy"
)

// receiptTaker is the proxy of a run. It is nil without --receipts.
type receiptTaker struct{ proxy *proxy.Proxy }

func startTaker(in *inbox) (*receiptTaker, error) {
	p, err := proxy.Start(os.Getenv, in)
	return &receiptTaker{p}, err
}

func (t *receiptTaker) environ() []string {
	if t == nil {
		return nil
	}
	return t.proxy.Environ()
}

func (t *receiptTaker) close() {
	if t == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), lastRequests)
	defer cancel()
	t.proxy.Close(ctx)
}
