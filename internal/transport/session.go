package transport

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/chnative/chnative/conn"
	"github.com/chnative/chnative/internal/packet"
	"github.com/chnative/chnative/internal/sqltext"
	"github.com/chnative/chnative/native"
)

// The watched settings change what the client must do, and no reply reports
// them. So it follows them through the profile, SET, the options and the SQL.
const (
	settingTimeZone       = "session_timezone"
	settingEscapedDots    = "json_type_escape_dots_in_keys"
	settingBinaryOutput   = "output_format_native_encode_types_in_binary_format"
	settingBinaryInput    = "input_format_native_decode_types_in_binary_format"
	settingReceiveTimeout = "receive_timeout"
	settingPollInterval   = "poll_interval"
	settingAnalyzer       = "allow_experimental_analyzer"
	settingAnalyzerAlias  = "enable_analyzer"
)

var watchedSettings = []string{
	settingTimeZone, settingEscapedDots, settingBinaryOutput, settingBinaryInput, settingReceiveTimeout, settingPollInterval,
	settingAnalyzer, ProfileEvents,
}

// ProfileEvents is the setting that, at 0, keeps a server from sending its counters. They are also its answer to each block of an insert.
const ProfileEvents = "send_profile_events"

// noteSession records what a SET, a USE or a temporary table has done.
func (c *Conn) noteSession(sql string) {
	c.sessionChanged = true
	l := sqltext.NewLexer(sql)
	if !l.Accept("SET") {
		return
	}
	if c.hiddenSets > 0 || hidesSettings(sql) {
		c.hiddenSets++
	}
	if c.sessionSettings == nil {
		c.sessionSettings = map[string]string{}
	}
	for t := l.Next(); t.Kind != sqltext.End; t = l.Next() {
		if t.IsName() && l.Accept("=") {
			value := ""
			if !l.Accept("DEFAULT") {
				value = l.Next().Value()
			}
			c.sessionSettings[t.Value()] = value
		}
	}
}

// Setting returns the value that the user has given a setting for a statement:
// in its SQL, its options, the configuration or a SET. The profile does not count.
func (c *Conn) Setting(name, sql string, settings Settings) (value string, given bool) {
	if value, given = ownSetting(name, sql, settings); given {
		return value, true
	}
	if value, ok := c.dialer.config.Settings[name]; ok && !c.private {
		return settingText(value), true
	}
	value, given = c.sessionSettings[name]
	return value, given
}

// ownSetting returns the value that one statement gives a setting.
func ownSetting(name, sql string, settings Settings) (value string, given bool) {
	if value, ok := sqltext.Setting(sql, name); ok {
		return value, true
	}
	if value, ok := settings[name]; ok {
		return settingText(value), true
	}
	return "", false
}

// inForce returns the value of a watched setting, or "" for the server's default.
func (c *Conn) inForce(name, sql string, settings Settings) string {
	if value, asked := c.asked[name]; asked && !c.asking {
		if own, given := ownSetting(name, sql, settings); given {
			return own
		}
		return value
	}
	if value, given := c.Setting(name, sql, settings); given {
		return value
	}
	return c.link.profile[name]
}

func (c *Conn) isOn(name, sql string, settings Settings) bool {
	value := c.inForce(name, sql, settings)
	return value == "1" || strings.EqualFold(value, "true")
}

// AnalyzerOff reports whether a statement is known to run without the analyzer
// that is the default since 24.3. c must be connected.
func (c *Conn) AnalyzerOff(sql string, settings Settings) bool {
	value, given := c.Setting(settingAnalyzerAlias, sql, settings)
	if !given {
		value = c.inForce(settingAnalyzer, sql, settings)
	}
	return isOff(value)
}

func isOff(value string) bool { return value == "0" || strings.EqualFold(value, "false") }

// answersBlocks reports whether the server answers each block of an insert.
func (x *exchange) answersBlocks() bool {
	return x.link.reader.Revision >= packet.RevisionInsertEvents && x.options.Defaults[ProfileEvents] == nil &&
		!isOff(x.conn.inForce(ProfileEvents, x.sql, x.options.Settings))
}

// CanDropCounters reports whether the server has the setting [ProfileEvents], and has never
// refused it. One that lacks it would log a warning.
func (c *Conn) CanDropCounters() bool {
	server := c.Server()
	if server == nil || c.Revision() < packet.RevisionInsertEvents || c.dialer.countersLocked.Load() {
		return false
	}
	return server.Major > 25 || server.Major == 25 && server.Minor >= 11
}

// seconds returns a watched setting that is a time, but no more than the server's default.
func (x *exchange) seconds(name string, serverDefault time.Duration) time.Duration {
	seconds, err := strconv.ParseFloat(x.conn.inForce(name, x.sql, x.options.Settings), 64)
	if err != nil || !(seconds >= 0.01) || seconds > serverDefault.Seconds() {
		return serverDefault
	}
	return time.Duration(seconds * float64(time.Second))
}

// A stamp is what a block's values depend on beside its bytes.
type stamp struct {
	zone        string
	location    *time.Location
	escapedDots bool
}

func (c *Conn) stampFor(sql string, options *Options) stamp {
	return stamp{
		zone:        cmp.Or(c.inForce(settingTimeZone, sql, options.Settings), c.link.server.TimeZone),
		location:    options.Location,
		escapedDots: c.isOn(settingEscapedDots, sql, options.Settings),
	}
}

func (s stamp) apply(b *native.Block) {
	b.TimeZone = s.zone
	b.Location = s.location
	b.EscapedDots = s.escapedDots
}

// Stamp gives b the TimeZone, Location and EscapedDots that a block of that
// statement would have. It connects if need be, and asks the server nothing
// unless a profile has been switched.
func (c *Conn) Stamp(ctx context.Context, b *native.Block, sql string, options *Options) error {
	if err := c.followHiddenChanges(ctx, sql); err != nil {
		return err
	}
	if c.link == nil || c.reassigned && len(c.links) > 1 {
		if err := c.Connect(ctx); err != nil {
			return err
		}
	}
	c.stampFor(sql, options).apply(b)
	return nil
}

// encodeSettings lays a statement's settings over the configured ones.
func (c *Conn) encodeSettings(settings Settings) ([]packet.Setting, error) {
	switch {
	case c.private:
		return nil, nil
	case len(settings) == 0:
		return c.dialer.settings, nil
	}
	return c.dialer.config.Settings.with(settings).encode()
}

// defaults returns the settings that the driver would add to the statement.
func (x *exchange) defaults() Settings {
	c := x.conn
	options := &x.options
	if x.effect != sqltext.Inserts {
		return options.Defaults
	}
	// In the background a Distributed table makes an INSERT of each block. All
	// would carry the same token, and the shard would keep only the first.
	token, _ := c.Setting(conn.DeduplicationToken, x.sql, options.Settings)
	if _, chosen := c.Setting("distributed_foreground_insert", x.sql, options.Settings); token == "" || chosen {
		return options.Defaults
	}
	return Settings{"insert_distributed_sync": true}.with(options.Defaults)
}

// withDefaults adds the default settings that the user has left alone.
func (x *exchange) withDefaults(encoded []packet.Setting) ([]packet.Setting, error) {
	if x.conn.Revision() < packet.RevisionTextSettings {
		return encoded, nil
	}
	defaults, err := x.defaults().encode()
	encoded = slices.Clip(encoded)
	for _, s := range defaults {
		if _, given := x.conn.Setting(s.Name, x.sql, x.options.Settings); !given {
			s.Optional = true
			encoded = append(encoded, s)
		}
	}
	return encoded, err
}
