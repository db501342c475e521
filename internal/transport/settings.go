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

	"github.com/chnative/chnative/internal/packet"
	"github.com/chnative/chnative/internal/sqltext"
)

// Settings are server settings by name. The values are strings, numbers and
// booleans. A name that the server does not know is an error.
//
// Names that start with custom_ or SQL_ are sent as user-defined settings.
type Settings map[string]any

// DeduplicationToken is the setting that makes the server store an insert only once.
const DeduplicationToken = "insert_deduplication_token"

var errTokenReused = errors.New(DeduplicationToken + " belongs to one insert: every later one with the same token would be dropped")

// Apply implements [Option]. Later settings override earlier ones.
func (s Settings) Apply(o *Options) {
	if len(o.Settings) == 0 {
		o.Settings = s
	} else if len(s) > 0 {
		o.Settings = maps.Clone(o.Settings)
		maps.Copy(o.Settings, s)
	}
}

func (s Settings) encode() ([]packet.Setting, error) {
	if len(s) == 0 {
		return nil, nil
	}
	all := make([]packet.Setting, 0, len(s))
	for name, value := range s {
		v := reflect.ValueOf(value)
		setting := packet.Setting{Name: name, Value: settingText(value), Custom: strings.HasPrefix(name, "custom_") || strings.HasPrefix(name, "SQL_")}
		_, isDuration := value.(time.Duration)
		switch typed := customType(v); {
		case name == "":
			return nil, errors.New("a setting has no name")
		case isDuration:
			return nil, fmt.Errorf("setting %s: give a number in the setting's own unit, not a time.Duration", name)
		case typed == "" && v.Kind() != reflect.String:
			return nil, fmt.Errorf("setting %s: %T is not a string, a number or a boolean", name, value)
		case setting.Custom && typed == "":
			setting.Value = string(sqltext.AppendString(nil, setting.Value))
		case setting.Custom:
			setting.Value = typed + "_" + setting.Value
		}
		all = append(all, setting)
	}
	slices.SortFunc(all, func(a, b packet.Setting) int { return strings.Compare(a.Name, b.Name) })
	return all, nil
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

// The settings that change how the client must read and write, which the server does not report.
const (
	settingTimeZone = iota
	settingBinaryOutput
	settingBinaryInput
)

var watchedNames = [...]string{
	settingTimeZone:     "session_timezone",
	settingBinaryOutput: "output_format_native_encode_types_in_binary_format",
	settingBinaryInput:  "input_format_native_decode_types_in_binary_format",
}

// watched holds the values of watchedNames.
type watched [len(watchedNames)]string

func (w watched) with(settings []packet.Setting, sql string) watched {
	for i, name := range watchedNames {
		if j := slices.IndexFunc(settings, func(s packet.Setting) bool { return s.Name == name }); j >= 0 {
			w[i] = settings[j].Value
		}
		if value, found := sqltext.Setting(sql, name); found {
			w[i] = value
		}
	}
	return w
}

func (w watched) on(setting int) bool {
	return w[setting] == "1" || strings.EqualFold(w[setting], "true")
}
