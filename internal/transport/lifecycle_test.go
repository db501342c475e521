package transport

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/chnative/chnative/conn"
	"github.com/chnative/chnative/native"
)

const cancelPacket = "\x03"

// firstBlock starts a statement, and reads its header.
func firstBlock(ctx context.Context, t *testing.T, c *Conn, sql string) *Result {
	t.Helper()
	result, err := c.Query(ctx, sql, Options{})
	if err == nil {
		_, err = result.Next()
	}
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestAResultThatIsClosedEarly(t *testing.T) {
	header := step{endOfData, data("n")}
	next := step{endOfData, oneRow}
	t.Run("a session outlives the cancellation", func(t *testing.T) {
		c := scripted(t, Config{}, []script{{{endOfData, endOfStream}, header, {cancelPacket, endOfStream}, next, stayOpen}})
		_, _ = values(t, c, "USE db", Options{})
		result := firstBlock(t.Context(), t, c, "SELECT n")
		if _, err := c.Query(t.Context(), "SELECT n", Options{}); !errors.Is(err, conn.ErrBusy) {
			t.Errorf("a second statement gives %v", err)
		}
		if err := result.Close(); err != nil {
			t.Error(err)
		}
		wantRow(t, c)
	})
	t.Run("a server that goes on is left", func(t *testing.T) {
		c := scripted(t, Config{}, []script{{header, stayOpen}, {next, stayOpen}})
		if err := firstBlock(t.Context(), t, c, "SELECT n").Close(); err != nil {
			t.Error(err)
		}
		wantRow(t, c)
	})
	t.Run("a write is not cancelled", func(t *testing.T) {
		c := scripted(t, Config{}, []script{{header, {cancelPacket, endOfStream}, stayOpen}})
		ctx, cancel := context.WithTimeout(t.Context(), 20*drainTime)
		defer cancel()
		err := firstBlock(ctx, t, c, "DROP TABLE t ON CLUSTER c").Close()
		if !errors.Is(err, context.DeadlineExceeded) || !errors.Is(err, ErrOutcomeUnknown) {
			t.Errorf("the error is %v", err)
		}
	})
}

func TestASilentServer(t *testing.T) {
	lookFinds := func(count string) script { return script{{"system.processes", texts("n", count)}, stayOpen} }
	for sql, scripts := range map[string][]script{
		"SELECT n":                     {{stayOpen}},
		"INSERT INTO t SELECT 1":       {{stayOpen}},
		"ALTER TABLE t DELETE WHERE 1": {{stayOpen}, lookFinds("1"), lookFinds("1"), lookFinds("0")},
	} {
		t.Run(sql, func(t *testing.T) {
			t.Parallel()
			_, err := values(t, scripted(t, Config{ReadTimeout: 300 * time.Millisecond}, scripts), sql, Options{})
			if !errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, ErrOutcomeUnknown) == (sql == "SELECT n") || QueryID(err) == "" {
				t.Errorf("the error is %v", err)
			}
		})
	}
}

func TestALostSessionIsNotReplaced(t *testing.T) {
	c := scripted(t, Config{}, []script{{{endOfData, endOfStream}, {endOfData, data("n")}, {endOfData, ""}}})
	if _, err := values(t, c, "SET session_timezone = 'Asia/Baku'", Options{}); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	result := firstBlock(ctx, t, c, "SELECT n")
	if zone := result.x.stamp.zone; zone != "Asia/Baku" {
		t.Errorf("the zone is %s", zone)
	}
	cancel()
	if _, err := result.Next(); !errors.Is(err, context.Canceled) {
		t.Errorf("the error is %v", err)
	}
	if err := c.Ping(t.Context()); !errors.Is(err, conn.ErrSessionLost) {
		t.Errorf("the next call gives %v", err)
	}
}

func TestAnAbortedInsert(t *testing.T) {
	cause := errors.New("the source failed")
	next := step{endOfData, oneRow}
	header := step{endOfData, data("n")}
	for name, c := range map[string]struct {
		script  script
		before  func(*Insert) error
		unknown bool
	}{
		"before anything went out": {script{next, stayOpen}, func(in *Insert) error { return in.Write(blockOf(t, 7)) }, false},
		"after the header": {script{header, {endOfData + askIdle, endOfStream + idle}, next, stayOpen}, func(in *Insert) error {
			_, err := in.AwaitHeader()
			return errors.Join(err, in.Write(blockOf(t, 7)))
		}, false},
		"after a block": {script{header, {"UInt8\x07", ""}, stayOpen}, func(in *Insert) error {
			return errors.Join(in.Write(blockOf(t, 7)), in.Flush())
		}, true},
	} {
		t.Run(name, func(t *testing.T) {
			client := scripted(t, Config{}, []script{c.script})
			in, err := client.StartInsert(t.Context(), "INSERT INTO t VALUES", Options{})
			if err == nil {
				err = c.before(in)
			}
			if err != nil {
				t.Fatal(err)
			}
			if err := in.Abort(cause); !errors.Is(err, cause) || errors.Is(err, ErrOutcomeUnknown) != c.unknown {
				t.Errorf("the error is %v", err)
			}
			if !c.unknown {
				wantRow(t, client)
			}
		})
	}
}

func TestAPausedInsertSendsSignsOfLife(t *testing.T) {
	noRows := "\x02" + data("n")[1:]
	c := scripted(t, Config{}, []script{{{endOfData, data("n")}, {noRows, ""}, {noRows, exception(241, "that will do")}, stayOpen}})
	in, err := c.StartInsert(t.Context(), "INSERT INTO t VALUES", Options{Settings: Settings{"receive_timeout": 0.04}})
	if err == nil {
		err = in.Flush()
	}
	if err != nil {
		t.Fatal(err)
	}
	<-in.x.listener.done
	if err := in.Write(blockOf(t, 7)); err == nil || !strings.Contains(err.Error(), "that will do") {
		t.Errorf("the error is %v", err)
	}
}

func TestAnExternalTableThatFailsRunsNothing(t *testing.T) {
	c := scripted(t, Config{}, []script{{stayOpen}})
	_, err := values(t, c, "INSERT INTO t SELECT * FROM x", Options{External: []ExternalTable{{"x", func(yield func(*native.Block, error) bool) {
		_ = yield(blockOf(t, 1), nil) && yield(nil, io.ErrShortBuffer)
	}}}})
	if !errors.Is(err, io.ErrShortBuffer) || errors.Is(err, ErrOutcomeUnknown) {
		t.Errorf("the error is %v", err)
	}
}

func TestTheLogHasTheIDAndNoValue(t *testing.T) {
	var log bytes.Buffer
	config := Config{Logger: slog.New(slog.NewTextHandler(&log, nil))}
	c := scripted(t, config, []script{{{endOfData, exception(6, "Cannot parse 'private'")}, stayOpen}})
	_, err := values(t, c, "SELECT toUInt8('private')", Options{})
	if id := QueryID(err); id == "" || !strings.Contains(log.String(), "query_id="+id) || strings.Contains(log.String(), "private") {
		t.Errorf("the error is %v, and the log has %s", err, &log)
	}
}
