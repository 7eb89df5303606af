package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"

	"github.com/genaiusage/genaiusage/ledger"
	"github.com/genaiusage/genaiusage/tracefile"
)

// files are the outputs that flags name. The report goes to standard output unless it has a file, and the others may be nil.
type files struct {
	report, csv, html, ledger, chargeback, save *output
}

// openFiles opens the outputs before any work is done, so that a long run does not end in a typo.
// It refuses one that would overwrite an input, another output or traces. Close the result in any case.
func openFiles(o *options) (f files, err error) {
	f.report = &output{isStream: true, writing: os.Stdout}
	inputs := o.inputs()
	var outputs []*output
	for _, named := range []struct {
		flag, path string
		into       **output
	}{
		{"output", o.output, &f.report}, {"csv", o.csv, &f.csv}, {"html", o.html, &f.html}, {"ledger", o.ledger, &f.ledger},
		{"chargeback", o.chargeback, &f.chargeback}, {"save", o.save, &f.save},
	} {
		if named.path == "" {
			continue
		}
		out := newOutput(named.flag, named.path)
		if err := out.checkAgainst(inputs, outputs); err != nil {
			return files{}, err
		}
		*named.into, outputs = out, append(outputs, out)
	}
	for _, out := range outputs {
		if err := out.open(); err != nil {
			return f, err
		}
	}
	return f, nil
}

func (f files) reports() []*output {
	return slices.DeleteFunc([]*output{f.report, f.csv, f.html, f.ledger, f.chargeback}, func(out *output) bool { return out == nil })
}

// commitReports puts the reports in their places, unless one of them could not be written.
// A stream that has gone, as a terminal has after a hang-up, does not hold back the files.
func (f files) commitReports() (err error) {
	for _, out := range f.reports() {
		failed := out.close()
		if failed != nil && !out.isStream {
			return failed
		}
		err = cmp.Or(err, failed)
	}
	for _, out := range f.reports() {
		err = cmp.Or(out.commit(), err)
	}
	return err
}

// dropDrafts takes away the drafts of the reports, and that of the spans if it has none.
func (f files) dropDrafts() {
	for _, out := range f.reports() {
		out.discard()
	}
	if f.save != nil && f.save.size == 0 {
		f.save.discard()
	}
}

// inputs returns the files that the command or its program may read, apart from those in folders.
func (o *options) inputs() (inputs []place) {
	paths := slices.Concat(o.args, o.bills, o.baselines, o.configFiles, []string{o.pricesFile})
	if o.command == "run" {
		program, _ := exec.LookPath(o.args[0]) // run says so if there is none
		paths = append(paths, program)
	}
	for _, path := range paths {
		if path != "" {
			inputs = append(inputs, placeOf(path))
		}
	}
	stdin, _ := os.Stdin.Stat() // it may be closed
	return append(inputs, place{file: stdin})
}

func (out *output) checkAgainst(inputs []place, outputs []*output) error {
	// Outputs may share a stream, where one follows the other.
	clash := slices.IndexFunc(outputs, func(other *output) bool { return out.isAt(other.place) && (!out.isStream || !other.isStream) })
	switch {
	case slices.ContainsFunc(inputs, out.isAt):
		return fmt.Errorf("--%s would overwrite %s, which is an input", out.flag, out.path)
	case clash >= 0:
		return fmt.Errorf("--%s would overwrite %s, which --%s writes", out.flag, out.path, outputs[clash].flag)
	case out.isStream:
		return nil
	case out.isOpenAs(os.Stdout):
		return fmt.Errorf("--%s would overwrite %s, which is standard output", out.flag, out.path)
	case out.flag != "save" && out.file != nil:
		return out.checkHoldsNoTraces()
	}
	return nil
}

// checkHoldsNoTraces also refuses traces that cannot be read, such as a file that breaks off.
func (out *output) checkHoldsNoTraces() error {
	if isOwnReport(out.path) {
		return nil
	}
	f, err := os.Open(out.path)
	if err != nil {
		return out.failure(err)
	}
	defer func() { _ = f.Close() }() // it was only read
	if ledger.Is(io.NewSectionReader(f, 0, out.file.Size())) {
		return out.checkMayReplaceLedger()
	}
	for _, err := range tracefile.Read(out.path, f) {
		if !errors.Is(err, tracefile.ErrNoTraces) {
			return fmt.Errorf("--%s would overwrite %s, which seems to hold traces: name another file, or remove this one", out.flag, out.path)
		}
	}
	return nil
}

func (out *output) checkMayReplaceLedger() error {
	if out.flag == "ledger" {
		return nil
	}
	return fmt.Errorf("--%s would overwrite %s, which is a ledger: name another file, or remove this one", out.flag, out.path)
}

// reportHead matches how the CSV and the JSON report begin, also once a spreadsheet or a formatter has saved them.
// Both have ids of spans, and could be taken for traces that cannot be read.
const reportHead = `^\W*(start\W+end\W+trace_id\W+span_id\W+span_name\W+scope\W+service\W+provider\W+model\W|version\W+1\W+total\W+(input_tokens|output_tokens|unresolved)\W)`

// isOwnReport reports whether this command wrote the file.
func isOwnReport(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = f.Close() }() // it was only read
	return regexp.MustCompile(reportHead).MatchReader(bufio.NewReader(io.LimitReader(f, 256)))
}
