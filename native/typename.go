package native

import (
	"fmt"

	"github.com/chnative/chnative/internal/sqltext"
)

func (t *Type) appendName(b []byte) []byte {
	switch t.Alias {
	case "":
	case aliasNested:
		return append(t.Elems[0].appendElems(append(b, "Nested("...)), ')')
	case aliasSimple:
		return append(t.simple.appendName(fmt.Appendf(b, "%s(%v, ", aliasSimple, t.function)), ')')
	default:
		return append(b, t.Alias...)
	}
	b = append(append(b, t.Kind.String()...), t.Unit...)
	bare := len(b)
	b = t.appendArguments(append(b, '('))
	if len(b) == bare+1 && t.Kind != KindTuple && t.Kind != KindVariant {
		return b[:bare]
	}
	return append(b, ')')
}

func (t *Type) appendArguments(b []byte) []byte {
	switch t.Kind {
	case KindDecimal:
		b = fmt.Appendf(b, "%d, %d", t.Precision, t.Scale)
	case KindDateTime64, KindTime64:
		b = fmt.Append(b, t.Scale)
	case KindFixedString:
		b = fmt.Append(b, t.Width)
	case KindEnum8, KindEnum16:
		for _, m := range t.Enum {
			b = fmt.Appendf(sqltext.AppendString(comma(b), m.Name), " = %d", m.Value)
		}
	case KindDynamic:
		if t.MaxTypes != defaultMaxTypes {
			b = fmt.Appendf(b, "max_types=%d", t.MaxTypes)
		}
	case KindJSON:
		if t.MaxTypes != defaultMaxTypes {
			b = fmt.Appendf(b, "max_dynamic_types=%d", t.MaxTypes)
		}
		if t.MaxPaths != defaultMaxPaths {
			b = fmt.Appendf(comma(b), "max_dynamic_paths=%d", t.MaxPaths)
		}
	case KindAggregateFunction:
		if t.function.Version > 0 {
			b = fmt.Append(b, t.function.Version)
		}
		b = fmt.Append(comma(b), t.function)
	}
	b = t.appendElems(b)
	if t.Zone != "" {
		b = sqltext.AppendString(comma(b), t.Zone)
	}
	if t.Kind == KindQBit {
		b = fmt.Append(comma(b), t.Dimension)
		if t.stride != t.Dimension {
			b = fmt.Append(comma(b), t.stride)
		}
	}
	for _, path := range t.SkipPaths {
		b = append(append(comma(b), "SKIP "...), quotePath(path, "REGEXP")...)
	}
	for _, pattern := range t.SkipPatterns {
		b = sqltext.AppendString(append(comma(b), "SKIP REGEXP "...), pattern)
	}
	return b
}

func (t *Type) appendElems(b []byte) []byte {
	for i, e := range t.Elems {
		b = comma(b)
		if t.Kind == KindJSON {
			b = append(append(b, quotePath(t.Names[i], "SKIP")...), ' ')
		} else if t.Names != nil {
			b = append(append(b, sqltext.QuoteNameIfNeeded(t.Names[i])...), ' ')
		}
		b = e.appendName(b)
	}
	return b
}

// quotePath also quotes a path that would be taken for keyword.
func quotePath(path, keyword string) string {
	if (sqltext.Token{Kind: sqltext.Word, Text: path}).Is(keyword) {
		return sqltext.QuoteName(path)
	}
	return sqltext.QuoteNameIfNeeded(path)
}

func comma(b []byte) []byte {
	if b[len(b)-1] == '(' {
		return b
	}
	return append(b, ", "...)
}
