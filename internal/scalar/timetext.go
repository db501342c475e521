package scalar

import (
	"bytes"
	"errors"
	"time"

	"github.com/chnative/chnative/internal/valuetext"
)

var (
	errNotTime      = errors.New("not a time such as 2006-01-02, 2006-01-02 15:04:05.999 or 2006-01-02T15:04:05Z")
	errNotClockTime = errors.New("not a time such as 12:34:56.789")
)

// IsUnixTime reports whether text is nine or ten digits with an optional
// fraction. Fewer or more could be a date, or count another unit.
func IsUnixTime(text []byte) bool {
	in := scanner{text: bytes.TrimSpace(text)}
	n := len(in.digits())
	if in.take('.') {
		in.fraction()
	}
	return in.done() && (n == 9 || n == 10)
}

// IsPlainNumber reports whether text is digits with an optional minus and fraction.
func IsPlainNumber(text []byte) bool {
	in := scanner{text: text}
	in.take('-')
	in.require(len(in.digits()) > 0)
	if in.take('.') {
		in.fraction()
	}
	return in.done()
}

// ParseTime reads Unix seconds, or a date that starts with its year and is followed by an optional
// time of day and offset. Text without an offset is a local time in z, and local says so.
func ParseTime(text []byte, z valuetext.Zone) (t time.Time, local bool, err error) {
	in := scanner{text: bytes.TrimSpace(text)}
	if IsUnixTime(in.text) {
		seconds := valueOf(in.digits())
		var nanos int
		if in.take('.') {
			nanos, _ = in.fraction()
		}
		return time.Unix(seconds, int64(nanos)).In(z.Location), false, nil
	}
	wall := in.wallTime()
	in.spaces()
	if in.done() {
		t, err = z.Instant(wall)
		return t, true, err
	}
	offset := in.offset()
	if !in.done() {
		return time.Time{}, false, errNotTime
	}
	if offset == 0 {
		return wall, false, nil
	}
	return wall.Add(-time.Duration(offset) * time.Second).In(time.FixedZone("", offset)), false, nil
}

// wallTime reads a date and an optional time of day, as if they were in UTC.
func (s *scanner) wallTime() time.Time {
	year := s.number(4, 4, 9999)
	var month, day int
	separator := s.peek()
	compact := isDigit(separator)
	if compact {
		month = s.number(2, 2, 12)
		day = s.number(2, 2, 31)
	} else {
		s.require(s.take('-') || s.take('/') || s.take('.'))
		month = s.number(1, 2, 12)
		s.require(s.take(separator))
		day = s.number(1, 2, 31)
	}
	var hour, minute, second, nanos int
	if s.take('T') || s.take('t') || (s.spaces() || compact) && isDigit(s.peek()) {
		hour, minute, second = s.timeOfDay(compact)
		if s.take('.') || s.take(',') {
			nanos, _ = s.fraction()
		}
	}
	wall := time.Date(year, time.Month(month), day, hour, minute, second, nanos, time.UTC)
	s.require(month > 0 && wall.Day() == day)
	return wall
}

func (s *scanner) timeOfDay(compact bool) (hour, minute, second int) {
	hour = s.number(1, 2, 23)
	if compact && isDigit(s.peek()) {
		minute = s.number(2, 2, 59)
		return hour, minute, s.number(2, 2, 59)
	}
	s.require(s.take(':'))
	minute = s.number(1, 2, 59)
	if s.take(':') {
		second = s.number(1, 2, 59)
	} else {
		s.require(s.peek() != '.' && s.peek() != ',') // a fraction of a minute
	}
	return hour, minute, second
}

// offset reads Z, UTC, GMT or an offset, and returns it in seconds. After an offset it
// passes over what [time.Time.String] adds: the zone's name and the monotonic clock.
func (s *scanner) offset() int {
	if s.takeWord("Z") || s.takeWord("UTC") || s.takeWord("GMT") {
		return 0
	}
	negative := s.take('-')
	s.require(negative || s.take('+'))
	seconds := 3600 * s.number(2, 2, 24)
	for _, unit := range [...]int{60, 1} {
		if s.take(':') || isDigit(s.peek()) {
			seconds += unit * s.number(2, 2, 59)
		}
	}
	if s.spaces() {
		name, reading, _ := bytes.Cut(s.text, []byte(" "))
		s.require(isZoneName(name) && (len(reading) == 0 || bytes.HasPrefix(reading, []byte("m="))))
		s.text = nil
	}
	if negative {
		return -seconds
	}
	return seconds
}

// isZoneName matches names such as CET, +0545 and Asia/Kolkata, and not AM or PM.
func isZoneName(name []byte) bool {
	return len(name) >= 3 && !isDigit(name[0]) && !bytes.ContainsRune(name, '.')
}

// ParseClockTime reads the text of a Time or Time64, [-]h:mm:ss[.fraction], rounded down to nanoseconds.
func ParseClockTime(text []byte) (time.Duration, error) {
	in := scanner{text: bytes.TrimSpace(text)}
	negative := in.take('-')
	d := time.Duration(in.number(1, 6, 999_999)) * time.Hour
	for _, unit := range [...]time.Duration{time.Minute, time.Second} {
		in.require(in.take(':'))
		d += time.Duration(in.number(1, 2, 59)) * unit
	}
	if in.take('.') {
		nanos, finer := in.fraction()
		d += time.Duration(nanos)
		if finer && negative {
			d++
		}
	}
	switch {
	case !in.done():
		return 0, errNotClockTime
	case negative:
		return -d, nil
	}
	return d, nil
}
