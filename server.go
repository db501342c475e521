package chnative

import (
	"context"
	"fmt"
	"time"

	"github.com/chnative/chnative/internal/sqltext"
)

// A ServerVersion is what a server says of itself when a connection logs in.
type ServerVersion struct {
	Major, Minor, Patch int
	// Revision is the newest protocol revision that it speaks.
	Revision int
	// DisplayName is usually its host name, and TimeZone is its own zone, which a session may override.
	DisplayName, TimeZone string
}

// String returns the version, such as "26.7.2".
func (v ServerVersion) String() string { return fmt.Sprintf("%d.%d.%d", v.Major, v.Minor, v.Patch) }

// AtLeast reports whether the server is that release or a later one.
func (v ServerVersion) AtLeast(major, minor int) bool {
	return v.Major > major || v.Major == major && v.Minor >= minor
}

// ServerVersion describes the host that a statement would go to now. It costs no
// round trip unless it has to connect.
func (c *Client) ServerVersion(ctx context.Context) (ServerVersion, error) {
	return serverVersion(ctx, c)
}

// ServerVersion is [Client.ServerVersion] for this connection's host.
func (c *Conn) ServerVersion(ctx context.Context) (ServerVersion, error) {
	return serverVersion(ctx, c)
}

func serverVersion(ctx context.Context, q leaser) (ServerVersion, error) {
	l, err := q.lease(ctx)
	if err != nil {
		return ServerVersion{}, err
	}
	defer l.release()
	if err := l.Connect(ctx); err != nil {
		return ServerVersion{}, err
	}
	s := l.Server()
	return ServerVersion{s.Major, s.Minor, s.Patch, s.Revision, s.DisplayName, s.TimeZone}, nil
}

// A ReplicaStatus is the state of one host's copy of a table.
type ReplicaStatus struct {
	// Replicated is false for other kinds of table, which leave the rest zero.
	Replicated bool
	// ReadOnly says that it takes no writes, usually because it has lost Keeper.
	ReadOnly bool
	// Delay is how far it lags behind the other replicas, in whole seconds.
	Delay time.Duration
}

// ReplicaStatus asks the host that a statement would go to now about tables,
// each [database.]table, and returns the worst of their states. To ask a certain
// host, open a client for that host alone. If the host has none of the tables,
// the error matches proto.CodeUnknownTable.
//
// It needs no privilege. Below protocol revision 54467, ReadOnly comes from
// system.replicas, and is false for a user who may not read that.
func (c *Client) ReplicaStatus(ctx context.Context, tables ...string) (ReplicaStatus, error) {
	names := make([]sqltext.Table, len(tables))
	for i, table := range tables {
		var err error
		if names[i], err = sqltext.ParseTable(table); err != nil {
			return ReplicaStatus{}, err
		}
	}
	l, err := c.lease(ctx)
	if err != nil {
		return ReplicaStatus{}, err
	}
	defer l.release()
	status, err := l.TableStatus(ctx, names...)
	return ReplicaStatus{Replicated: status.Replicated, ReadOnly: status.ReadOnly, Delay: status.Delay}, err
}
