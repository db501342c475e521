package transport

import (
	"fmt"
	"os"
	"time"
)

// suspectSilence is how long a statement goes unanswered before its host is checked.
const suspectSilence = 500 * time.Millisecond

// watchSilence looks into a silence of the server's, where waiting for
// read_timeout would be too long or too short. canMove says whether the
// statement can start again on another host; it may be nil.
func (x *exchange) watchSilence(canMove func() bool) {
	d := x.conn.dialer
	l := x.link
	if x.conn.private || len(d.hosts) == 1 && !x.isDDL() {
		return
	}
	interval := l.timeout
	if len(d.hosts) > 1 {
		interval /= l.timeout/suspectSilence + 1 // a whole number of them make up the timeout
		interval++
	}
	x.watched = true
	l.setWatch(watch{interval, func(silence time.Duration) error {
		if x.hostSeemsDead() && canMove != nil && canMove() {
			return fmt.Errorf("%s has stopped answering: %w", l.host.address, os.ErrDeadlineExceeded)
		}
		timedOut := silence/l.timeout > (silence-interval)/l.timeout
		// A server sends nothing while it waits for a mutation or for other replicas.
		if timedOut && (!x.isDDL() || !d.stillRuns(x.ctx, l.host, x.id)) {
			return l.explain(os.ErrDeadlineExceeded)
		}
		return nil
	}})
}

// hostSeemsDead has the host of a silent statement checked. If the deadline is too
// near to wait for the verdict, a login that is slow will do.
func (x *exchange) hostSeemsDead() bool {
	unanswered := x.conn.dialer.suspect(x.link.host, x.sql)
	deadline, limited := x.ctx.Deadline()
	hurried := limited && time.Until(deadline) < 2*suspectLimit
	return x.link.host.health() == unreachable || hurried && unanswered >= suspectSilence/2
}

// unwatch leaves silence to read_timeout.
func (x *exchange) unwatch() {
	if x.watched {
		x.watched = false
		x.link.setWatch(watch{})
	}
}
