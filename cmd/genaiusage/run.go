package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"syscall"

	"github.com/genaiusage/genaiusage/internal/english"
)

const checkTheProgram = "Check that the program has a tracer provider with an OTLP exporter, that it sets no endpoint in its code, " +
	"that its sampler lets spans through, and that it shuts the provider down before it exits."

const tryReceipts = " With --receipts, the provider's own figure needs no tracing."

// runProgram audits what a program exports. If the program fails, its status is the result.
func runProgram(o *options, s streams) (status int, err error) {
	env := environment{keepsSampler: o.sampleRate != 0}
	if err := env.checkJavaOptions(); err != nil {
		return 0, err
	}
	in, listeners, err := openInbox(o, s, "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	if names := env.overruled(); names != nil {
		complain(s.err, fmt.Errorf("this run overrides %s, so that every span comes here and nowhere else", english.List(names...)))
	}
	var baseURLs []string
	if o.receipts {
		baseURLs, err = in.startProxy(o, s.err)
		if err != nil {
			return 0, err
		}
	}
	cmd := exec.Command(o.args[0], o.args[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = s.in, s.out, s.err
	cmd.Env = append(env.exportingTo("http://"+listeners[0].Addr().String()), baseURLs...)
	runErr := runWithSignals(cmd)
	if o.receipts {
		in.closeProxy()
	}
	in.close()
	if cmd.ProcessState == nil {
		return 0, runErr
	}
	if book := s.ledger; runErr != nil && book != nil && book.file != nil && !book.isStream {
		*book = *newOutput(book.flag, book.folder+book.newName())
		complain(s.err, fmt.Errorf("this run failed, so any calls of it are in %s, and not in the place of %s", book.path, o.ledger))
	}
	status, err = in.conclude(o, s, checkTheProgram+cellIf(!o.receipts, tryReceipts))
	saveErr := in.capture.finish(err == nil && runErr == nil)
	err = cmp.Or(err, saveErr)
	if runErr != nil {
		complain(s.err, err)
		complain(s.err, fmt.Errorf("%s failed (%w), so it may not have sent all its spans", o.args[0], runErr))
		return statusOf(cmd.ProcessState), nil
	}
	return status, err
}

// statusOf returns the exit status as a shell gives it.
func statusOf(state *os.ProcessState) int {
	if wait, ok := state.Sys().(syscall.WaitStatus); ok && wait.Signaled() {
		return 128 + int(wait.Signal())
	}
	return state.ExitCode()
}
