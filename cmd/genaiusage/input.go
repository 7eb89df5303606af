package main

import (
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
	"github.com/genaiusage/genaiusage/internal/tracefile"
)

// traceExtensions are what is read in a folder, with or without .gz. The last
// four cannot be read, and say what to do rather than go uncounted.
var traceExtensions = []string{".json", ".jsonl", ".ndjson", ".pb", ".binpb", ".zst", ".zstd"}

// loader feeds files to an analyzer.
type loader struct {
	analyzer *genaiusage.Analyzer
	reader   tracefile.Reader
	stdin    io.Reader
	seen     map[string]bool
	progress

	files   int
	skipped []string // files of a folder that are about something else
	cuts    []string // the file and line of each document that broke off
}

func (l *loader) load(arg string) error {
	if arg == "-" {
		return l.read("standard input", l.stdin)
	}
	if info, err := os.Stat(arg); err != nil || !info.IsDir() {
		return l.readFile(arg)
	}
	return l.readFolder(arg)
}

func (l *loader) readFolder(folder string) error {
	paths, err := traceFilesIn(folder)
	if err != nil {
		return fmt.Errorf("%s: %w", folder, err)
	}
	skipped := len(l.skipped)
	for _, path := range paths {
		before := l.spans
		if err := l.readFile(path); errors.Is(err, tracefile.ErrNoTraces) && l.spans == before {
			l.skipped = append(l.skipped, path)
		} else if err != nil {
			return err
		}
	}
	if len(l.skipped)-skipped == len(paths) {
		return fmt.Errorf("%s: no trace file (.json, .jsonl or .ndjson, gzipped or not) in this folder", folder)
	}
	return nil
}

// traceFilesIn lists the files beneath a folder that may hold traces, and are not hidden.
func traceFilesIn(folder string) (paths []string, err error) {
	err = fs.WalkDir(os.DirFS(folder), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		switch hidden := path != "." && strings.HasPrefix(entry.Name(), "."); {
		case hidden && entry.IsDir():
			return fs.SkipDir
		case !hidden && !entry.IsDir() && slices.Contains(traceExtensions, filepath.Ext(strings.TrimSuffix(strings.ToLower(path), ".gz"))):
			paths = append(paths, filepath.Join(folder, path))
		}
		return nil
	})
	return paths, err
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
	return errors.Join(l.read(path, f), f.Close())
}

func (l *loader) read(name string, in io.Reader) error {
	cut, err := l.reader.Read(name, in, func(s genaiusage.Span) {
		l.analyzer.Add(s)
		l.tick()
	})
	if cut > 0 {
		l.cuts = append(l.cuts, fmt.Sprintf("%s:%d", name, cut))
	}
	if err == nil {
		l.files++
	}
	return err
}

// progress tells a terminal how far a long run has come.
type progress struct {
	terminal io.Writer // nil if there is none
	next     time.Time
	spans    int
	shown    bool
}

func (p *progress) tick() {
	if p.spans++; p.terminal != nil && p.spans%256 == 0 && time.Now().After(p.next) {
		p.next, p.shown = time.Now().Add(200*time.Millisecond), true
		_, _ = fmt.Fprintf(p.terminal, "\r%s spans read", grouped(int64(p.spans)))
	}
}

func (p *progress) clear() {
	if p.shown {
		_, _ = io.WriteString(p.terminal, "\r\x1b[K")
	}
}

// loadFiles reads every file that was named.
func loadFiles(o *options, stdin io.Reader, stderr io.Writer) (*loader, error) {
	l := &loader{analyzer: genaiusage.NewAnalyzer(o.analysis()...), stdin: stdin, seen: map[string]bool{}}
	l.reader.Keep = l.analyzer.Reads
	if isTerminal(stderr) {
		l.terminal, l.next = stderr, time.Now().Add(time.Second)
	}
	defer l.clear()
	for _, arg := range o.files {
		if err := l.load(arg); err != nil {
			return nil, err
		}
	}
	return l, nil
}
