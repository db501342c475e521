package sqltext

// A TargetKind is a way that a statement gives values to a table or a view.
type TargetKind uint8

// The kinds of target.
const (
	Updated  TargetKind = iota // ALTER TABLE t UPDATE a = ?, or UPDATE t SET a = ?
	Inserted                   // INSERT INTO t SELECT ?
	Called                     // FROM v(a = ?)
)

// A Target is a table or a view, and the placeholders that go straight into its
// columns or parameters.
type Target struct {
	Kind        TargetKind
	Name        Span // [database.]name
	OnCluster   bool
	Assignments []Assignment
}

// An Assignment gives a value to a column or a parameter.
type Assignment struct {
	// Column is empty in an INSERT, which goes by Position. If that is negative,
	// it counts from the end.
	Column   string
	Position int
	Span
	// Value is nil for any other expression, which only a view's parameter can have.
	Value *Term
	// Alias is the name, as SQL, by which the rest of a query may use the value. Span then includes it.
	Alias string
}

// A Term is a placeholder, NULL, or a list of terms in brackets. gorm writes
// a slice in round ones.
type Term struct {
	// Placeholder is an index among the statement's placeholders, or else -1.
	Placeholder int
	// List is nil for a placeholder and for NULL.
	List []Term
	// Square says that the brackets are an array's.
	Square bool
}

// maxTermDepth bounds the recursion over brackets.
const maxTermDepth = 32

// Term returns what the text of span is, or nil if it is not a term.
func (o *Outline) Term(span Span) *Term {
	first := o.nodeFrom(span.Pos)
	if o.span(first, o.after(first)) != span {
		return nil
	}
	return o.term(first, o.after(first), 0)
}

func (o *Outline) term(first, end, depth int) *Term {
	n := o.at(first)
	switch {
	case o.after(first) != end || depth > maxTermDepth:
		return nil
	case n.placeholder >= 0, n.Is("NULL") && depth > 0:
		return &Term{Placeholder: n.placeholder}
	case !n.IsAny("(", "[") || n.partner < 0:
		return nil
	}
	list := &Term{Placeholder: -1, Square: n.Is("[")}
	for i := first + 1; i < end; {
		next := o.seek(i, ",")
		item := o.term(i, next, depth+1)
		if item == nil {
			return nil
		}
		list.List = append(list.List, *item)
		i = next + 1
	}
	return list
}

// Targets returns what the statement assigns placeholders to.
func (o *Outline) Targets() []Target {
	var targets []Target
	for i := range o.nodes {
		var target Target
		n := o.at(i)
		startsStatement := i == 0 || o.at(i-1).Is("WITH") && o.at(i-2).Is("PARALLEL")
		switch {
		case startsStatement && n.Is("ALTER") && o.at(i+1).Is("TABLE"):
			target = o.update(i + 2)
		case startsStatement && n.Is("ALTER") && o.at(i+1).Is("TEMPORARY"):
			target = o.update(i + 3)
		case startsStatement && n.Is("UPDATE"):
			target = o.update(i + 1)
		case n.Is("(") && o.at(i+1).IsName() && o.at(i+2).Is("=") && o.isTableCall(i):
			target = Target{Kind: Called, Name: o.span(o.nameStart(i-1), i)}
			target.Assignments = o.assignments(i+1, true)
		}
		if len(target.Assignments) > 0 {
			targets = append(targets, target)
		}
	}
	return targets
}

// update reads an ALTER or an UPDATE from its table's name on.
func (o *Outline) update(name int) Target {
	i := name + 1
	if o.at(i).Is(".") {
		i += 2
	}
	target := Target{Kind: Updated, Name: o.span(name, i)}
	if o.at(i).Is("ON") && o.at(i+1).Is("CLUSTER") {
		target.OnCluster = true
		i += 3
	}
	if o.at(i).Is("SET") {
		target.Assignments = o.assignments(i+1, false)
		return target
	}
	// An ALTER has a list of commands, each of which may be in brackets.
	for {
		command := i
		if o.at(command).Is("(") {
			command++
		}
		if o.at(command).Is("UPDATE") && !o.at(command+1).Is("=") {
			target.Assignments = append(target.Assignments, o.assignments(command+1, false)...)
		}
		i = o.seek(i, ",", "PARALLEL")
		if !o.at(i).Is(",") {
			return target
		}
		i++
	}
}

// assignments reads a list of name = value. It keeps those whose value is a
// term or, if expressions is set, anything.
func (o *Outline) assignments(i int, expressions bool) (list []Assignment) {
	for o.at(i).IsName() {
		column := o.at(i).Value()
		for i++; o.at(i).Is("."); i += 2 {
			column += "." + o.at(i+1).Value()
		}
		if !o.at(i).Is("=") {
			break
		}
		first := i + 1
		i = o.seek(first, ",", "WHERE")
		end := i
		if next := o.after(first); o.at(next).Is("IN") && o.at(next+1).Is("PARTITION") {
			end = next
		}
		if value := o.term(first, end, 0); value != nil || expressions && end > first {
			list = append(list, Assignment{Column: column, Span: o.span(first, end), Value: value})
		}
		if !o.at(i).Is(",") {
			break
		}
		i++
	}
	return list
}

// Selected returns the target of an INSERT ... SELECT, with the placeholders
// that are whole columns of the query.
func (o *Outline) Selected(insert Insert) Target {
	target := Target{Kind: Inserted, Name: insert.Table}
	first := o.nodeFrom(insert.Table.End)
	if insert.Listed {
		first = o.after(first)
	}
	// mentions counts the uses of each name, other than as an alias.
	mentions := map[string]int{}
	for i := first; i < len(o.nodes); i++ {
		if o.at(i).IsName() && !o.at(i-1).Is("AS") && o.at(i-1).placeholder < 0 {
			mentions[o.at(i).Value()]++
		}
	}
	started := false
	for i := first; i < len(o.nodes) && !(o.at(i).Is("PARALLEL") && o.at(i+1).Is("WITH")); {
		n := o.at(i)
		// Other brackets hold subqueries, whose columns are not the table's.
		branch := !started || o.at(i-1).IsAny("UNION", "ALL", "DISTINCT", "EXCEPT", "INTERSECT", "(")
		switch {
		case n.Is("SELECT"):
			var list []Assignment
			list, i = o.selectList(i+1, mentions)
			target.Assignments = append(target.Assignments, list...)
		case n.Is("(") && branch && (o.at(i+1).startsQuery() || o.at(i+1).Is("(")):
			i++
		default:
			i = o.after(i)
		}
		started = started || n.startsQuery()
	}
	return target
}

var selectListEnds = []string{
	",", "FROM", "WHERE", "GROUP", "HAVING", "ORDER", "LIMIT", "SETTINGS", "FORMAT", "UNION", "EXCEPT", "INTERSECT", "PARALLEL",
}

// selectList reads the columns of a SELECT, and returns the node after them.
func (o *Outline) selectList(i int, mentions map[string]int) (list []Assignment, end int) {
	if o.at(i).IsAny("DISTINCT", "ALL") {
		i++
	}
	// After a wildcard, only the distance from the last column is known.
	counted, wild := 0, false
	for position := 0; ; position++ {
		end = o.itemEnd(i)
		switch {
		case o.isWildcard(i) && wild:
			list = list[:counted]
		case o.isWildcard(i):
			wild = true
			counted = len(list)
		default:
			if a, ok := o.selected(i, end, mentions); ok {
				a.Position = position
				list = append(list, a)
			}
		}
		if o.at(end).Is(",") {
			i = end + 1
			continue
		}
		for j := counted; wild && j < len(list); j++ {
			list[j].Position -= position + 1
		}
		return list, end
	}
}

// itemEnd returns the node after the column of a SELECT that starts at node first.
func (o *Outline) itemEnd(first int) int {
	end := o.seek(first, selectListEnds...)
	// Those words also name columns and functions, and EXCEPT narrows a wildcard.
	for o.at(end).Kind == Word {
		before := o.at(end - 1)
		isName := end == first || before.Is("AS") || !before.endsOperand() && !before.Is("*")
		if !isName && !(o.at(end).Is("EXCEPT") && o.isWildcard(first)) {
			break
		}
		end = o.seek(end+1, selectListEnds...)
	}
	return end
}

// isWildcard reports whether the item at node i may stand for any number of columns.
func (o *Outline) isWildcard(i int) bool {
	for o.at(i).IsName() && o.at(i+1).Is(".") {
		i += 2
	}
	return o.at(i).Is("*") || o.at(i).IsAny("COLUMNS", "untuple") && o.at(i+1).Is("(")
}

// selected reads the column from node first up to end, if it is a placeholder with at most an alias.
func (o *Outline) selected(first, end int, mentions map[string]int) (a Assignment, ok bool) {
	i := o.ungrouped(first)
	if o.at(i).placeholder < 0 {
		return a, false
	}
	alias := o.after(first)
	a = Assignment{Span: o.span(first, alias), Value: o.term(i, i+1, 0)}
	if o.at(alias).Is("AS") {
		alias++
	}
	if alias == end {
		return a, true
	}
	if mentions[o.at(alias).Value()] > 0 {
		a.Span = o.span(first, end)
		a.Alias = o.at(alias).Text
	}
	return a, alias+1 == end && o.at(alias).IsName()
}

// ungrouped returns the one node within the round brackets that start at node i, or else i.
func (o *Outline) ungrouped(i int) int {
	depth := 0
	for o.at(i + depth).Is("(") {
		depth++
	}
	if o.at(i).partner == i+2*depth {
		return i + depth
	}
	return i
}
