package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
)

// checkFiles keeps what is written from overwriting what is read, or anything else that is written.
func (o *options) checkFiles() error {
	others := slices.Concat(o.args, o.bills, []string{o.pricesFile, o.configFile})
	for i, path := range [...]string{o.save, o.output, o.csv, o.html} {
		if path == "" {
			continue
		}
		if slices.ContainsFunc(others, func(other string) bool { return isSameFile(path, other) }) {
			return fmt.Errorf("--%s would overwrite %s", [...]string{"save", "output", "csv", "html"}[i], path)
		}
		others = append(others, path)
	}
	return nil
}

func isSameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	if errA != nil || errB != nil {
		return filepath.Clean(a) == filepath.Clean(b)
	}
	return infoA.Mode().IsRegular() && os.SameFile(infoA, infoB)
}

// runCommand opens the files that it will write first, so that a long run does not end in a typo.
func runCommand(o *options, s streams) (status int, err error) {
	if o.bill, err = o.reconciler(); err != nil {
		return 0, err
	}
	for i, w := range [...]*io.Writer{&s.report, &s.csv, &s.html} {
		if path := [...]string{o.output, o.csv, o.html}[i]; path != "" {
			f, failed := os.Create(path)
			if failed != nil {
				return 0, failed
			}
			defer func() { err = errors.Join(err, f.Close()) }()
			*w = f
		}
	}
	return commands[o.command](o, s)
}
