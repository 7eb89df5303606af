// Command genaiusage audits the token accounting of exported traces.
//
//	genaiusage audit [flags] FILE...
//
// docs/command.md describes the formats, the output and the exit status.
package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"

	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/genaiusage/genaiusage/internal/render"
)

const (
	exitOK = iota
	exitFindings
	exitCannotRun
)

func main() {
	if os.Getenv("GOGC") == "" {
		// Nearly all of the heap lives to the end, so room for garbage is wasted.
		debug.SetGCPercent(gcPercent)
	}
	os.Exit(run(os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

const gcPercent = 6

func run(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	o, err := parseFlags(args)
	status := exitOK
	switch {
	case errors.Is(err, pflag.ErrHelp):
		_, err = io.WriteString(stdout, help())
	case err != nil:
		err = fmt.Errorf("%w; see genaiusage --help", err)
	case o.version:
		_, err = fmt.Fprintln(stdout, "genaiusage", version())
	default:
		status, err = audit(o, stdin, stdout, stderr)
	}
	if err != nil {
		_, _ = fmt.Fprintln(stderr, "genaiusage:", render.Escape(err.Error()))
		return exitCannotRun
	}
	return status
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

func isTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}
