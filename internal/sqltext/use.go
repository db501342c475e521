package sqltext

import "strings"

// A Role is what a statement does with a value. The server converts a literal
// by other rules in each, so no one spelling of a time or a number serves all.
type Role uint8

// The roles.
const (
	Operand   Role = iota // anything but the following
	Compared              // beside =, < or BETWEEN, or given to a function that compares
	Member                // of a set after IN
	Added                 // beside + or -, or where a function takes an interval
	Count                 // after LIMIT or OFFSET
	Selected              // a whole column of the result, without a name
	Ticks                 // given to a function that takes only a DateTime64
	Passed                // name = value, in the brackets of a view or a table function
	Partition             // after PARTITION, where the server takes few expressions
)

// SetSyntax says whether a placeholder is the whole right side of IN.
type SetSyntax uint8

// The ways to write a set.
const (
	NotSet       SetSyntax = iota
	BareSet                // IN ?
	BracketedSet           // IN (?)
)

// A Use is how a statement uses a placeholder.
type Use struct {
	Role Role
	Set  SetSyntax
	// Tuple says that the other side of the IN or the comparison is a tuple.
	Tuple bool
	// More counts the placeholders after this one, if together they are the set
	// of an IN (?, ?, ?). That is how gorm and sqlx pass a slice.
	More int
	// Column is the other side of a condition column = ? or column != ?, as SQL.
	Column string
	// Chained says that the value is in an = beside an OR, or in a != beside an
	// AND. The server may turn several of those into one IN.
	Chained bool
}

// Use returns how the statement uses a placeholder, given by its index.
func (o *Outline) Use(placeholder int) Use {
	i := o.places[placeholder]
	if o.at(i - 1).Is("IN") {
		return Use{Role: Member, Set: BareSet, Tuple: o.tupleBefore(i - 1)}
	}
	if n := o.setLen(i); n > 0 {
		return Use{Role: Member, Set: BracketedSet, Tuple: o.tupleBefore(i - 2), More: n - 1}
	}
	use := Use{Role: o.role(i, i), Tuple: o.at(i-1).compares() && o.tupleBefore(i-1)}
	if use.Role == Compared {
		use.Column = o.equalColumn(i)
		use.Chained = o.isChained(i)
	}
	return use
}

// setLen returns the length of the list after IN that starts at node i, or 0
// unless it has only placeholders for literals.
func (o *Outline) setLen(i int) int {
	if !o.at(i-2).Is("IN") || !o.at(i-1).Is("(") {
		return 0
	}
	for n := 1; o.at(i).placeholder >= 0 && o.at(i).Text[0] != '{'; n++ {
		switch {
		case o.at(i + 1).Is(")"):
			return n
		case !o.at(i + 1).Is(","):
			return 0
		}
		i += 2
	}
	return 0
}

// role returns the role of the operand from node first through node last.
func (o *Outline) role(first, last int) Role {
	// An element has the role of the array or tuple that it is in.
	for o.isElement(first, last) && o.at(o.at(first).parent).partner >= 0 {
		open := o.at(first).parent
		first = open
		last = o.at(open).partner
		switch name := o.at(open - 1); {
		case name.Is("IN"):
			return Member
		case name.IsAny("tuple", "array"):
			first--
		case name.Kind == Word && name.endsOperand():
			return functionRoles[strings.ToLower(strings.ReplaceAll(name.Text, "_", ""))]
		}
	}
	before, next := o.at(first-1), o.at(last+1)
	switch {
	case before.IsAny("+", "-") && o.at(first-2).endsOperand(), before.IsAny("STEP", "STALENESS"):
		return Added
	case before.Is("=") && o.at(first-3).IsAny("(", ",") && o.isTableCall(o.at(first).parent):
		if next.IsAny(",", ")") {
			return Passed
		}
		return Operand
	case before.Is("PARTITION"):
		return Partition
	case before.compares(), before.bound, before.Is("FROM") && o.at(first-2).Is("DISTINCT"):
		return Compared
	case next.compares(), next.Is("NOT") && o.at(last+2).compares():
		return Compared
	case next.Is("+"):
		return Added
	case before.IsAny("LIMIT", "OFFSET"), before.Is(",") && o.at(first-3).Is("LIMIT"):
		return Count
	case o.at(first).parent < 0 && before.IsAny("SELECT", ",") && (next.Kind == End || next.IsAny(",", ";", "FROM")):
		return Selected
	}
	return Operand
}

func (o *Outline) isElement(first, last int) bool {
	return o.at(first-1).IsAny("(", "[", ",") && o.at(last+1).IsAny(")", "]", ",")
}

// compares reports whether t is a comparison operator, or a byte of one.
func (t Token) compares() bool { return t.IsAny("=", "<", ">", "!", "BETWEEN") }

// functionRoles has the functions whose arguments are not plain operands, in
// lower case and without underscores.
var functionRoles = func() map[string]Role {
	roles := map[string]Role{}
	for role, names := range map[Role]string{
		Compared: "equals notequals less greater lessorequals greaterorequals isnotdistinctfrom has hasany hasall indexof countequal",
		Ticks:    "tounixtimestamp64second tounixtimestamp64milli tounixtimestamp64micro tounixtimestamp64nano datetime64tosnowflake datetime64tosnowflakeid",
		Added: "plus minus dateadd datesub timestampadd timestampsub adddate subdate addinterval subtractinterval " +
			"tostartofinterval timebucket datebin tumble tumblestart tumbleend hop hopstart hopend",
	} {
		for name := range strings.FieldsSeq(names) {
			roles[name] = role
		}
	}
	return roles
}()

// tupleBefore reports whether the operator that ends at node i has a tuple on its left.
func (o *Outline) tupleBefore(i int) bool {
	i--
	for o.at(i).IsAny("NOT", "GLOBAL") || o.at(i).compares() {
		i--
	}
	open := o.at(i).partner
	if !o.at(i).Is(")") || open < 0 || o.at(open+1).startsQuery() {
		return false
	}
	if name := o.at(open - 1); name.Kind == Word && name.endsOperand() {
		return name.Is("tuple")
	}
	return o.at(o.seek(open+1, ",")).Is(",")
}

// isTableCall reports whether the bracket at node open follows a name in a FROM clause.
func (o *Outline) isTableCall(open int) bool {
	if !o.at(open).Is("(") || !o.isName(open-1) || !o.at(open-1).endsOperand() {
		return false
	}
	i := o.nameStart(open-1) - 1
	if !o.at(i).Is(",") {
		return o.at(i).IsAny("FROM", "JOIN") && !o.at(i-1).IsAny("ARRAY", "DISTINCT", "FILL")
	}
	// In a list, the nearest clause before it decides. No FROM clause is very long.
	const farthest = 256
	for range farthest {
		i--
		switch n := o.at(i); {
		case n.nesting() < 0 && n.partner >= 0:
			i = n.partner
		case n.Is("FROM"):
			return true
		case n.Kind == End, n.nesting() > 0, n.IsAny("SELECT", "WITH", "BY", "ARRAY", "WHERE", "SETTINGS"):
			return false
		}
	}
	return false
}

// isName reports whether node i is a name, or a placeholder that may stand for one.
func (o *Outline) isName(i int) bool { return o.at(i).IsName() || o.at(i).placeholder >= 0 }

// nameStart returns the first node of the [database.]name that ends at node last.
func (o *Outline) nameStart(last int) int {
	if o.at(last-1).Is(".") && o.isName(last-2) {
		return last - 2
	}
	return last
}
