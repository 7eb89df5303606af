package ledger

import (
	"bytes"
	"errors"
	"fmt"
	"os"
)

// Open returns a [Writer] that adds to a file, which it creates if need be. It first takes off a last line that a
// crash has torn, and it refuses a file that is no ledger. Give each process a file of its own.
func Open(path string, opts ...Option) (*Writer, error) {
	if err := mendEnd(path); err != nil {
		return nil, fmt.Errorf("ledger: %w", err)
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o640)
	if err != nil {
		return nil, fmt.Errorf("ledger: %w", err)
	}
	w := NewWriter(f, opts...)
	w.closer = f
	return w, nil
}

// maxTorn is more than a line has, and more than the zeros that a file system leaves after a crash.
const maxTorn = 16 << 20

// mendEnd makes the file end with a whole line.
func mendEnd(path string) (err error) {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return nil //nolint:nilerr // opening the file gives the error, if it matters
	}
	f, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	head, tail := make([]byte, min(info.Size(), sniffed)), make([]byte, min(info.Size(), maxTorn))
	if _, err := f.ReadAt(head, 0); err != nil {
		return err
	}
	if _, err := f.ReadAt(tail, info.Size()-int64(len(tail))); err != nil {
		return err
	}
	switch last := string(tail[bytes.LastIndexByte(tail, '\n')+1:]); {
	case !beginsLine(string(head)) && !callHead.Match(head):
		return fmt.Errorf("%s is no ledger, so nothing is added to it", path)
	case last == "":
		return nil
	case isTorn(last):
		return f.Truncate(info.Size() - int64(len(last)))
	}
	_, err = f.WriteAt([]byte("\n"), info.Size())
	return err
}
