package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/english"
	"github.com/genaiusage/genaiusage/ledger"
	"github.com/genaiusage/genaiusage/tracefile"
)

// proseExtensions are not read in a folder, since a span in such a file is an example.
var proseExtensions = []string{".md", ".rst", ".html", ".ipynb", ".py", ".js", ".ts", ".go", ".java", ".sh"}

// loader feeds files or requests to an analyzer.
type loader struct {
	analyzer *genaiusage.Analyzer
	reading  []tracefile.Option
	seen     map[string]bool
	keys     seenKeys
	receipts receiptLog
	again    recounter
	ledgers  ledgers
	progress
	// noReceipts says why a run that was to take receipts has none.
	noReceipts string

	files, requests int
	skipped         []string // files of a folder that are about something else
	cuts            []string // the file and line of each document that broke off
	// gaps names the first few parts that may hold spans and were not read. gapCount counts them all.
	gaps     []string
	gapCount int
}

func newLoader(o *options) *loader {
	l := &loader{analyzer: genaiusage.NewAnalyzer(o.analysis()...), seen: map[string]bool{}}
	keep := l.analyzer.Reads
	if o.attributes() != nil {
		keep = l.keys.noting(keep)
	}
	// A prompt only tells which call consumed the result of a tool, and no report shows that.
	l.reading = []tracefile.Option{tracefile.WithAttributeFilter(keep), tracefile.WithoutPrompts()}
	l.again.reading, l.receipts.isWanted = l.reading, o.isWanted
	return l
}

// loadFiles reads every file that was named.
func loadFiles(o *options, s streams) (*loader, error) {
	l := newLoader(o)
	// Two exports may share a trace, while a request that repeats a span is a fault to report.
	l.reading = append(l.reading, tracefile.WithoutOverlap())
	l.again.reading = l.reading
	if isTerminal(s.err) {
		l.terminal, l.next = s.err, time.Now().Add(time.Second)
	}
	defer l.clear()
	var err error
	for _, arg := range o.args {
		if err = l.load(arg, s.in); err != nil {
			break
		}
	}
	if err := cmp.Or(err, l.ledgers.checkApartFrom(s.ledger)); err != nil {
		l.ledgers.removeTemporary()
		return nil, err
	}
	return l, nil
}

func (l *loader) load(arg string, stdin io.Reader) error {
	if arg == "-" {
		l.files++
		return l.readStream("standard input", stdin)
	}
	if info, err := os.Stat(arg); err != nil || !info.IsDir() {
		return l.readFile(arg)
	}
	return l.readFolder(arg)
}

// readFolder goes on past a file that it cannot read, and notes it.
func (l *loader) readFolder(folder string) error {
	files := l.files
	var firstErr error
	walkErr := fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		hidden := name != "." && entry != nil && strings.HasPrefix(entry.Name(), ".")
		if hidden && entry.IsDir() {
			return fs.SkipDir
		}
		if err == nil && !hidden && !entry.IsDir() {
			err = l.readFound(filepath.Join(folder, name))
		}
		if err != nil {
			firstErr = cmp.Or(firstErr, err)
			l.noteGap(err)
		}
		return nil
	})
	if l.files > files || walkErr != nil {
		return walkErr
	}
	return cmp.Or(firstErr, fmt.Errorf("%s: no trace file in this folder", folder))
}

// readFound reads a file of a folder, unless it is about something else.
func (l *loader) readFound(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if info.Mode().IsRegular() && !slices.Contains(proseExtensions, strings.ToLower(filepath.Ext(path))) {
		err := l.readFile(path)
		if err == nil || !errors.Is(err, tracefile.ErrNoTraces) && !isOwnReport(path) {
			return err
		}
	}
	l.skipped = append(l.skipped, path)
	return nil
}

// readFile reads a file once, however often it is named.
func (l *loader) readFile(path string) error {
	key, err := filepath.Abs(path)
	if err != nil || l.seen[key] {
		return err
	}
	l.seen[key] = true
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	if err = errors.Join(l.readOpen(f), f.Close()); err == nil {
		l.files++
	}
	return err
}

// readOpen reads a file, which may be a pipe.
func (l *loader) readOpen(f *os.File) error {
	info, err := f.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return l.readStream(f.Name(), f)
	}
	if ledger.Is(io.NewSectionReader(f, 0, info.Size())) {
		l.ledgers.add(f.Name(), info.Size())
		return nil
	}
	before := l.spans
	err = l.read(f.Name(), f, false)
	if l.spans > before {
		l.again.files = append(l.again.files, readFile{f.Name(), l.spans - before})
	}
	return err
}

// readStream reads what cannot be read again.
func (l *loader) readStream(name string, in io.Reader) error {
	var head bytes.Buffer
	isLedger := ledger.Is(io.TeeReader(in, &head))
	in = io.MultiReader(&head, in)
	if isLedger {
		return l.ledgers.addStream(in)
	}
	return l.read(name, in, true)
}

func (l *loader) read(name string, in io.Reader, isStream bool) error {
	for span, err := range tracefile.Read(name, in, l.reading...) {
		switch {
		case err == nil:
			l.analyzer.Add(span)
			l.receipts.note(&span)
			l.keys.hasResource = l.keys.hasResource || len(span.Resource) > 0
			if isStream {
				l.again.hold(&span)
			}
			l.tick()
			if l.spans%gcStep == 0 {
				paceGC(l.spans)
			}
		case errors.Is(err, tracefile.ErrSkipped):
			l.noteGap(err)
		default:
			return err
		}
	}
	return nil
}

const maxGaps = 1000

func (l *loader) noteGap(err error) {
	l.gapCount++
	if l.gapCount > maxGaps {
		return
	}
	l.gaps = append(l.gaps, err.Error())
	if at := new(*tracefile.Error); errors.Is(err, tracefile.ErrCutOff) && errors.As(err, at) {
		l.cuts = append(l.cuts, (*at).Place())
	}
}

// progress tells a terminal how far a long run has come.
type progress struct {
	terminal io.Writer // nil if there is none
	next     time.Time
	spans    int
	shown    bool
}

func (p *progress) tick() {
	p.spans++
	if p.terminal != nil && p.spans%256 == 0 && time.Now().After(p.next) {
		p.next, p.shown = time.Now().Add(200*time.Millisecond), true
		_, _ = fmt.Fprintf(p.terminal, "\r%s spans read", english.Number(int64(p.spans)))
	}
}

func (p *progress) clear() {
	if p.shown {
		_, _ = io.WriteString(p.terminal, "\r\x1b[K")
	}
}
