package delivery

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/chnative/chnative/internal/dedup"
	"github.com/chnative/chnative/internal/transport"
)

// A doubt is an attempt that may have stored its rows.
type doubt struct {
	cause  error
	began  time.Time
	number int64
	visits map[string]visit
	// lacking are the replicas that need a copy of their own, and surely have none.
	lacking []string
	// interrupted says that a server may have died in the midst of some attempt.
	interrupted bool
}

// A strayError refuses a repeat that would reach other tables than the rows did.
// It is a net.Error, so that a cluster goes on to the shard's other replicas.
type strayError struct{ reason string }

func (e strayError) Error() string { return "the insert cannot be repeated: " + e.reason }
func (strayError) Timeout() bool   { return false }
func (strayError) Temporary() bool { return true }

// newDoubt returns the doubt that a failure leaves, and a reason if it must not be resolved by a repeat.
func (a *attempt) newDoubt(f Failure) (d *doubt, reason string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	d = &doubt{cause: f.Err, began: a.began, number: a.number, visits: maps.Clone(a.visits), lacking: f.Lacking}
	if f.Hosts != nil {
		maps.DeleteFunc(d.visits, func(address string, _ visit) bool { return !slices.Contains(f.Hosts, address) })
	}
	if len(d.visits) == 0 || len(d.visits) < len(f.Hosts) {
		return d, "the Querier does not pass the ingester's options on to a Client or a Conn, so the table is not known"
	}
	for _, v := range d.visits {
		if v.report.Reason != "" {
			return d, v.report.Reason
		}
	}
	if f.Hosts == nil && len(d.visits) > 1 || a.revisits > 0 {
		return d, "the Querier made several INSERTs of one batch, and does not say which may have stored the rows"
	}
	return d, ""
}

// tokenFor returns the token with which the doubtful rows reached the tables of report, if they did.
func (d *doubt) tokenFor(address string, report *dedup.Report) (token string, found bool) {
	if d == nil {
		return "", false
	}
	for earlier, v := range d.visits {
		if v.report.Identity == report.Identity && (!found || earlier == address) {
			token, found = v.token, true
		}
	}
	return token, found
}

// lacks reports whether an INSERT on this host would be its first.
func (d *doubt) lacks(address string) bool { return d == nil || slices.Contains(d.lacking, address) }

// update takes in a failed attempt, which may have given the rows to replicas that lacked them.
func (d *doubt) update(a *attempt, f Failure) {
	if errors.Is(f.Err, transport.ErrOutcomeUnknown) && dedup.Interrupted(f.Err) {
		d.interrupted = true
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	d.lacking = slices.DeleteFunc(slices.Clone(d.lacking), func(address string) bool {
		v, visited := a.visits[address]
		if !visited || slices.Contains(f.Lacking, address) {
			return false
		}
		d.visits[address] = v
		return true
	})
}
