package transport

import (
	"time"

	"github.com/chnative/chnative/conn"
	"github.com/chnative/chnative/internal/packet"
)

// pause keeps the server from giving up at its receive_timeout, until resume.
func (in *Insert) pause() {
	x := &in.x
	signal := x.signOfLife()
	if signal == nil {
		return
	}
	// A server looks at the clock whenever it has heard nothing for poll_interval.
	const defaultTimeout, defaultPoll = 300 * time.Second, 10 * time.Second
	interval := min(x.seconds(settingReceiveTimeout, defaultTimeout), x.seconds(settingPollInterval, defaultPoll)) / 4

	x.link.writeMu.Lock()
	defer x.link.writeMu.Unlock()
	in.paused = true
	if in.keepAlive != nil {
		in.keepAlive.Reset(interval)
		return
	}
	in.keepAlive = time.AfterFunc(interval, func() {
		_ = x.link.write(false, func(w *packet.Writer) error { // a failure shows in the caller's next call
			if !in.paused || x.cancelDisabled {
				return nil
			}
			in.keepAlive.Reset(interval)
			if x.awaitsHeader() {
				return nil
			}
			if err := signal(w); err != nil {
				return err
			}
			return w.Flush()
		})
	})
}

// signOfLife returns what writes a packet that does not affect the insert, or nil if there is none.
func (x *exchange) signOfLife() func(*packet.Writer) error {
	if x.link.server.Revision >= packet.RevisionServerSettings && packet.IdleAnswer(x.link.writer.Revision) != packet.KindPong {
		return func(w *packet.Writer) error {
			w.Ping()
			return nil
		}
	}
	// Older servers take a Ping for the end of the rows. A block without rows
	// will do, but not with a token, which the server extends by each block's number.
	if token, _ := x.conn.Setting(conn.DeduplicationToken, x.sql, x.options.Settings); token != "" {
		return nil
	}
	return func(w *packet.Writer) error { return w.Data("", x.header.Load().Header()) }
}

// resume undoes pause.
func (in *Insert) resume() {
	if in.keepAlive == nil {
		return
	}
	in.x.link.writeMu.Lock()
	defer in.x.link.writeMu.Unlock()
	in.paused = false
	in.keepAlive.Stop()
}
