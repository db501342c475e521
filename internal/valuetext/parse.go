package valuetext

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/native"
)

// A Parser reads values in the syntax that the server prints them in, such as
// [(1,'a'),(2,NULL)]. It belongs to one goroutine.
type Parser struct {
	// Zone is that of the times whose type names none.
	Zone Zone
	// Leaf appends text, without quotes, to a column of scalars or of JSON, which
	// may be LowCardinality. It must not keep or change the text.
	Leaf func(c native.Column, text []byte) error

	spare   tree
	printed []byte
}

// Parse appends one row to c. After an error, the caller truncates c.
func (p *Parser) Parse(c native.Column, text []byte) error {
	nodes, err := scan(p.spare, string(text))
	p.spare = nil // Leaf may call Parse again
	if err == nil {
		err = p.store(c, nodes)
	}
	clear(nodes)
	p.spare = nodes
	return err
}

func (p *Parser) store(c native.Column, value tree) error {
	t := c.Type()
	if value[0].isNull() {
		if !t.Nullable() {
			return fmt.Errorf("%.200v cannot hold NULL", t)
		}
		c.AppendZeros(1)
		return nil
	}
	switch c := c.(type) {
	case *native.NullableColumn:
		c.Nulls = append(c.Nulls, 0)
		return p.store(c.Values, value)
	case *native.ArrayColumn:
		return p.list(c, value)
	case *native.TupleColumn:
		return p.tuple(c, value)
	case *native.VariantColumn:
		if t.Kind == native.KindDynamic {
			return p.dynamic(c, value)
		}
		return p.variant(c, value)
	}
	text, err := leafText(t.Base(), &value[0])
	if err != nil {
		return err
	}
	if err := p.Leaf(c, mem.StringBytes(text)); err != nil {
		return fmt.Errorf("%.50s as %.200v: %w", value[0].text, t.Base(), err)
	}
	return nil
}

func errSyntax(t *native.Type, n *node, want string) error {
	return fmt.Errorf("%.50s is not a value of %.200v, which is written %s", n.text, t, want)
}

func (p *Parser) list(c *native.ArrayColumn, value tree) error {
	t, head := c.Type(), &value[0]
	targets := []native.Column{c.Values}
	switch {
	case t.Kind == native.KindMap && head.text[0] != '{':
		return errSyntax(t, head, "as {key:value, ...}")
	case t.Kind == native.KindMap:
		targets = c.Values.(*native.TupleColumn).Elems
	case head.text[0] != '[':
		return errSyntax(t, head, "in square brackets")
	case t.Kind == native.KindQBit && head.items != t.Dimension:
		return errSyntax(t, head, fmt.Sprintf("with %d elements", t.Dimension))
	}
	err := value.each(func(i int, item tree) error { return p.store(targets[i%len(targets)], item) })
	if err == nil {
		c.Offsets = append(c.Offsets, uint64(c.Values.Len()))
	}
	return err
}

func (p *Parser) tuple(c *native.TupleColumn, value tree) error {
	if head := &value[0]; head.text[0] != '(' || head.items != len(c.Elems) {
		return errSyntax(c.Type(), head, fmt.Sprintf("as %d elements in round brackets", len(c.Elems)))
	}
	if len(c.Elems) == 0 {
		c.AppendZeros(1)
	}
	return value.each(func(i int, item tree) error { return p.store(c.Elems[i], item) })
}

// booleans are the words that the server takes for a Bool, beside 0, 1, true and false.
var booleans = map[string]string{
	"t": "true", "y": "true", "yes": "true", "on": "true", "enable": "true", "enabled": "true",
	"f": "false", "n": "false", "no": "false", "off": "false", "disable": "false", "disabled": "false",
}

// leafText returns the text of a scalar in a spelling that Leaf takes.
func leafText(t *native.Type, n *node) (string, error) {
	switch {
	case t.Kind == native.KindNothing:
		return "", errSyntax(t, n, "as NULL")
	case t.Kind == native.KindBool && (n.isQuoted() || n.isBare()):
		word := strings.ToLower(strings.Trim(n.text, "'"))
		return cmp.Or(booleans[word], word), nil
	case isBare(t) && !n.isBare():
		return "", errSyntax(t, n, "as a number without quotes")
	case isFloat(t) && strings.EqualFold(strings.TrimLeft(n.text, "+-"), "nan"):
		return "nan", nil
	case isBare(t):
		return n.text, nil
	case n.isQuoted():
		return n.unquoted(), nil
	}
	// The server takes a bare integer for a time as its ticks.
	if ticks, err := strconv.ParseInt(n.text, 10, 64); err == nil {
		switch t.Kind {
		case native.KindDateTime, native.KindDateTime64:
			return string(AppendRFC3339(nil, timeOf(t, ticks).UTC())), nil
		case native.KindTime, native.KindTime64:
			return string(appendClockTime(nil, ticks, t.Scale)), nil
		}
	}
	return "", errSyntax(t, n, "in single quotes")
}
