package insert

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/chnative/chnative/internal/packet"
	"github.com/chnative/chnative/internal/schema"
	"github.com/chnative/chnative/internal/sqltext"
	"github.com/chnative/chnative/internal/transport"
	"github.com/chnative/chnative/native"
	"github.com/chnative/chnative/proto"
)

// A Lease borrows a connection. Call release when done with it.
type Lease func() (c *transport.Conn, release func(), err error)

// A Guard is an option that is called just before an INSERT, on the socket that
// will carry it. Its settings override all others, and its error stops the insert.
type Guard func(ctx context.Context, c *transport.Conn, table sqltext.Table) (transport.Settings, error)

// Apply implements [transport.Option].
func (g Guard) Apply(o *transport.Options) { o.SetValue(g) }

// strictTypes make the server refuse a block whose types are not the table's,
// where it would cast the values and turn NULLs into zeros.
var strictTypes = transport.Settings{
	transport.StrictTypes:          0,
	"input_format_null_as_default": 0,
}

// noCounters spares a small insert two replies that nobody reads, which are a
// quarter of what it costs the client.
var noCounters = transport.Settings{transport.ProfileEvents: 0}

var strictTypesNoCounters = func() transport.Settings {
	both := maps.Clone(strictTypes)
	maps.Copy(both, noCounters)
	return both
}()

var errPanicked = errors.New("the insert was abandoned")

const (
	// minOneTripRevision is that of the first servers that take settings which they may not know.
	minOneTripRevision = 54429
	// minInputRevision is that of the first servers that have the input() function.
	minInputRevision = 54426
)

// staleCodes are how a server refuses an insert that went by a stale table, or
// refuses the setting which makes that safe.
var staleCodes = []proto.Code{
	proto.CodeTypeMismatch, proto.CodeNoSuchColumn, proto.CodeUnknownIdentifier, transport.CodeNotFoundColumn, proto.CodeSettingConstraint,
}

// A sender is one INSERT. It starts at the first block, because that decides the
// columns, and because until then it needs no connection.
type sender struct {
	statement Statement
	options   transport.Options
	expect    *Expect

	conn           *transport.Conn
	release, unpin func()
	insert         *transport.Insert
	memory         memory
	learned        bool

	// header has the names and types that each block must have, or be cast to without loss.
	header *native.Block
	// exactTypes says that the server casts nothing.
	exactTypes bool
	// mayLack has the names of the columns in which rows may be without a value.
	mayLack map[string]bool
	// input is set if the blocks go through input().
	input *inputLayout
}

// Send inserts the columns that the first block has, and obeys an *[Expect] and
// a [Guard] among the options. An error from blocks aborts the insert.
func Send(ctx context.Context, lease Lease, statement Statement, blocks iter.Seq2[*native.Block, error], options transport.Options) (err error) {
	s := sender{statement: statement, options: options, expect: transport.Value[*Expect](&options)}
	err = errPanicked
	defer s.finish(&err)
	for block, err := range blocks {
		if err == nil {
			err = s.send(ctx, lease, block)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *sender) send(ctx context.Context, lease Lease, block *native.Block) error {
	if block == nil {
		return errors.New("a block is nil")
	}
	if len(block.Fields) == 0 {
		return nil
	}
	// The writer checks the values, but by then the types have been looked at.
	if slices.ContainsFunc(block.Fields, func(f native.Field) bool { return f.Column == nil || f.Column.Type() == nil }) {
		return block.Check()
	}
	if s.insert == nil {
		if err := s.start(ctx, lease, block); err != nil {
			return err
		}
	}
	block, err := s.conform(block)
	if err != nil {
		return err
	}
	if s.input != nil {
		block = s.input.inputBlock(block)
	}
	if err := s.insert.Write(block); err != nil {
		return err
	}
	if s.expect != nil {
		return nil // the next block is at hand, and the last can share a write with the end
	}
	return s.insert.Flush()
}

func (s *sender) start(ctx context.Context, lease Lease, first *native.Block) (err error) {
	if s.conn, s.release, err = lease(); err != nil {
		return err
	}
	if err := s.askGuard(ctx); err != nil {
		return err
	}
	s.memory = memoryOf(s.conn, s.statement.Table(), &s.options)
	described := s.expect.description()
	lacks := lacksValues(first)
	if lacks && !s.statement.Input && (described == nil || needsDefaults(first, described.byName)) {
		if err := s.startWithDefaults(ctx, first); err != nil || s.insert != nil {
			return err
		}
	}
	sql := s.statement.sql(first)
	oneTrip := false
	// A wrapper may have changed the block since it was encoded.
	if described != nil && s.expect.OneTrip && !lacks && described.hasColumnsOf(first) && s.cheapToCheck(first) {
		if oneTrip, err = s.serverChecksTypes(ctx, sql); err != nil {
			return err
		}
	}
	s.options.Defaults = s.addedSettings(oneTrip)
	if s.insert, err = s.conn.StartInsert(ctx, sql, s.options); err != nil {
		return err
	}
	if oneTrip {
		s.exactTypes = true
		s.expectColumns(&native.Block{Fields: slices.Clone(first.Fields)}, first)
		return nil
	}
	header, err := s.insert.AwaitHeader()
	if err != nil {
		return err
	}
	if described != nil && !s.expect.stillHolds(header, s.learn()) {
		return ErrStale
	}
	s.expectColumns(header, first)
	return nil
}

// addedSettings returns those that go with a plain INSERT, unless the user has set them.
func (s *sender) addedSettings(oneTrip bool) transport.Settings {
	quiet := s.expect.description() != nil && s.expect.mayDropCounters && s.options.OnProfileEvent == nil && s.conn.CanDropCounters()
	switch {
	case oneTrip && quiet:
		return strictTypesNoCounters
	case oneTrip:
		return strictTypes
	case quiet:
		return noCounters
	}
	return nil
}

func (s *sender) askGuard(ctx context.Context) (err error) {
	guard := transport.Value[Guard](&s.options)
	if guard == nil {
		return nil
	}
	table, err := sqltext.ParseTable(s.statement.Table())
	if err != nil {
		return err
	}
	if s.unpin, err = s.conn.Pin(ctx); err != nil {
		return err
	}
	settings, err := guard(ctx, s.conn, table)
	settings.Apply(&s.options)
	return err
}

// maxUncompressedBytes is the largest block that is sent in one trip without
// compression. Such a block needs checksummed frames, which for a larger one
// cost more than a trip on the fast links where compression is turned off.
const maxUncompressedBytes = 1 << 20

func (s *sender) cheapToCheck(first *native.Block) bool {
	return s.conn.Compresses() || !s.expect.Several && first.Size() <= maxUncompressedBytes
}

// serverChecksTypes reports whether a block of stale types would be refused.
func (s *sender) serverChecksTypes(ctx context.Context, sql string) (bool, error) {
	if s.conn.Revision() == 0 {
		if err := s.conn.Connect(ctx); err != nil {
			return false, err
		}
	}
	for name := range strictTypes {
		if _, usersChoice := s.conn.Setting(name, sql, s.options.Settings); usersChoice {
			return false, nil
		}
	}
	if s.expect.Several {
		// Only these servers can confirm, by their answers, that it is the first block that they refuse.
		return s.conn.Revision() >= packet.RevisionInsertEvents, nil
	}
	return s.conn.Revision() >= minOneTripRevision, nil
}

// startWithDefaults starts the INSERT, unless no column that may lack values has
// a DEFAULT. Its header is that of input(), so the table is asked for first.
func (s *sender) startWithDefaults(ctx context.Context, first *native.Block) error {
	table, _, err := Recall(ctx, s.conn, s.statement.Table(), s.statement.Clauses, s.options, 0)
	if err != nil {
		return err
	}
	columns := table.byName
	if s.expect.description() != nil {
		header := table.header(schema.Names(first))
		if header == nil || !s.expect.stillHolds(header, table.Layout) {
			return ErrStale
		}
	}
	if !needsDefaults(first, columns) {
		return nil
	}
	if s.conn.Revision() < minInputRevision {
		return errors.New("this server is too old to give a DEFAULT to only some rows: give each row the same keys")
	}
	sql, input, err := s.statement.withDefaults(first, columns)
	if err != nil {
		return err
	}
	s.input = input
	s.expectColumns(input.header, first)
	s.options.Defaults = existingTypeSettings
	s.options.Settings = maps.Clone(s.options.Settings)
	selectSettings.Apply(&s.options)
	s.insert, err = s.conn.StartInsert(ctx, sql, s.options)
	return err
}

func (s *sender) expectColumns(header, first *native.Block) {
	s.header = header
	if !lacksValues(first) {
		return
	}
	s.mayLack = make(map[string]bool, len(first.Fields))
	for _, f := range first.Fields {
		s.mayLack[f.Name] = f.Missing != nil
	}
}

// learn takes note of the table's description, which is nil if none has come.
func (s *sender) learn() *Layout {
	s.learned = true
	if s.statement.Input || s.input != nil {
		return nil // it describes input()
	}
	return s.memory.learn(s.insert.Description())
}

// finish is deferred, so that it also runs if the source panics.
func (s *sender) finish(err *error) {
	if s.release != nil {
		defer s.release()
	}
	if s.unpin != nil {
		defer s.unpin()
	}
	if s.insert != nil {
		if *err != nil {
			*err = s.insert.Abort(*err)
		} else {
			*err = s.insert.Commit()
		}
		if !s.learned {
			s.learn()
		}
	}
	refusal, ok := errors.AsType[*proto.ServerError](*err)
	if ok && s.expect.description() != nil && slices.Contains(staleCodes, refusal.Code) && !errors.Is(*err, transport.ErrOutcomeUnknown) {
		*err = fmt.Errorf("%w: %w", ErrStale, *err)
	}
}

// lacksValues reports whether rows of b may be without a value.
func lacksValues(b *native.Block) bool {
	return slices.ContainsFunc(b.Fields, func(f native.Field) bool { return f.Missing != nil })
}

// fieldAt returns a field by its name, and looks first where it should be.
func fieldAt(b *native.Block, i int, name string) (native.Field, bool) {
	if i >= len(b.Fields) || b.Fields[i].Name != name {
		i = slices.IndexFunc(b.Fields, func(f native.Field) bool { return f.Name == name })
	}
	if i < 0 {
		return native.Field{}, false
	}
	return b.Fields[i], true
}

// conform returns block in the header's order. It refuses one that the server would store with loss.
func (s *sender) conform(block *native.Block) (*native.Block, error) {
	if schema.Same(block, s.header) && !lacksValues(block) {
		return &native.Block{Fields: block.Fields}, nil
	}
	if len(block.Fields) != len(s.header.Fields) {
		return nil, fmt.Errorf("a block has the columns %q, not %q", schema.Names(block), schema.Names(s.header))
	}
	out := &native.Block{Fields: make([]native.Field, len(s.header.Fields))}
	for i, want := range s.header.Fields {
		f, ok := fieldAt(block, i, want.Name)
		if !ok {
			return nil, fmt.Errorf("a block has no column %q", want.Name)
		}
		if slices.Contains(f.Missing, 1) && !s.mayLack[want.Name] {
			return nil, fmt.Errorf("column %q lacks values, so its Missing must not be nil in the first block", want.Name)
		}
		if s.input == nil {
			f.Missing = nil // without a DEFAULT, the zeros are right
		}
		to := want.Column.Type()
		if nullable, ok := f.Column.(*native.NullableColumn); ok && !to.Nullable() && !slices.Contains(nullable.Nulls, 1) {
			f.Column = nullable.Values
		}
		if s.exactTypes && !schema.SameType(f.Column.Type(), to) {
			return nil, fmt.Errorf("column %q is %.200v in the first block, and %.200v in a later one", want.Name, to, f.Column.Type())
		}
		if !lossless(f.Column.Type(), to) {
			return nil, fmt.Errorf("column %q is %.200v in the table, which cannot hold every value of %.200v: cast it at the source, or insert Go values",
				want.Name, to, f.Column.Type())
		}
		out.Fields[i] = f
	}
	return out, nil
}
