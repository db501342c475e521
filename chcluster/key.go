package chcluster

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/native"
)

// A key computes a table's sharding key, a column at a time.
type key struct {
	// columns are those that it reads.
	columns []chnative.Column
	// zones has the zone of each DateTime column whose calendar it reads.
	zones map[string]*time.Location
	// usesSessionZone says that it reads the calendar of a column that names no zone.
	usesSessionZone bool
	// values returns, for each row, the number that the server divides by the total weight.
	values func(*native.Block) []uint64
}

// A number is an expression whose values fit 64 bits.
type number struct {
	width  int // of its type, in bytes
	signed bool
	// bits returns a new slice of the values, zero-extended.
	bits func(*native.Block) []uint64
}

// extended returns the values with their sign extended to 64 bits.
func (n number) extended(block *native.Block) []uint64 {
	if !n.signed {
		return n.bits(block)
	}
	shift := 64 - 8*n.width
	return apply(func(x uint64) uint64 { return uint64(int64(x<<shift) >> shift) }, n.bits(block))
}

// asKey returns the values as the server takes them for a key: the sign of a narrow one reaches only 32 bits.
func (n number) asKey(block *native.Block) []uint64 {
	if !n.signed || n.width == 8 {
		return n.bits(block)
	}
	return apply(func(x uint64) uint64 { return x & math.MaxUint32 }, n.extended(block))
}

var (
	unsignedKinds = []native.Kind{native.KindUInt8, native.KindUInt16, native.KindUInt32, native.KindUInt64}
	signedKinds   = []native.Kind{native.KindInt8, native.KindInt16, native.KindInt32, native.KindInt64}
	enumKinds     = []native.Kind{native.KindEnum8, native.KindEnum16}
	calendarKinds = []native.Kind{native.KindDate, native.KindDateTime}

	integerKinds = slices.Concat(unsignedKinds, signedKinds, []native.Kind{native.KindBool})
	intHashKinds = slices.Concat(integerKinds, calendarKinds)
	hashKinds    = slices.Concat(intHashKinds, enumKinds, []native.Kind{
		native.KindFloat32, native.KindFloat64, native.KindDate32, native.KindDateTime64,
		native.KindString, native.KindFixedString, native.KindUUID, native.KindIPv4, native.KindIPv6,
	})
)

func columnNumber(name string, t *native.Type) number {
	return number{
		width:  t.Base().Width,
		signed: slices.Contains(signedKinds, t.Base().Kind),
		bits:   func(block *native.Block) []uint64 { return bitsOf(block.Column(name)) },
	}
}

// isRandom reports whether a key promises no place for a row.
func (e expression) isRandom() bool {
	return e.isCall && len(e.args) == 0 && slices.Contains([]string{"rand", "rand32", "rand64"}, e.token.value)
}

// compileKey returns an error that says why, if the key cannot be computed here.
func compileKey(e expression, table *chnative.Table) (*key, error) {
	c := keyCompiler{table: table, key: &key{zones: map[string]*time.Location{}}}
	result, err := c.number(e, integerKinds)
	if err != nil {
		return nil, err
	}
	c.key.values = result.asKey
	return c.key, nil
}

type keyCompiler struct {
	table *chnative.Table
	key   *key
}

// column finds the column that e names, and records that the key reads it.
func (c keyCompiler) column(e expression) (chnative.Column, error) {
	named := func(column chnative.Column) bool { return column.Name == e.token.value }
	i := slices.IndexFunc(c.table.Columns, named)
	// A bare number is not the column that has it for a name.
	if i < 0 || e.isCall || e.token.kind == wordToken && e.token.value[0] <= '9' {
		return chnative.Column{}, fmt.Errorf("%s is not a column", e.token.value)
	}
	column := c.table.Columns[i]
	if !isStored(column) {
		return column, fmt.Errorf("column %s is %s", column.Name, column.DefaultKind)
	}
	if !slices.ContainsFunc(c.key.columns, named) {
		c.key.columns = append(c.key.columns, column)
	}
	return column, nil
}

// isStored reports whether a column keeps the value that an insert gives it.
func isStored(column chnative.Column) bool {
	return column.DefaultKind == "" || column.DefaultKind == "DEFAULT"
}

func checkKind(t *native.Type, kinds []native.Kind) error {
	if t.Nullable() || !slices.Contains(kinds, t.Base().Kind) {
		return fmt.Errorf("a %s is not supported there", t)
	}
	return nil
}

// number compiles a call, or a column of one of kinds.
func (c keyCompiler) number(e expression, kinds []native.Kind) (number, error) {
	if !e.isCall {
		column, err := c.column(e)
		if err != nil {
			return number{}, err
		}
		return columnNumber(column.Name, column.Type), checkKind(column.Type, kinds)
	}
	name := e.token.value
	hash, isHash := hashFunctions[name]
	switch {
	case isHash && len(e.args) > 0:
		return c.hash(hash, e.args)
	case name == "intHash32" && len(e.args) == 1:
		return c.intHash(intHash32, 4, e.args[0])
	case name == "intHash64" && len(e.args) == 1:
		return c.intHash(intHash64, 8, e.args[0])
	case name == "modulo" && len(e.args) == 2:
		return c.modulo(e.args[0], e.args[1])
	case name == "toYYYYMM" && len(e.args) == 1:
		return c.calendar(e.args[0], 100)
	case name == "toYYYYMMDD" && len(e.args) == 1:
		return c.calendar(e.args[0], 1)
	}
	return number{}, fmt.Errorf("%s with %d arguments is not supported", name, len(e.args))
}

func (c keyCompiler) intHash(hash func(uint64) uint64, width int, arg expression) (number, error) {
	operand, err := c.number(arg, intHashKinds)
	return number{width: width, bits: func(block *native.Block) []uint64 {
		return apply(hash, operand.extended(block))
	}}, err
}

// modulo takes only unsigned values, because the type of a signed result differs between versions.
func (c keyCompiler) modulo(left, right expression) (number, error) {
	divisor, err := strconv.ParseUint(right.token.value, 10, 64)
	if err != nil || divisor == 0 || right.isCall || right.token.kind != wordToken {
		return number{}, fmt.Errorf("the divisor %s is not a positive number", right.token.value)
	}
	// The result has the type of the divisor, which is the narrowest that holds it.
	width := 1
	for width < 8 && divisor>>(8*width) != 0 {
		width *= 2
	}
	dividend, err := c.number(left, unsignedKinds)
	return number{width: width, bits: func(block *native.Block) []uint64 {
		return apply(func(x uint64) uint64 { return x % divisor }, dividend.bits(block))
	}}, err
}

const secondsPerDay = 24 * 60 * 60

// calendar compiles a date as the number YYYYMMDD, divided by divisor.
func (c keyCompiler) calendar(arg expression, divisor int) (number, error) {
	column, err := c.column(arg)
	if err == nil {
		err = checkKind(column.Type, calendarKinds)
	}
	if err != nil {
		return number{}, err
	}
	zone := time.UTC
	unit := int64(secondsPerDay)
	if t := column.Type.Base(); t.Kind == native.KindDateTime {
		unit = 1
		c.key.usesSessionZone = c.key.usesSessionZone || t.Zone == ""
		zone, err = time.LoadLocation(cmp.Or(t.Zone, c.table.TimeZone))
		if err != nil {
			return number{}, err
		}
		c.key.zones[column.Name] = zone
	}
	return number{width: 4, bits: func(block *native.Block) []uint64 {
		return apply(func(x uint64) uint64 {
			year, month, day := time.Unix(int64(x)*unit, 0).In(zone).Date()
			return uint64((year*10000 + int(month)*100 + day) / divisor)
		}, bitsOf(block.Column(column.Name)))
	}}, nil
}

// A hashedArg returns a new slice with the hash of one argument in each row.
type hashedArg func(*native.Block) []uint64

func (c keyCompiler) hash(h hashFunction, args []expression) (number, error) {
	hashed, err := c.hashArgs(h, args)
	return number{width: 8, bits: func(block *native.Block) []uint64 {
		hashes := hashed[0](block)
		for _, arg := range hashed[1:] {
			for row, next := range arg(block) {
				hashes[row] = h.combine(hashes[row], next)
			}
		}
		return hashes
	}}, err
}

// hashArgs takes the elements of a tuple as arguments of their own.
func (c keyCompiler) hashArgs(h hashFunction, args []expression) ([]hashedArg, error) {
	var all []hashedArg
	for _, arg := range args {
		more, err := c.hashArg(h, arg)
		if err != nil {
			return nil, err
		}
		all = append(all, more...)
	}
	return all, nil
}

func (c keyCompiler) hashArg(h hashFunction, arg expression) ([]hashedArg, error) {
	if arg.isCall && arg.token.value == "tuple" && len(arg.args) > 0 {
		return c.hashArgs(h, arg.args)
	}
	if arg.isCall {
		inner, err := c.number(arg, nil)
		hashed := func(block *native.Block) []uint64 { return h.values(inner.bits(block), inner.width) }
		return []hashedArg{hashed}, err
	}
	column, err := c.column(arg)
	if err != nil {
		return nil, err
	}
	return hashColumn(h, column.Type, func(block *native.Block) native.Column { return block.Column(column.Name) })
}

func hashColumn(h hashFunction, t *native.Type, find func(*native.Block) native.Column) ([]hashedArg, error) {
	if t.Kind != native.KindTuple || len(t.Elems) == 0 {
		hashed := func(block *native.Block) []uint64 { return h.column(find(block)) }
		return []hashedArg{hashed}, checkKind(t, hashKinds)
	}
	var all []hashedArg
	for i, elem := range t.Elems {
		more, err := hashColumn(h, elem, func(block *native.Block) native.Column {
			return find(block).(*native.TupleColumn).Elems[i]
		})
		if err != nil {
			return nil, err
		}
		all = append(all, more...)
	}
	return all, nil
}

// check returns an error unless block has all that the key's value depends on.
func (k *key) check(block *native.Block) error {
	for _, column := range k.columns {
		i := slices.IndexFunc(block.Fields, func(f native.Field) bool { return f.Name == column.Name })
		if i < 0 {
			return fmt.Errorf("the rows lack the key's column %s", column.Name)
		}
		field := block.Fields[i]
		if t := field.Column.Type(); t.String() != column.Type.String() {
			return fmt.Errorf("the key's column %s is a %s, and not a %s", column.Name, t, column.Type)
		}
		if field.Missing != nil && !defaultsToZero(column) {
			return fmt.Errorf("some rows may lack the key's column %s", column.Name)
		}
	}
	return nil
}

// defaultsToZero reports whether a missing value is stored as the zero that a block holds for it.
func defaultsToZero(column chnative.Column) bool {
	kind := column.Type.Base().Kind
	return column.DefaultKind == "" && kind != native.KindTuple && !slices.Contains(enumKinds, kind)
}
