package statement

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/chnative/chnative/internal/rowcodec"
	"github.com/chnative/chnative/internal/transport"
)

// maxFileSize is the most data that an INSERT can carry in its text. The server
// reads no string over 1 GiB, and the statement needs room too.
const maxFileSize = 1<<30 - 1<<20

var errFileTooLarge = fmt.Errorf("the data is over %d MiB, the most that one statement can carry: split the file, or insert rows", maxFileSize>>20)

// knownFieldsOnly keeps the server from storing rows of defaults for a file whose
// header it cannot read, and from dropping the values under a misspelt name.
var knownFieldsOnly = transport.Settings{"input_format_skip_unknown_fields": 0}

// isFile reports whether arg, the only value, is data in the statement's format.
func (s *Statement) isFile(arg any) bool {
	switch arg.(type) {
	case io.Reader:
		return s.insert.Format != ""
	case string, []byte:
		// Many programs write FORMAT Native and mean a row of arguments.
		return s.insert.Format != "" && !strings.EqualFold(s.insert.Format, "Native")
	}
	return false
}

// takeFile makes file the data that follows the statement.
func (b *binder) takeFile(file any) error {
	if b.insert.Input {
		return errors.New("over this protocol the server reads no file for input(): insert the file into a table first, or select from format(...)")
	}
	tail, err := newTail(file, maxFileSize)
	if err != nil {
		return err
	}
	b.rows = nil
	// After an empty text the server would wait for blocks, so it gets none.
	if tail.Size > 0 {
		b.form = asFile
		b.options.Tail = tail
	}
	if !transport.Value[rowcodec.Options](b.options).IgnoreUnknownColumns {
		b.options.Defaults = knownFieldsOnly
	}
	return nil
}

// attachFile returns the statement that the file follows.
func (b *binder) attachFile() (string, error) {
	sql, err := b.bindAssigned(b.insert.DataPos)
	return sql + "\n", err
}

// newTail measures file. If it cannot, it reads it into memory.
func newTail(file any, limit int64) (*transport.Tail, error) {
	var tail transport.Tail
	switch file := file.(type) {
	case string:
		tail.Reader = strings.NewReader(file)
	case []byte:
		tail.Reader = bytes.NewReader(file)
	case io.Reader:
		tail.Reader = file
	}
	size, known, err := remaining(tail.Reader)
	if err == nil && !known {
		tail.Reader, size, err = hold(tail.Reader, limit+1)
	}
	tail.Size = size
	switch {
	case err != nil:
		return nil, fmt.Errorf("reading the data: %w", err)
	case size > limit:
		return nil, errFileTooLarge
	}
	return &tail, nil
}

// remaining returns how many bytes r has left, if it can tell.
func remaining(r io.Reader) (size int64, known bool, err error) {
	if r, ok := r.(interface{ Len() int }); ok {
		return int64(r.Len()), true, nil
	}
	// Terminals and the files of /proc can seek, but have no size.
	if file, ok := r.(interface{ Stat() (fs.FileInfo, error) }); ok {
		if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
			return 0, false, err
		}
	}
	seeker, ok := r.(io.Seeker)
	if !ok {
		return 0, false, nil
	}
	start, err := seeker.Seek(0, io.SeekCurrent)
	if err != nil {
		return 0, false, nil
	}
	end, err := seeker.Seek(0, io.SeekEnd)
	if err != nil {
		return 0, false, nil
	}
	_, err = seeker.Seek(start, io.SeekStart)
	return max(end-start, 0), true, err
}

// hold reads up to limit bytes, in pieces so that nothing is copied as they grow.
func hold(r io.Reader, limit int64) (held io.Reader, size int64, err error) {
	const firstPiece, largestPiece = 32 << 10, 4 << 20
	var pieces []io.Reader
	for size < limit && err == nil {
		want := min(max(size, firstPiece), largestPiece, limit-size)
		piece := bytes.NewBuffer(make([]byte, 0, want+bytes.MinRead))
		var n int64
		n, err = io.CopyN(piece, r, want)
		size += n
		pieces = append(pieces, piece)
	}
	if err == io.EOF { //nolint:errorlint // a wrapped one is a failure
		err = nil
	}
	return io.MultiReader(pieces...), size, err
}
