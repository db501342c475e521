package rowcodec

import (
	"strings"

	"github.com/chnative/chnative/internal/sqltext"
	"github.com/chnative/chnative/native"
)

// A keyIndex finds what a Record's key stands for.
type keyIndex struct {
	// folded has the names in lower case. As in the server's JSONEachRow, a key
	// that matches nothing exactly may differ in case.
	exact, folded map[string]*key
}

// A key is a column, or all those of a flattened Nested.
type key struct {
	name    string
	columns []int
	// nested is the Array(Tuple(...)) of the columns, if they are those of a Nested.
	nested *native.Type
	// group has the columns of the Nested that the column is in, if any.
	group []int
}

func indexKeys(header *native.Block) keyIndex {
	x := keyIndex{map[string]*key{}, map[string]*key{}}
	groups := map[string][]int{}
	for i, f := range header.Fields {
		x.exact[f.Name] = &key{name: f.Name, columns: []int{i}}
		if group, _, ok := strings.Cut(f.Name, "."); ok && f.Column.Type().Kind == native.KindArray {
			groups[group] = append(groups[group], i)
		}
	}
	for group, columns := range groups {
		for _, i := range columns {
			x.exact[header.Fields[i].Name].group = columns
		}
		if t, err := nestedType(header, columns); err == nil && x.exact[group] == nil {
			x.exact[group] = &key{name: group, columns: columns, nested: t}
		}
	}
	for name, k := range x.exact {
		folded := strings.ToLower(name)
		if _, ambiguous := x.folded[folded]; ambiguous {
			k = nil
		}
		x.folded[folded] = k
	}
	return x
}

func nestedType(header *native.Block, columns []int) (*native.Type, error) {
	members := make([]string, len(columns))
	for i, column := range columns {
		f := header.Fields[column]
		_, name, _ := strings.Cut(f.Name, ".")
		members[i] = sqltext.QuoteName(name) + " " + f.Column.Type().Elems[0].String()
	}
	return native.ParseType("Array(Tuple(" + strings.Join(members, ", ") + "))")
}

func (x keyIndex) find(name string) *key {
	if k := x.exact[name]; k != nil {
		return k
	}
	return x.folded[strings.ToLower(name)]
}
