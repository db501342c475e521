package statement

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/chnative/chnative/internal/rowcodec"
	"github.com/chnative/chnative/internal/sqltext"
	"github.com/chnative/chnative/internal/sqlvalue"
	"github.com/chnative/chnative/internal/transport"
	"github.com/chnative/chnative/native"
)

// A binder is one run of a statement.
type binder struct {
	*Statement
	ctx     context.Context
	conn    *transport.Conn
	options *transport.Options

	form form
	// args has the argument of each placeholder, or is nil if the text is to stay as it is.
	args []any
	// rows has the arguments that are an INSERT's rows: one row's values, typed Rows, or a file.
	rows []any

	// inline has parameters written into the text, and not sent beside it.
	inline bool
	sent   map[string]string // the parameters so far
	// session is an empty block with the time zone and the JSON escaping in force.
	session *native.Block
	era     sqlvalue.Era
	advice  string
}

// connect learns what the spelling of values depends on. It asks the server nothing.
func (b *binder) connect() error {
	if b.session != nil {
		return nil
	}
	session := new(native.Block)
	if err := b.conn.Stamp(b.ctx, session, b.SQL, b.options); err != nil {
		return err
	}
	session.Location = nil // it is for showing times, not for reading them
	b.session = session
	server := b.conn.Server()
	b.era = sqlvalue.EraOf(server.Major, server.Minor)
	if b.conn.AnalyzerOff(b.SQL, b.options.Settings) {
		b.era = max(b.era, sqlvalue.BeforeAnalyzer)
	}
	return nil
}

// convert converts a value for a column or a parameter.
func (b *binder) convert(value any, to sqlvalue.Target) (*sqlvalue.Value, error) {
	if err := b.connect(); err != nil {
		return nil, err
	}
	to.Session = b.session
	to.TimeUnit = transport.Value[rowcodec.Options](b.options).TimeUnit
	return sqlvalue.Convert(value, to)
}

// appendBound appends a span of the statement with its placeholders filled.
func (b *binder) appendBound(out []byte, span sqltext.Span) (_ []byte, err error) {
	first, end := b.within(span)
	if first < end {
		if err := b.connect(); err != nil {
			return nil, err
		}
	}
	for i := first; i < end; i++ {
		p := b.placeholders[i]
		out = append(out, b.SQL[span.Pos:p.Pos]...)
		var use sqltext.Use
		if p.Type != "" {
			out, err = b.appendParameter(out, i)
		} else {
			use = b.outlined().Use(i)
			out, err = b.appendLiteral(out, i, use)
		}
		if err != nil {
			return nil, b.blame(i, err)
		}
		i += use.More
		span.Pos = b.placeholders[i].End
	}
	return append(out, b.SQL[span.Pos:span.End]...), nil
}

// blame names the placeholder that err is about.
func (b *binder) blame(i int, err error) error { return fmt.Errorf("%s: %w", b.describe(i), err) }

func (b *binder) describe(i int) string {
	p := b.placeholders[i]
	return fmt.Sprintf("argument for the %s at offset %d", b.SQL[p.Pos:p.End], p.Pos)
}

const typeAdvice = "to give an argument the column's type, write {name:Type} and pass sql.Named"

func (b *binder) appendLiteral(out []byte, i int, use sqltext.Use) ([]byte, error) {
	literal := sqlvalue.Literal{Use: use, Server: b.era}
	value := b.args[i]
	if use.More > 0 {
		value = b.args[i : i+1+use.More]
	}
	if literal.Set == sqltext.BareSet {
		out = append(out, '(')
	}
	out, err := appendApart(out, func(out []byte) ([]byte, error) { return literal.Append(out, value) })
	if literal.Set == sqltext.BareSet {
		out = append(out, ')')
	}
	// One piece of advice for each of a few arguments is enough.
	const mostAdvice = 500
	if b.advice == "" {
		b.advice = typeAdvice
	}
	if literal.Advice != "" && len(b.advice) < mostAdvice {
		b.advice += "; " + b.describe(i) + ": " + literal.Advice
	}
	return out, err
}

// appendApart appends a value so that it cannot change the tokens around it.
// Without the spaces, -3 after a minus would start a comment. And a $ could close
// a heredoc that a name such as $a$b, earlier in the SQL, seems to open.
func appendApart(out []byte, value func([]byte) ([]byte, error)) ([]byte, error) {
	start := len(out)
	out, err := value(append(out, ' '))
	if err != nil {
		return nil, err
	}
	if bytes.IndexByte(out[start:], '$') >= 0 {
		out = append(out[:start], bytes.ReplaceAll(out[start:], []byte("$"), []byte(`\x24`))...)
	}
	return append(out, ' '), nil
}

const identifier = "Identifier"

// appendParameter sends a value beside the SQL, and appends what refers to it.
func (b *binder) appendParameter(out []byte, i int) ([]byte, error) {
	p := b.placeholders[i]
	if p.Type == identifier {
		name := reflect.ValueOf(b.args[i])
		switch {
		case name.Kind() != reflect.String || name.String() == "":
			return nil, errors.New("an Identifier must be a string that is not empty")
		case b.inline:
			return appendApart(out, func(out []byte) ([]byte, error) { return append(out, sqltext.QuoteName(name.String())...), nil })
		}
		return append(out, b.SQL[p.Pos:p.End]...), b.send(p.Name, name.String())
	}
	value, err := b.declared(i)
	if err != nil {
		return nil, err
	}
	if b.inline && b.form == asTuples {
		return appendApart(out, value.AppendSQL)
	}
	if b.Effect == sqltext.Reads && value.IsGuessed() {
		return b.appendExternal(out, i, value), nil
	}
	field, expression, err := value.Parameter(p.Name)
	if err != nil {
		return nil, err
	}
	if expression == nil {
		out = append(out, b.SQL[p.Pos:p.End]...)
	} else {
		out = append(append(out, ' '), expression...)
	}
	return out, b.send(p.Name, field)
}

// appendExternal sends a parameter as a table of one value, which keeps the
// types within it, and which users with readonly=1 may read.
func (b *binder) appendExternal(out []byte, i int, value *sqlvalue.Value) []byte {
	name := fmt.Sprintf("_parameter_%d", i)
	b.options.External = append(slices.Clip(b.options.External), transport.ExternalTable{
		Name:   name,
		Blocks: func(yield func(*native.Block, error) bool) { yield(value.Block(), nil) },
	})
	return value.AppendFromTable(append(out, ' '), name)
}

func (b *binder) send(name, field string) error {
	earlier, seen := b.sent[name]
	switch {
	case seen && earlier != field:
		return errors.New("it also has another type, for which the value is written differently")
	case seen:
		return nil
	case b.sent == nil:
		b.sent = map[string]string{}
	}
	b.sent[name] = field
	b.options.Parameters = append(b.options.Parameters, transport.Parameter{Name: name, Value: field})
	return nil
}

// declared converts the argument of a {name:Type} to that type.
func (b *binder) declared(i int) (*sqlvalue.Value, error) {
	p := b.placeholders[i]
	t, err := native.ParseType(p.Type)
	if err != nil {
		return nil, err
	}
	return b.convert(b.args[i], sqlvalue.Target{Name: p.Name, Type: t})
}

// value returns the Go value that a placeholder stands for.
func (b *binder) value(i int) (any, error) {
	if b.placeholders[i].Type == "" {
		return b.args[i], nil
	}
	value, err := b.declared(i)
	if err != nil {
		return nil, err
	}
	return value.Go()
}

// bindNames binds a span that names a table, with each Identifier written out.
func (b *binder) bindNames(span sqltext.Span) (string, error) {
	if first, end := b.within(span); first == end {
		return strings.TrimSpace(b.SQL[span.Pos:span.End]), nil
	}
	outer := b.inline
	b.inline = true
	out, err := b.appendBound(nil, span)
	b.inline = outer
	return string(bytes.TrimSpace(out)), err
}
