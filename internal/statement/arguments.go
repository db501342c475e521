package statement

import (
	"database/sql"
	"fmt"
	"slices"

	"github.com/chnative/chnative/internal/sqltext"
)

// resolve returns the argument of each placeholder. Each argument must be used.
func (s *Statement) resolve(args []any) ([]any, error) {
	placeholders := s.scan()
	if len(args) == len(placeholders) && s.inOrder(args) {
		return args, nil
	}
	var positional []int
	named := map[string]int{}
	for i, arg := range args {
		if arg, ok := arg.(sql.NamedArg); !ok {
			positional = append(positional, i)
		} else if _, repeated := named[arg.Name]; repeated {
			return nil, fmt.Errorf("argument %q is given twice", arg.Name)
		} else {
			named[arg.Name] = i
		}
	}
	values := make([]any, len(placeholders))
	used := make([]bool, len(args))
	for i, p := range placeholders {
		at, found := named[p.Name]
		switch {
		case p.Name != "" && found:
			values[i] = args[at].(sql.NamedArg).Value
		case p.Name != "":
			return nil, fmt.Errorf("no argument for %s: pass sql.Named(%q, value)", s.SQL[p.Pos:p.End], p.Name)
		case p.Index < 0 || p.Index >= len(positional):
			return nil, fmt.Errorf("no argument for the %s at offset %d: there are %d without a name", s.SQL[p.Pos:p.End], p.Pos, len(positional))
		default:
			at = positional[p.Index]
			values[i] = args[at]
		}
		used[at] = true
	}
	if i := slices.Index(used, false); i >= 0 {
		if arg, ok := args[i].(sql.NamedArg); ok {
			return nil, fmt.Errorf("argument %q has no placeholder", arg.Name)
		}
		return nil, fmt.Errorf("argument %d of %d has no placeholder", i+1, len(args))
	}
	return values, nil
}

func (s *Statement) inOrder(args []any) bool {
	for i, p := range s.placeholders {
		if _, named := args[i].(sql.NamedArg); named || p.Name != "" || p.Index != i {
			return false
		}
	}
	return true
}

// splitRows divides the arguments of an INSERT without values: the placeholders
// of its clauses take the named ones and the first others, and the rest are its rows.
func (s *Statement) splitRows(args []any) (clauses, rows []any) {
	if len(s.scan()) == 0 {
		return nil, args
	}
	positional := 0
	for _, p := range s.placeholders {
		if p.Name == "" {
			positional = max(positional, p.Index+1)
		}
	}
	for _, arg := range args {
		named, isNamed := arg.(sql.NamedArg)
		switch {
		case isNamed && slices.ContainsFunc(s.placeholders, func(p sqltext.Placeholder) bool { return p.Name == named.Name }):
			clauses = append(clauses, arg)
		case !isNamed && positional > 0 && !isA[Rows](arg):
			clauses = append(clauses, arg)
			positional--
		default:
			rows = append(rows, arg)
		}
	}
	return clauses, rows
}
