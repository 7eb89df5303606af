package main

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// output is a file that a flag names. It is written as a draft beside its place, so
// that an earlier file stays as it was until the new one is whole.
type output struct {
	flag, path string
	place
	// isStream holds for a device, a pipe or an open descriptor. Those are written directly.
	isStream bool

	writing *os.File
	// draft is the path of a file that was made here and has not been committed.
	draft string
	size  int64
	// err is the first error in writing.
	err error
}

func newOutput(flag, path string) *output {
	out := &output{flag: flag, path: path, place: placeOf(path)}
	out.isStream = out.isDescriptor() || out.file != nil && !out.file.Mode().IsRegular()
	return out
}

// failure leaves out the name of a draft, which the user does not know.
func (out *output) failure(err error) error {
	if err == nil || out.flag == "" {
		return err
	}
	if onPath := new(*fs.PathError); errors.As(err, onPath) {
		err = (*onPath).Err
	}
	return fmt.Errorf("--%s %s: %w", out.flag, out.path, err)
}

// open finds out whether the output can be written.
func (out *output) open() (err error) {
	switch {
	case out.isStream:
		out.writing, err = out.openStream()
	case out.flag == "save":
		err = out.startCapture()
	default:
		// The draft is made again when it is needed, or a Ctrl-C would leave it behind.
		err = out.startReport()
		out.discard()
	}
	return out.failure(err)
}

func (out *output) openStream() (*os.File, error) {
	for _, own := range []*os.File{os.Stdout, os.Stderr} {
		// Opened anew, a file would have two offsets that write over each other.
		if out.isOpenAs(own) {
			return own, nil
		}
	}
	return os.OpenFile(out.path, os.O_WRONLY|os.O_APPEND, 0)
}

// startReport makes a hidden draft, which no audit of the folder reads.
func (out *output) startReport() error {
	name := ".genaiusage-" + rand.Text()
	if out.file == nil {
		return out.create(out.folder+name, 0o666)
	}
	return out.createBeside(name)
}

// startCapture writes spans where they can be found even if the process is killed.
// Only its owner can read a new file, since spans may hold prompts.
func (out *output) startCapture() (err error) {
	switch {
	case out.file == nil:
		return out.create(out.target(), 0o600)
	case out.file.Size() == 0:
		out.writing, err = os.OpenFile(out.path, os.O_WRONLY, 0)
		return err
	default:
		return out.createBeside(out.newName())
	}
}

// newName is for a file beside an earlier one that is to stay.
func (out *output) newName() string {
	extension := filepath.Ext(out.name)
	return strings.TrimSuffix(out.name, extension) + ".new-" + rand.Text()[:6] + extension
}

// createBeside makes the draft that is to replace a file, unless that is protected from writing.
func (out *output) createBeside(name string) error {
	earlier, err := os.OpenFile(out.path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_ = earlier.Close() // nothing was written
	err = out.create(out.folder+name, 0o600)
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) {
		// The file may be written although its folder may not.
		return out.create(filepath.Join(os.TempDir(), name), 0o600)
	}
	return err
}

func (out *output) create(draft string, mode fs.FileMode) (err error) {
	out.writing, err = os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err == nil {
		out.draft = draft
	}
	return err
}

func (out *output) Write(b []byte) (n int, err error) {
	if out.writing == nil {
		err = out.startReport()
	}
	if err == nil {
		n, err = out.writing.Write(b)
	}
	if out.writing == os.Stdout && errors.Is(err, syscall.EPIPE) {
		return len(b), nil // its reader has seen enough
	}
	err = out.failure(err)
	out.size += int64(n)
	out.err = cmp.Or(out.err, err)
	return n, err
}

// close returns the first error in writing.
func (out *output) close() error {
	if out.writing != nil && out.writing != os.Stdout && out.writing != os.Stderr {
		out.err = cmp.Or(out.err, out.failure(out.writing.Close()))
	}
	out.writing = nil
	return out.err
}

// commit puts a closed draft in its place.
func (out *output) commit() error {
	if out.draft == "" || out.draft == out.target() {
		return nil
	}
	if out.file != nil {
		// Not every file system has modes and owners.
		_ = os.Chmod(out.draft, out.file.Mode().Perm())
		_ = copyOwner(out.draft, out.file)
	}
	if err := os.Rename(out.draft, out.target()); err != nil {
		// A file that is mounted into a container can only be written in place.
		if err := out.copyDraft(); err != nil {
			return out.failure(err)
		}
		out.discard()
	}
	out.draft = ""
	return nil
}

func (out *output) copyDraft() error {
	from, err := os.Open(out.draft)
	if err != nil {
		return err
	}
	defer func() { _ = from.Close() }() // it was only read
	to, err := os.Create(out.path)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	return cmp.Or(err, to.Close())
}

// discard takes away the draft, if there is one.
func (out *output) discard() {
	_ = out.close() // what it holds is not wanted
	if out.draft != "" {
		_ = os.Remove(out.draft) // at worst it stays
		out.draft = ""
	}
}
