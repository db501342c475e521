package transport

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/chnative/chnative/internal/packet"
	"github.com/chnative/chnative/internal/sqltext"
)

// This file finds the watched settings where only the server knows them.

func pushedProfile(settings []packet.Setting) map[string]string {
	profile := map[string]string{}
	for _, s := range settings {
		if slices.Contains(watchedSettings, s.Name) {
			profile[s.Name] = s.Value
		}
	}
	return profile
}

// An askedProfile is the answer to profileQuery, which new connections share for profileAge.
type askedProfile struct {
	user   string
	at     time.Time
	values map[string]string
}

const profileAge = time.Minute

// learnProfile asks for the watched settings, if the server's Hello could hide
// them. It closes l if it fails.
func (d *Dialer) learnProfile(parent context.Context, l *link, user string, limit time.Duration) error {
	if len(l.server.Settings) > 0 || l.server.Revision < packet.RevisionSessionZone {
		return nil
	}
	if known := l.host.profile.Load(); known != nil && known.user == user && time.Since(known.at) < profileAge {
		l.profile = known.values
		return nil
	}
	ctx, cancel := context.WithTimeout(parent, limit)
	defer cancel()
	values, err := d.privateConn(l).queryTexts(ctx, profileQuery(l.server.Revision))
	if err != nil {
		l.close()
		if ctx.Err() != nil && parent.Err() == nil {
			err = fmt.Errorf("no answer in %v (dial_timeout): %w", limit, os.ErrDeadlineExceeded)
		}
		return fmt.Errorf("asking for the session's time zone: %w", err)
	}
	l.profile = values
	l.host.profile.Store(&askedProfile{user, time.Now(), values})
	return nil
}

// profileQuery reads no table, so that no grant or limit of the profile's stands in its way.
func profileQuery(serverRevision int) string {
	columns := []string{"timezone() AS " + settingTimeZone}
	for _, name := range watchedSettings[1:] {
		switch {
		case serverRevision >= packet.RevisionServerSettings:
			columns = append(columns, fmt.Sprintf("toString(getSettingOrDefault('%s', '')) AS %[1]s", name))
		case name == settingReceiveTimeout: // older servers lack that function, and may lack the other settings
			columns = append(columns, fmt.Sprintf("toString(getSetting('%s')) AS %[1]s", name))
		}
	}
	return "SELECT " + strings.Join(columns, ", ")
}

// A hiddenChange is what may have changed the watched settings without naming them.
type hiddenChange struct {
	// sets counts the SET statements, from the first one that did so.
	sets int
	// profile is the one in a statement's SETTINGS clause.
	profile string
}

// hidesSettings reports whether a SET may change more than its plain assignments show.
func hidesSettings(sql string) bool {
	l := sqltext.NewLexer(sql)
	for t := l.Next(); t.Kind != sqltext.End; t = l.Next() {
		if t.IsAny("profile", "ZONE", "{") {
			return true
		}
	}
	return false
}

// followHiddenChanges asks for the watched settings of a statement, if a profile or such a SET has changed them.
func (c *Conn) followHiddenChanges(ctx context.Context, sql string) error {
	if c.busy.Load() || c.asking {
		return nil
	}
	change := hiddenChange{sets: c.hiddenSets}
	if name, found := sqltext.Setting(sql, "profile"); found {
		if effect := sqltext.EffectOf(sql); effect == sqltext.Reads || effect == sqltext.Inserts {
			change.profile = name
		}
	}
	if change == c.askedFor {
		return nil
	}
	var values map[string]string
	if change != (hiddenChange{}) {
		var err error
		if values, err = c.askSettings(ctx, change.profile); err != nil {
			return err
		}
	}
	c.askedFor = change
	c.asked = values
	return nil
}

func (c *Conn) askSettings(ctx context.Context, profile string) (map[string]string, error) {
	if err := c.Connect(ctx); err != nil || c.link.server.Revision < packet.RevisionSessionZone {
		return nil, err
	}
	query := profileQuery(c.link.server.Revision)
	if profile != "" {
		query += " SETTINGS profile = " + quote(profile)
	}
	c.asking = true
	defer func() { c.asking = false }()
	values, err := c.queryTexts(ctx, query)
	if errors.Is(err, codeUnknownProfile) {
		return nil, nil // the statement will say so, if the word did mean a profile
	}
	return values, err
}
