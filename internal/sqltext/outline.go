package sqltext

import "slices"

// An Outline is a statement's tokens with their brackets matched, which is
// enough to tell what each placeholder is used for.
type Outline struct {
	sql   string
	nodes []node
	// places has the node of each placeholder.
	places []int
}

// A node is a token, or a whole placeholder.
type node struct {
	Token
	// placeholder is an index among the statement's placeholders, or -1.
	placeholder int
	// parent is the bracket that the node is in, and partner the one that
	// matches it. Either is -1 if there is none.
	parent, partner int
	// bound marks the AND of a BETWEEN.
	bound bool
}

// NewOutline outlines sql, given its [Placeholders].
func NewOutline(sql string, placeholders []Placeholder) *Outline {
	const usualTokenLen = 3
	code := sql[:codeLen(sql)]
	o := &Outline{sql: code, nodes: make([]node, 0, min(len(code)/usualTokenLen+2, 256)), places: make([]int, 0, len(placeholders))}
	parent := -1
	var betweens []int // the parent of each BETWEEN that lacks its AND
	l := NewLexer(code)
	for t := l.Next(); t.Kind != End; t = l.Next() {
		i := len(o.nodes)
		n := node{Token: t, placeholder: -1, parent: parent, partner: -1}
		switch next := len(o.places); {
		case next < len(placeholders) && placeholders[next].Pos == t.Pos:
			l.pos = placeholders[next].End
			n.Token = Token{Named, sql[t.Pos:l.pos], t.Pos}
			n.placeholder = next
			o.places = append(o.places, i)
		case t.nesting() > 0:
			parent = i
		case t.nesting() < 0 && parent >= 0:
			o.nodes[parent].partner = i
			n.partner = parent
			parent = o.nodes[parent].parent
			n.parent = parent
		case t.Is("BETWEEN"):
			betweens = append(betweens, parent)
		case t.Is("AND") && len(betweens) > 0 && betweens[len(betweens)-1] == parent:
			n.bound = true
			betweens = betweens[:len(betweens)-1]
		}
		o.nodes = append(o.nodes, n)
	}
	return o
}

var noNode = node{placeholder: -1, parent: -1, partner: -1}

// at returns node i, or an End token if there is none.
func (o *Outline) at(i int) *node {
	if i < 0 || i >= len(o.nodes) {
		return &noNode
	}
	return &o.nodes[i]
}

// after returns the index after node i and, if that opens a bracket, all that is in it.
func (o *Outline) after(i int) int {
	switch n := o.at(i); {
	case n.nesting() <= 0:
		return i + 1
	case n.partner < 0:
		return len(o.nodes)
	default:
		return n.partner + 1
	}
}

// seek returns the first node from i on, in the same brackets, that is one of
// stops or a semicolon, or else the end of the brackets.
func (o *Outline) seek(i int, stops ...string) int {
	for n := o.at(i); n.Kind != End && n.nesting() >= 0 && !n.Is(";") && !n.IsAny(stops...); n = o.at(i) {
		i = o.after(i)
	}
	return i
}

// span returns the text of the nodes from first up to end.
func (o *Outline) span(first, end int) Span { return Span{o.at(first).Pos, o.at(end - 1).End()} }

// nodeFrom returns the first node at or after an offset.
func (o *Outline) nodeFrom(pos int) int {
	i, _ := slices.BinarySearchFunc(o.nodes, pos, func(n node, pos int) int { return n.Pos - pos })
	return i
}
