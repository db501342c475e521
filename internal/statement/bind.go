package statement

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/chnative/chnative/internal/convert"
	"github.com/chnative/chnative/internal/sqltext"
	"github.com/chnative/chnative/internal/transport"
	"github.com/chnative/chnative/native"
)

// A binder puts one call's values in a statement's placeholders.
type binder struct {
	*Statement
	conn    *transport.Conn
	options *transport.Options
	// values has the argument of each placeholder.
	values []any
	zone   string
	sent   map[string]string // the parameters so far
}

func (s *Statement) newBinder(c *transport.Conn, args []any, options *transport.Options) (binder, error) {
	values, err := s.resolve(args)
	return binder{Statement: s, conn: c, options: options, values: values}, err
}

// resolve returns the argument of each placeholder. Each argument must be used.
func (s *Statement) resolve(args []any) ([]any, error) {
	placeholders := s.scan()
	if len(args) == len(placeholders) && s.inOrder(args) {
		return args, nil
	}
	var positional []int
	named := map[string]int{}
	for i, arg := range args {
		if arg, ok := arg.(sql.NamedArg); !ok {
			positional = append(positional, i)
		} else if _, repeated := named[arg.Name]; repeated {
			return nil, fmt.Errorf("argument %q is given twice", arg.Name)
		} else {
			named[arg.Name] = i
		}
	}
	values, used := make([]any, len(placeholders)), make([]bool, len(args))
	for i, p := range placeholders {
		at, found := named[p.Name]
		switch {
		case p.Name != "" && found:
			values[i] = args[at].(sql.NamedArg).Value
		case p.Name != "":
			return nil, fmt.Errorf("no argument for %s: pass sql.Named(%q, value)", s.SQL[p.Pos:p.End], p.Name)
		case p.Index < 0 || p.Index >= len(positional):
			return nil, fmt.Errorf("no argument for the %s at offset %d: there are %d without a name", s.SQL[p.Pos:p.End], p.Pos, len(positional))
		default:
			at = positional[p.Index]
			values[i] = args[at]
		}
		used[at] = true
	}
	if i := slices.Index(used, false); i >= 0 {
		if arg, ok := args[i].(sql.NamedArg); ok {
			return nil, fmt.Errorf("argument %q has no placeholder", arg.Name)
		}
		return nil, fmt.Errorf("argument %d of %d has no placeholder", i+1, len(args))
	}
	return values, nil
}

func (s *Statement) inOrder(args []any) bool {
	for i, p := range s.placeholders {
		if _, named := args[i].(sql.NamedArg); named || p.Name != "" || p.Index != i {
			return false
		}
	}
	return true
}

// connect learns the zone in which parameters given as text are read.
func (b *binder) connect(ctx context.Context) (err error) {
	if slices.ContainsFunc(b.placeholders, func(p sqltext.Placeholder) bool { return p.Type != "" }) {
		b.zone, err = b.conn.TimeZone(ctx, b.SQL, b.options.Settings)
	}
	return err
}

// bind returns a span of the statement with its placeholders filled.
func (b *binder) bind(span sqltext.Span) (string, error) {
	out, err := b.appendBound(make([]byte, 0, span.End-span.Pos+16*len(b.values)), span)
	return string(out), err
}

func (b *binder) appendBound(out []byte, span sqltext.Span) (_ []byte, err error) {
	for i := b.firstFrom(span.Pos); i < len(b.placeholders) && b.placeholders[i].End <= span.End; i++ {
		p := b.placeholders[i]
		if out, span.Pos = append(out, b.SQL[span.Pos:p.Pos]...), p.End; p.Type != "" {
			out, err = b.appendParameter(out, p, b.values[i])
		} else {
			out, err = appendLiteral(out, b.use(i), b.values[i])
		}
		if err != nil {
			return nil, fmt.Errorf("argument for the %s at offset %d: %w", b.SQL[p.Pos:p.End], p.Pos, err)
		}
	}
	return append(out, b.SQL[span.Pos:span.End]...), nil
}

// appendLiteral keeps the value apart from its neighbours: without the spaces,
// -3 after a minus would start a comment.
func appendLiteral(out []byte, p sqltext.Use, value any) (_ []byte, err error) {
	open, end := byte(' '), byte(' ')
	if p.Set == sqltext.BareSet {
		open, end = '(', ')'
	}
	start := len(out)
	out, err = convert.AppendLiteral(append(out, open), value, p.Set != sqltext.NotSet)
	return append(hideDollars(out, start), end), err
}

// hideDollars escapes each $ in the literals of out[start:]. Otherwise a value
// could close a heredoc that a name such as $a$b, earlier in the SQL, seems to open.
func hideDollars(out []byte, start int) []byte {
	if bytes.IndexByte(out[start:], '$') < 0 {
		return out
	}
	return append(out[:start], bytes.ReplaceAll(out[start:], []byte("$"), []byte(`\x24`))...)
}

// appendParameter sends a value beside the SQL, and appends what refers to it.
func (b *binder) appendParameter(out []byte, p sqltext.Placeholder, value any) ([]byte, error) {
	text, reference, err := b.parameter(p, value)
	if err != nil {
		return nil, err
	}
	if earlier, seen := b.sent[p.Name]; !seen {
		if b.sent == nil {
			b.sent = map[string]string{}
		}
		b.sent[p.Name] = text
		b.options.Parameters = append(b.options.Parameters, transport.Parameter{Name: p.Name, Value: text})
	} else if earlier != text {
		return nil, errors.New("it also has another type, for which the value is written differently")
	}
	return append(out, reference...), nil
}

// parameter returns the text of a value, and the SQL that reads that text as p's type.
func (b *binder) parameter(p sqltext.Placeholder, value any) (text string, reference []byte, err error) {
	reference = []byte(b.SQL[p.Pos:p.End])
	if p.Type == "Identifier" {
		name := reflect.ValueOf(value)
		if name.Kind() != reflect.String || name.String() == "" {
			return "", nil, errors.New("an Identifier must be a string that is not empty")
		}
		return name.String(), reference, nil
	}
	arg, err := b.declaredArgument(p, value)
	if err != nil {
		return "", nil, err
	}
	if convert.Ambiguous(arg.Type()) && b.Effect != sqltext.Reads {
		file, err := arg.Native()
		return string(sqltext.AppendEscaped(nil, file, 0)), convert.AppendFromNative(nil, fmt.Appendf(nil, "{%s:String}", p.Name), arg.Type()), err
	}
	if member := arg.Member(); member != nil {
		// A Variant of one member leaves the server nothing to guess.
		only := sqltext.AppendString(nil, fmt.Sprintf("Variant(%v)", member))
		reference = fmt.Appendf(nil, " CAST(CAST({%s:%v}, %s), %s)", p.Name, member, only, sqltext.AppendString(nil, p.Type))
	}
	text, err = arg.Parameter()
	return text, reference, err
}

func (b *binder) declaredArgument(p sqltext.Placeholder, value any) (*convert.Argument, error) {
	t, err := native.ParseType(p.Type)
	if err != nil {
		return nil, err
	}
	return convert.NewArgument(p.Name, t, value, b.zone, true)
}

func (s *Statement) use(placeholder int) sqltext.Use {
	if s.outline == nil {
		s.outline = sqltext.NewOutline(s.SQL, s.scan())
	}
	return s.outline.Use(placeholder)
}
