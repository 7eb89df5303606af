package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"syscall"
)

const checkTheProgram = "Check that the program has a tracer provider with an OTLP exporter, that it sets no endpoint in its code, " +
	"that OTEL_SDK_DISABLED and the sampler let spans through, and that it shuts the provider down before it exits."

// runProgram audits what a program exports. If the program fails, its status is the result.
func runProgram(o *options, s streams) (status int, err error) {
	in, listeners, err := openInbox(o, "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	cmd := exec.Command(o.args[0], o.args[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = s.in, s.out, s.err
	cmd.Env = exportingTo("http://"+listeners[0].Addr().String(), os.Environ())
	runErr := runWithSignals(cmd)
	saveErr := in.close()
	if cmd.ProcessState == nil {
		return 0, runErr
	}
	if in.spans == 0 {
		err = in.nothingCame(checkTheProgram)
	} else {
		status, err = conclude(o, in.loader, s)
	}
	if runErr != nil {
		complain(s.err, errors.Join(err, saveErr))
		complain(s.err, fmt.Errorf("%s failed (%w), so it may not have sent all its spans", o.args[0], runErr))
		return statusOf(cmd.ProcessState), nil
	}
	return status, errors.Join(err, saveErr)
}

// exportingTo returns an environment in which a stock exporter sends to the endpoint.
// It leaves the protocol alone, since the receiver takes each.
func exportingTo(endpoint string, environ []string) []string {
	isForAnotherBackend := func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		isOneOf := func(suffix string) bool { return strings.HasSuffix(name, suffix) }
		return strings.HasPrefix(name, "OTEL_EXPORTER_OTLP_") &&
			slices.ContainsFunc([]string{"_ENDPOINT", "_HEADERS", "_CERTIFICATE", "_CLIENT_KEY", "_INSECURE"}, isOneOf)
	}
	direct := strings.TrimPrefix(cmp.Or(os.Getenv("NO_PROXY"), os.Getenv("no_proxy"))+",127.0.0.1", ",")
	environ = append(slices.DeleteFunc(environ, isForAnotherBackend),
		"OTEL_EXPORTER_OTLP_ENDPOINT="+endpoint, "OTEL_EXPORTER_OTLP_INSECURE=true", "NO_PROXY="+direct, "no_proxy="+direct)
	if !strings.Contains(os.Getenv("OTEL_TRACES_EXPORTER"), "otlp") {
		environ = append(environ, "OTEL_TRACES_EXPORTER=otlp")
	}
	return environ
}

// runWithSignals runs cmd, and passes on the signals that ask it to end.
func runWithSignals(cmd *exec.Cmd) error {
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	defer signal.Stop(signals)
	if err := cmd.Start(); err != nil {
		return err
	}
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	for {
		select {
		case err := <-ended:
			return err
		case sig := <-signals:
			// A terminal sends its Ctrl-C to the program too. A second one could cut short its last export.
			if sig != os.Interrupt || !isTerminal(os.Stdin) {
				_ = cmd.Process.Signal(sig) // it may just have ended
			}
		}
	}
}

// statusOf returns the exit status as a shell gives it.
func statusOf(state *os.ProcessState) int {
	if wait, ok := state.Sys().(syscall.WaitStatus); ok && wait.Signaled() {
		return 128 + int(wait.Signal())
	}
	return state.ExitCode()
}
