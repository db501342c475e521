package valuetext

import (
	"fmt"
	"regexp"
	"strconv"
	"time"

	"github.com/chnative/chnative/internal/bounded"
)

// A Zone is a named time zone. One that this machine does not know stands in
// as UTC, which keeps instants right but cannot read or write local times.
type Zone struct {
	Name     string
	Location *time.Location
	Unknown  bool
}

var zones bounded.Cache[string, Zone]

// LoadZone returns the zone that the server calls name. The empty name is UTC.
func LoadZone(name string) Zone {
	if z, ok := zones.Get(name); ok {
		return z
	}
	z := Zone{Name: name, Location: fixedZone(name)}
	if z.Location == nil {
		z.Location, _ = time.LoadLocation(name) // nil after an error
	}
	if z.Location == nil || z.Location == time.Local {
		z.Location = time.UTC
		z.Unknown = true
	}
	const locationSize = 4 << 10
	zones.Add(name, z, len(name)+locationSize)
	return z
}

var fixedZoneName = regexp.MustCompile(`^Fixed/UTC([+-])(\d\d):([0-5]\d):([0-5]\d)$`)

// fixedZone returns the zone of a name such as Fixed/UTC+05:45:00, or else nil.
func fixedZone(name string) *time.Location {
	parts := fixedZoneName.FindStringSubmatch(name)
	if parts == nil {
		return nil
	}
	offset := 0
	for _, digits := range parts[2:] {
		n, _ := strconv.Atoi(digits)
		offset = 60*offset + n
	}
	if parts[1] == "-" {
		offset = -offset
	}
	return time.FixedZone(name, offset)
}

// Instant returns the one instant at which z's clocks show wall, which is in UTC.
func (z Zone) Instant(wall time.Time) (time.Time, error) {
	if z.Unknown {
		return time.Time{}, fmt.Errorf("time zone %q is not known here: import time/tzdata, or give an offset", z.Name)
	}
	var instant time.Time
	found := false
	for _, near := range [...]time.Duration{-24 * time.Hour, 24 * time.Hour} {
		_, offset := wall.Add(near).In(z.Location).Zone()
		t := wall.Add(-time.Duration(offset) * time.Second).In(z.Location)
		if _, actual := t.Zone(); actual != offset {
			continue
		}
		if found && !t.Equal(instant) {
			return time.Time{}, fmt.Errorf("clocks in %s show that time twice: give an offset", z.Name)
		}
		instant = t
		found = true
	}
	if !found {
		return time.Time{}, fmt.Errorf("clocks in %s never show that time: give an offset", z.Name)
	}
	return instant, nil
}
