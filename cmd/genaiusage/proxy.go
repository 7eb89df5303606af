package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/genaiusage/genaiusage/internal/english"
	"github.com/genaiusage/genaiusage/internal/proxy"
	"github.com/genaiusage/genaiusage/receipt"
)

// startProxy gives the inbox a proxy, and returns the variables that lead a program to it.
func (in *inbox) startProxy(o *options, warnings io.Writer) (variables []string, err error) {
	var opts []receipt.Option
	if o.streamUsage {
		opts = append(opts, receipt.WithStreamUsage())
	}
	in.proxy, err = proxy.Start(proxy.Environment{Get: os.Getenv, Folders: foldersOf(o.args)}, in, opts...)
	if err != nil {
		return nil, err
	}
	if names := in.proxy.LeftToFiles(); names != nil {
		complain(warnings, fmt.Errorf("a .env file sets %s, so those calls go past the proxy; export the value to have them verified", english.List(names...)))
	}
	return in.proxy.Environ(), nil
}

// foldersOf returns the working folder, and that of each script which the command names.
func foldersOf(command []string) (folders []string) {
	for _, arg := range append([]string{"."}, command...) {
		path, absErr := filepath.Abs(arg)
		switch info, err := os.Stat(path); {
		case absErr != nil || err != nil:
		case info.IsDir():
			folders = append(folders, path)
		default:
			folders = append(folders, filepath.Dir(path))
		}
	}
	return folders
}

// closeProxy has its own time for the requests in flight, so that the last spans still have theirs.
func (in *inbox) closeProxy() {
	ctx, cancel := context.WithTimeout(context.Background(), lastRequests)
	defer cancel()
	in.proxy.Close(ctx)
	in.mu.Lock()
	defer in.mu.Unlock()
	if !in.receipts.hasAny() {
		in.noReceipts = whyNone(in.proxy)
	}
}

// whyNone says why a proxy may have made no receipt.
func whyNone(p *proxy.Proxy) string {
	if n := p.Forwarded(); n > 0 {
		return "The proxy passed on " + english.Plural(n, "request") + ", but none that a model is billed for."
	}
	text := "No request came through the proxy. " + whyNoReceipt
	if names := p.LeftAlone(); names != nil {
		text += " This run did not set " + english.List(names...) + ", since the program might then have gone to another server than it is meant to."
	}
	return text
}
