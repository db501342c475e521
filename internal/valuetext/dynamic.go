package valuetext

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/chnative/chnative/native"
)

// dynamic stores a value under the type that its spelling implies.
func (p *Parser) dynamic(c *native.VariantColumn, value tree) error {
	name, err := infer(value)
	if err != nil {
		return err
	}
	t, err := native.ParseType(name)
	if err != nil {
		return err
	}
	member := c.Member(t)
	if err := p.store(c.Members[member], value); err != nil {
		return err
	}
	c.Select(member)
	return nil
}

const nothing = "Nothing"

// infer names the type that holds a value exactly. Unlike the server, it takes
// anything in quotes for a String, however much that looks like a date.
func infer(value tree) (name string, err error) {
	head := &value[0]
	switch {
	case head.inferred != "":
		return head.inferred, nil
	case head.isQuoted():
		name = "String"
	case head.isBare():
		name, err = inferBare(head)
	default:
		name, err = inferComposite(value)
	}
	head.inferred = name
	return name, err
}

func inferComposite(value tree) (string, error) {
	kind, count := "Tuple", value[0].items
	switch value[0].text[0] {
	case '[':
		kind, count = "Array", 1
	case '{':
		kind, count = "Map", 2
	}
	parts := make([]commonType, count)
	err := value.each(func(i int, item tree) error {
		name, err := infer(item)
		parts[i%count].add(name, &item[0])
		return err
	})
	names := make([]string, count)
	for i := range parts {
		names[i] = parts[i].String()
	}
	return kind + "(" + strings.Join(names, ", ") + ")", err
}

// A commonType is the type of several values.
type commonType struct {
	name     string
	nullable bool
	wideInts bool // some integer is beyond what a Float64 holds exactly
}

func (c *commonType) add(name string, n *node) {
	const exactDigits = 15
	// Each level of brackets would repeat a long name.
	const longestName = 1 << 10
	if len(name) > longestName {
		name = "Dynamic"
	}
	c.wideInts = c.wideInts || name == "Int64" && len(n.text) > exactDigits
	switch {
	case name == nothing:
		c.nullable = true
	case c.name == "", c.name == name:
		c.name = name
	case c.name == "Int64" && name == "Float64", c.name == "Float64" && name == "Int64":
		c.name = "Float64"
	default:
		c.name = "Dynamic"
	}
}

func (c *commonType) String() string {
	composite := strings.HasSuffix(c.name, ")") && !strings.HasPrefix(c.name, "Decimal")
	switch {
	case c.name == "Dynamic", c.name == "Float64" && c.wideInts, composite && c.nullable:
		return "Dynamic"
	case c.nullable:
		return "Nullable(" + cmp.Or(c.name, nothing) + ")"
	}
	return cmp.Or(c.name, nothing)
}

func inferBare(n *node) (string, error) {
	const maxDigits, maxNumberText = 76, 400
	word := strings.ToLower(n.text)
	switch strings.TrimLeft(word, "+-") {
	case "null":
		return nothing, nil
	case "true", "false":
		return "Bool", nil
	case "nan", "inf", "infinity":
		return "Float64", nil
	}
	float, err := strconv.ParseFloat(word, 64)
	if err != nil || len(word) > maxNumberText || strings.Contains(word, "x") {
		return "", fmt.Errorf("%.50s is not a number that any type holds, and strings go in single quotes", n.text)
	}
	if float == 0 && math.Signbit(float) {
		return "Float64", nil
	}
	if integer, ok := new(big.Int).SetString(word, 10); ok {
		return integerType(integer), nil
	}
	// A number that a Float64 would round is a Decimal, if that has room for it.
	exact, err := decimal.NewFromString(word)
	scale := -int(exact.Exponent())
	if err == nil && scale > 0 && max(scale, exact.NumDigits()) <= maxDigits && !exact.Equal(decimal.NewFromFloat(float)) {
		return fmt.Sprintf("Decimal(%d, %d)", maxDigits, scale), nil
	}
	return "Float64", nil
}

func integerType(n *big.Int) string {
	switch {
	case n.IsInt64():
		return "Int64"
	case n.IsUint64():
		return "UInt64"
	case n.Sign() > 0 && n.BitLen() >= 256:
		return "UInt256"
	}
	return "Int256"
}
