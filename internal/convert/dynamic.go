package convert

import (
	"encoding/json"
	"fmt"
	"reflect"
	"sync"

	"github.com/chnative/chnative/internal/gotype"
	"github.com/chnative/chnative/internal/jsontext"
	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/native"
)

// encodeDynamic gives each value the ClickHouse type that holds it exactly.
func encodeDynamic(g reflect.Type) *EncodePlan {
	class := gotype.ClassOf(g)
	if class == gotype.JSONNumber {
		return fallible(func(s *State, c native.Column, src mem.Cursor) error {
			return encodeResults(s, c, src, func(i int) (any, error) { return jsontext.Number(*mem.At[json.Number](src, i)) })
		})
	}
	name := gotype.ColumnType(g)
	if class.IsMachineNumber() || class == gotype.String {
		if m, values, err := memberNamed(name, g); err == nil {
			return composed(m.encode, values)
		}
	}
	// It is compiled on first use, because a recursive Go type leads back here.
	usual := sync.OnceValues(func() (member, error) {
		m, _, err := memberNamed(name, g)
		return m, err
	})
	encodeOne := func(s *State, c native.Column, value mem.Cursor) error {
		var m member
		var err error
		if special := gotype.ColumnTypeOfValue(class, value); special != "" {
			m, _, err = memberNamed(special, g)
		} else {
			m, err = usual()
		}
		if err != nil {
			return encodeError(value, 0, err)
		}
		return m.encode(s, c, value)
	}
	plan := fallible(func(s *State, c native.Column, src mem.Cursor) error {
		if err := s.enter(); err != nil {
			return encodeError(src, 0, err)
		}
		defer s.leave()
		for i := range src.Len() {
			if err := encodeOne(s, c, src.One(i)); err != nil {
				return inside(err, i)
			}
		}
		return nil
	})
	plan.CallsUser = hasUserMethods(g) || gotype.Contains(g, gotype.IsSeq2)
	return plan
}

func memberNamed(name string, g reflect.Type) (member, *EncodePlan, error) {
	t, err := native.ParseType(name)
	if err != nil || t.Kind == native.KindDynamic {
		return member{}, nil, fmt.Errorf("%v has no ClickHouse type", g)
	}
	values, err := encodePlanFor(t, g)
	if err != nil {
		return member{}, nil, err
	}
	return member{t, values.encode}, values, nil
}
