// Package aggregate knows what the Native format needs of aggregate functions:
// the binary encoding of their parameters, and the layouts of their states.
package aggregate

import (
	"github.com/chnative/chnative/internal/limited"
	"github.com/chnative/chnative/internal/sqltext"
	"github.com/chnative/chnative/internal/typesyntax"
	"github.com/chnative/chnative/internal/wire"
)

// A Function is the aggregate function that a type names.
type Function struct {
	Version    int // of its state's layout
	Name       string
	Parameters string // SQL literals
}

// String returns the function as a type's name has it, without the version.
func (f *Function) String() string {
	if f.Parameters == "" {
		return f.Name
	}
	return f.Name + "(" + f.Parameters + ")"
}

// ParseFunction reads [version,] name[(parameters)].
func ParseFunction(s *typesyntax.Scanner) *Function {
	f := new(Function)
	if s.Peek().Kind == sqltext.Number {
		f.Version = s.Count()
		s.Expect(",")
	}
	name := s.Next()
	if name.Kind != sqltext.Word {
		s.Failf("want a function, not %.100q", name.Text)
	}
	f.Name = name.Text
	f.Parameters = s.Bracketed()
	return f
}

// ReadFunction reads a name and parameters in the binary type encoding.
func ReadFunction(r *limited.Reader, version int) *Function {
	d := parameterReader{r}
	return &Function{Version: version, Name: r.Text(), Parameters: d.list(d.parameter)}
}

// Write is the counterpart of [ReadFunction].
func (f *Function) Write(w *wire.Writer) error {
	w.String(f.Name)
	e := parameterWriter{Lexer: sqltext.NewLexer(f.Parameters + ")")}
	return e.list(w, ")", 0)
}

// The protocol revisions that brought version 1 of some states.
const (
	revisionQuantileState = 54491
	revisionUniqState     = 54493
)

// VersionRevision returns the protocol revision that brought version 1 of f's state, or 0.
func (f *Function) VersionRevision() int {
	switch f.Name {
	case "uniq":
		return revisionUniqState
	case "quantileDeterministic", "quantilesDeterministic", "medianDeterministic":
		return revisionQuantileState
	}
	return 0
}
