package transport

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/chnative/chnative/conn"
	"github.com/chnative/chnative/internal/packet"
)

// Settings are chnative.Settings, which describes them.
type Settings map[string]any

var errTokenReused = errors.New(conn.DeduplicationToken + " belongs to one insert: every later one with the same token would be dropped")

// Apply implements [Option]. Later settings override earlier ones.
func (s Settings) Apply(o *Options) { o.Settings = o.Settings.with(s) }

// with returns s overridden by later. It changes neither, and may return either.
func (s Settings) with(later Settings) Settings {
	if len(s) == 0 {
		return later
	}
	if len(later) > 0 {
		s = maps.Clone(s)
		maps.Copy(s, later)
	}
	return s
}

func (s Settings) encode() ([]packet.Setting, error) {
	if len(s) == 0 {
		return nil, nil
	}
	all := make([]packet.Setting, 0, len(s))
	for name, value := range s {
		v := reflect.ValueOf(value)
		setting := packet.Setting{Name: name, Value: settingText(value), Custom: isCustomSetting(name)}
		_, isDuration := value.(time.Duration)
		switch typed := customType(v); {
		case name == "":
			return nil, errors.New("a setting has no name")
		case isDuration:
			return nil, fmt.Errorf("setting %s: give a number in the setting's own unit, not a time.Duration", name)
		case typed == "" && v.Kind() != reflect.String:
			return nil, fmt.Errorf("setting %s: %T is not a string, a number or a boolean", name, value)
		case setting.Custom && typed == "":
			setting.Value = quote(setting.Value)
		case setting.Custom:
			setting.Value = typed + "_" + setting.Value
		}
		all = append(all, setting)
	}
	slices.SortFunc(all, func(a, b packet.Setting) int { return strings.Compare(a.Name, b.Name) })
	return all, nil
}

func isCustomSetting(name string) bool {
	return strings.HasPrefix(name, "custom_") || strings.HasPrefix(name, "SQL_")
}

// customType returns the type that a user-defined setting gives a number or a boolean.
func customType(v reflect.Value) string {
	switch {
	case v.Kind() == reflect.Bool:
		return "Bool"
	case v.CanInt():
		return "Int64"
	case v.CanUint():
		return "UInt64"
	case v.CanFloat():
		return "Float64"
	}
	return ""
}

// settingText goes by kind, since a named number may print as a word.
func settingText(value any) string {
	switch v := reflect.ValueOf(value); {
	case v.Kind() == reflect.Bool && v.Bool():
		return "1"
	case v.Kind() == reflect.Bool:
		return "0"
	case v.CanInt():
		return strconv.FormatInt(v.Int(), 10)
	case v.CanUint():
		return strconv.FormatUint(v.Uint(), 10)
	case v.CanFloat():
		return strconv.FormatFloat(v.Float(), 'f', -1, v.Type().Bits())
	case v.Kind() == reflect.String:
		return v.String()
	}
	return ""
}
