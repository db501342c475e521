package convert

import (
	"reflect"
	"slices"
	"time"
	"unsafe"

	"github.com/chnative/chnative/internal/bounded"
	"github.com/chnative/chnative/internal/gotype"
	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/native"
)

// A State is what plans need at run time. It belongs to one goroutine.
type State struct {
	// TimeUnit is what a number counts in a DateTime64 column. Zero refuses numbers.
	TimeUnit time.Duration
	// IgnoreUnknownKeys drops the keys of a map that name no element of a Tuple.
	IgnoreUnknownKeys bool
	// FromJSON says that the values may have been decoded by encoding/json.
	FromJSON bool
	// Assumed is not zero once a value has relied on something that the server would not notice in a stale header.
	Assumed uint8

	inner state
}

// StartBlock readies s for the values of b.
func (s *State) StartBlock(b *native.Block) { s.inner.startBlock(b) }

func cursorOf(c mem.Cursor) cursor { return *(*cursor)(unsafe.Pointer(&c)) }

func offsetOf(f mem.Field) uintptr { return (*[3]uintptr)(unsafe.Pointer(&f))[2] }

func fieldOf(f *gotype.Field) *field {
	if f == nil {
		return nil
	}
	out := &field{name: f.Name, typ: f.Type, offset: offsetOf(f.Place)}
	for _, p := range f.Pointers {
		out.pointers = append(out.pointers, embeddedPointer{offsetOf(p), p.Type().Elem().Reflect()})
	}
	return out
}

// An EncodePlan appends Go values of one type to columns of one type.
type EncodePlan struct {
	// CanFail is false if every value encodes. CallsUser says that a method of the user's may run.
	CanFail, CallsUser bool
	// HasBounds says that Sure can tell, without encoding it, that a value will encode.
	HasBounds bool
	// Verbatim says that the values' memory is the column's.
	Verbatim bool

	encode  encoder
	bounds  []deferral
	assumes bool
}

// EncodePlanForField returns the plan for the values that b leads to.
func EncodePlanForField(t *native.Type, b gotype.Binding) (*EncodePlan, error) {
	encode, err := binding{fieldOf(b.Field), fieldOf(b.Nested)}.encoder(t)
	if err != nil {
		return nil, err
	}
	g := b.Field.Type
	inPlace := len(b.Field.Pointers) == 0 && b.Nested == nil
	p := &EncodePlan{encode: encode, CanFail: !inPlace || !infallible(t, g), CallsUser: callsUser(g), assumes: assumes(t, g)}
	p.Verbatim = !p.CanFail && isVerbatim(t, g)
	if d, ok := deferralFor(t, g); ok && inPlace && d.pointee == nil && !isNullStruct(g) {
		p.HasBounds = true
		p.bounds = []deferral{d}
	}
	return p, nil
}

func isVerbatim(t *native.Type, g reflect.Type) bool {
	return isNumeric(t) && classOf(g).machineNumber() && !convertsItself(g) && infallible(t, g)
}

func assumes(t *native.Type, g reflect.Type) bool {
	return isEnum(t) || t.Names != nil || t.Kind == native.KindUInt8 || t.Kind == native.KindJSON ||
		isInstant(t) && g != timeType ||
		slices.ContainsFunc(t.Elems, func(t *native.Type) bool { return assumes(t, g) })
}

// Encode appends values to c. After an error, a [*CellError], the caller truncates c.
func (p *EncodePlan) Encode(s *State, c native.Column, values mem.Cursor) error {
	if values.Len() == 0 {
		return nil
	}
	err := p.encode(&s.inner, c, cursorOf(values), values.Len())
	if p.assumes || err != nil {
		s.Assumed = 1
	}
	return err
}

// EncodeOrZero is Encode, but appends the type's zero for a NULL that it cannot hold.
func (p *EncodePlan) EncodeOrZero(s *State, c native.Column, values mem.Cursor) error {
	for start := 0; ; {
		err := p.Encode(s, c, values.Range(start, values.Len()))
		if err == nil {
			return nil
		}
		cell := AsCell(err)
		cell.Row += start
		if !cell.Null {
			return err
		}
		appendDefault(c)
		start = cell.Row + 1
	}
}

// Sure reports whether the one value in value will encode. It needs HasBounds.
func (p *EncodePlan) Sure(value mem.Cursor) bool {
	_, sure := deferAll(p.bounds, cursorOf(value), 0)
	return sure
}

// Borrow makes c, which is empty, share the memory of values. It needs Verbatim, and values side by side.
func (p *EncodePlan) Borrow(s *State, c native.Column, values mem.Cursor) {
	if p.assumes {
		s.Assumed = 1
	}
	c.(*native.FixedColumn).Data = values.AllBytes()
}

// An AnyEncoder appends values of any Go type to columns of one type. The zero AnyEncoder is ready.
type AnyEncoder struct{ recent recentEncoder }

// Encode appends *value to c, or nothing.
func (e *AnyEncoder) Encode(s *State, c native.Column, value *any) error {
	rows := c.Len()
	err := e.recent.encode(&s.inner, c, value)
	if err != nil {
		c.Truncate(rows)
	}
	if s.Assumed == 0 && (err != nil || assumes(c.Type(), reflect.TypeOf(*value))) {
		s.Assumed = 1
	}
	return err
}

// AppendDefault adds the value that the server gives a column without a DEFAULT.
func AppendDefault(c native.Column) { appendDefault(c) }

// A DecodePlan stores the values of columns of one type in Go values of one type.
type DecodePlan struct {
	// CallsUser says that a method of the user's may run.
	CallsUser bool
	// Verbatim says that the column's memory is the values'.
	Verbatim bool

	decode decoder
	goType *mem.Type
}

// DecodePlanFor returns the plan from t to g.
func DecodePlanFor(t *native.Type, g reflect.Type) (*DecodePlan, error) {
	return Cached(planKey{t, g, declared}, func() (*DecodePlan, int, error) {
		f := gotype.Whole(g)
		p, err := DecodePlanForField(t, gotype.Binding{Field: &f}, true)
		return p, PlanSize(t), err
	})
}

// DriverPlanFor is DecodePlanFor, but an interface gets what a Scanner would.
func DriverPlanFor(t *native.Type, g reflect.Type) (*DecodePlan, error) {
	if isAny(g) {
		decode, err := driverDecoder(t)
		return &DecodePlan{decode: decode}, err
	}
	decode, err := decoderFor(t, g, typed)
	return &DecodePlan{decode: decode, CallsUser: callsUser(g)}, err
}

// DecodePlanForField returns the plan for the values that b leads to. Of the
// columns of a Nested, which share a slice, the first makes it.
func DecodePlanForField(t *native.Type, b gotype.Binding, first bool) (*DecodePlan, error) {
	decode, err := binding{fieldOf(b.Field), fieldOf(b.Nested)}.decoder(t, declared, first)
	if err != nil {
		return nil, err
	}
	g := b.Field.Type
	verbatim := len(b.Field.Pointers) == 0 && isVerbatim(t, g) && t.Kind != native.KindBool
	return &DecodePlan{decode: decode, CallsUser: callsUser(g), Verbatim: verbatim, goType: mem.TypeOf(g)}, nil
}

// Decode fills values, which are zeroed, from row first of c on. An error is a [*CellError].
func (p *DecodePlan) Decode(s *State, c native.Column, first int, values mem.Cursor) error {
	if values.Len() == 0 {
		return nil
	}
	return p.decode(&s.inner, c, first, first+values.Len(), cursorOf(values))
}

// Borrow returns the values of c in c's own memory. It needs Verbatim.
func (p *DecodePlan) Borrow(c native.Column) mem.Cursor {
	return mem.OverBytes(p.goType, c.(*native.FixedColumn).Data)
}

// GoType returns the Go type that holds every value of t.
func GoType(t *native.Type) reflect.Type { return naturalType(t, typed) }

// Explain turns the error of a plan, or of compiling one, into a [*native.ConversionError].
func Explain(err error, column string, t *native.Type, g reflect.Type, rowsBefore int, encoding bool) error {
	return explain(err, native.Field{Name: column, Column: native.NewColumn(t)}, g, rowsBefore, encoding)
}

var plans bounded.Cache[any, any]

// Cached returns the plan stored for key, or builds and stores it. Build also returns about how many bytes it keeps alive.
func Cached[K comparable, P any](key K, build func() (P, int, error)) (P, error) {
	plan, err := plans.GetOrBuild(key, func() (any, int, error) { return build() })
	p, _ := plan.(P)
	return p, err
}

// PlanSize returns about how many bytes a plan for t keeps alive.
func PlanSize(t *native.Type) int { return 1024 + 16*len(t.String()) }
