// Command genaiusage audits the token accounting of traces.
//
//	genaiusage audit [flags] FILE...
//	genaiusage run [flags] -- COMMAND...
//	genaiusage listen [flags] [ADDRESS]
//
// docs/command.md describes the flags, the output and the exit status.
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
	paceGC(0)
	surviveClosedPipes()
	os.Exit(execute(os.Args[1:], streams{in: os.Stdin, out: os.Stdout, err: os.Stderr}))
}

// paceGC leaves about a hundred megabytes for garbage, however many spans are held. Nearly
// all of the heap lives to the end, so room that grew with it would be wasted. The
// soft limit is for a large document, which fills the heap before it gives a span.
func paceGC(spans int) {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(600<<20 + 2000*int64(spans))
		debug.SetGCPercent(max(40_000_000/max(spans, 8*gcStep), 10))
	}
}

// gcStep is the number of spans after which the pace is set anew.
const gcStep = 1 << 14

// streams are the process's own, and the files that it writes.
type streams struct {
	in       io.Reader
	out, err io.Writer
	files
}

var commands = map[string]func(*options, streams) (status int, err error){"audit": audit, "run": runProgram, "listen": listen}

func execute(args []string, s streams) int {
	o, err := parseFlags(args)
	status := exitOK
	switch {
	case errors.Is(err, pflag.ErrHelp):
		_, err = io.WriteString(s.out, help())
	case err != nil:
		err = fmt.Errorf("%w; see genaiusage --help", err)
	case o.version:
		_, err = fmt.Fprintln(s.out, "genaiusage", version())
	default:
		status, err = runCommand(o, s)
	}
	if err != nil {
		complain(s.err, err)
		return exitCannotRun
	}
	return status
}

func runCommand(o *options, s streams) (status int, err error) {
	if err := o.readBill(); err != nil {
		return 0, err
	}
	s.files, err = openFiles(o)
	defer s.dropDrafts()
	if err != nil {
		return 0, err
	}
	o.baseline, err = o.readBaseline(s)
	if err != nil {
		return 0, err
	}
	return commands[o.command](o, s)
}

func complain(w io.Writer, err error) {
	if err != nil {
		_, _ = fmt.Fprintln(w, "genaiusage:", render.Escape(err.Error()))
	}
}

func isTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}
