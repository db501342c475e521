package sqltext

// equalColumn returns the [table.]column that a condition tests for equality with node i, or "".
func (o *Outline) equalColumn(i int) string {
	end := i - 1
	switch before := o.at(i - 2); {
	case o.at(end).Is("=") && before.IsAny("=", "!"), o.at(end).Is(">") && before.Is("<"):
		end--
	case !o.at(end).Is("="):
		return ""
	}
	first := end - 1
	for o.at(first).IsName() && o.at(first-1).Is(".") {
		first -= 2
	}
	// Elsewhere, name = value may be a setting or an assignment.
	start := first - 1
	for o.at(start).Is("(") {
		start--
	}
	if !o.at(first).IsName() || !o.at(start).IsAny("WHERE", "PREWHERE", "HAVING", "AND", "OR", "NOT") {
		return ""
	}
	if next := o.at(i + 1); next.Kind == Symbol && !next.IsAny(")", ",", ";") {
		return ""
	}
	return o.sql[o.at(first).Pos:o.at(end-1).End()]
}

// isChained works out [Use.Chained] for node i, or for the tuple that it is in.
func (o *Outline) isChained(i int) bool {
	if o.isElement(i, i) && o.at(i).parent >= 0 {
		i = o.at(i).parent
	}
	before, next := i-1, o.after(i)
	var connective string
	switch left, right := o.at(before-1), o.at(next+1); {
	case o.at(before).Is("=") && left.Is("!"), o.at(before).Is(">") && left.Is("<"),
		o.at(next).Is("!"), o.at(next).Is("<") && right.Is(">"):
		connective = "AND"
	case o.at(before).Is("=") && !left.IsAny("<", ">"), o.at(next).Is("="):
		connective = "OR"
	default:
		return false
	}
	for !o.at(before).endsCondition() && o.at(before).nesting() <= 0 {
		if open := o.at(before).partner; open >= 0 {
			before = open
		}
		before--
	}
	for !o.at(next).endsCondition() && o.at(next).nesting() >= 0 {
		next = o.after(next)
	}
	for o.at(before).Is("(") && o.at(before).partner == next {
		before--
		next++
	}
	// AND binds more tightly, and takes the condition out of a chain of ORs.
	if o.at(before).Is("AND") || o.at(next).Is("AND") {
		return connective == "AND"
	}
	return connective == "OR" && (o.at(before).Is("OR") || o.at(next).Is("OR"))
}

func (t Token) endsCondition() bool {
	return t.Kind == End || t.IsAny("AND", "OR", ",", "SELECT", "FROM", "ON", "PREWHERE", "WHERE", "HAVING", "WHEN", "THEN", "UNION")
}
