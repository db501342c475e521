package transport

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/chnative/chnative/conn"
	"github.com/chnative/chnative/proto"
)

var (
	oneRow   = data("n") + data("n", 7) + endOfResult
	stayOpen = step{await: forever}
)

func wantRow(t *testing.T, c *Conn) {
	t.Helper()
	if got, err := values(t, c, "SELECT n", Options{}); err != nil || string(got) != "\x07" {
		t.Fatalf("got %v (%v), want the row", got, err)
	}
}

func TestInsertOutcomes(t *testing.T) {
	header := data("n")
	for name, c := range map[string]struct {
		reply   string
		want    error
		unknown bool
	}{
		"stored":                  {reply: header + endOfStream + idle},
		"not confirmed":           {header + endOfStream, io.ErrUnexpectedEOF, true},
		"no reply":                {"", io.ErrUnexpectedEOF, true},
		"no header":               {endOfStream + idle, errNoHeader, true},
		"refused":                 {exception(241, "memory"), proto.CodeMemoryLimitExceeded, false},
		"too many connections":    {exception(749, "limit"), proto.CodeConnectionLimit, false},
		"failed after the header": {header + exception(241, "memory"), proto.CodeMemoryLimitExceeded, true},
		"stale type":              {header + exception(53, "Cannot convert: UInt8 to UInt16"), proto.CodeTypeMismatch, false},
		"a view's type":           {header + exception(53, "Cannot convert: a to b: while pushing to view v"), proto.CodeTypeMismatch, true},
	} {
		// The server says nothing until it has all, so the client must not wait for it.
		client := scripted(t, Config{}, []script{{{"UInt8\x07" + endOfData + askIdle, c.reply}}})
		in, err := client.StartInsert(t.Context(), "INSERT INTO t VALUES", Options{})
		if err != nil {
			t.Fatal(err)
		}
		err = errors.Join(in.Write(blockOf(t, 7)), in.Commit())
		if !errors.Is(err, c.want) || errors.Is(err, ErrOutcomeUnknown) != c.unknown {
			t.Errorf("%s: the error is %v", name, err)
		}
		if got := in.Header(); (got != nil) != strings.HasPrefix(c.reply, header) || got != nil && got.TimeZone != "Asia/Tokyo" {
			t.Errorf("%s: the header is %v", name, got)
		}
	}
}

func TestDefaultSettingsGiveWayAndMayBeIgnored(t *testing.T) {
	const important, optional = "\x01", "\x00"
	const sent = "\x01a" + important + "\x011" + "\x01c" + optional + "\x010" + "\x00"
	c := scripted(t, Config{Settings: Settings{"a": 1}}, []script{{{sent, endOfStream}}})
	if _, err := values(t, c, "INSERT INTO t SETTINGS b = 1 SELECT 1", Options{Defaults: Settings{"a": 0, "b": 0, "c": 0}}); err != nil {
		t.Error(err)
	}
}

func TestTheReadAfterAnException(t *testing.T) {
	failure := step{endOfData, exception(60, "no table")}
	fresh := script{{endOfData, oneRow}, stayOpen}
	for name, scripts := range map[string][]script{
		// The answer comes only after the next query, so the client must not wait for it.
		"the server is idle":   {{failure, {askIdle, ""}, {endOfData, idle + oneRow}, stayOpen}},
		"the server hangs up":  {{failure}, fresh},
		"the server is lost":   {{failure, stayOpen}, fresh},
		"the server complains": {{failure, {askIdle, exception(101, "unexpected packet")}, stayOpen}, fresh},
	} {
		t.Run(name, func(t *testing.T) {
			c := scripted(t, Config{}, scripts)
			if _, err := values(t, c, "SELECT 1", Options{QueryID: "mine"}); !errors.Is(err, proto.CodeUnknownTable) || QueryID(err) != "mine" {
				t.Fatalf("the error is %v", err)
			}
			wantRow(t, c)
		})
	}
}

func TestAWriteAfterAnExceptionIsSentOnce(t *testing.T) {
	c := scripted(t, Config{}, []script{
		{{endOfData, exception(115, "no such setting")}, {"TRUNCATE", idle + exception(1, "sent on a doubtful connection")}},
		{{"TRUNCATE", endOfStream}, stayOpen},
	})
	_, _ = values(t, c, "SELECT 1", Options{})
	if _, err := values(t, c, "TRUNCATE t", Options{}); err != nil {
		t.Error(err)
	}
}

func TestWhichReadsMoveOn(t *testing.T) {
	for name, c := range map[string]struct {
		first  script
		second string // the other host's reply, if it is asked
		want   error
	}{
		"cut after the header": {first: script{{endOfData, data("n")}}, second: oneRow},
		"shutting down":        {first: script{{endOfData, exception(236, "Server shutdown is called")}}, second: oneRow},
		"cancelled and gone":   {first: script{{endOfData, exception(394, "Query was cancelled")}}, second: oneRow},
		"without Keeper":       {first: script{{endOfData, exception(999, "Session expired")}}, second: oneRow},
		"killed":               {first: script{{endOfData, exception(394, "Query was cancelled")}, {askIdle, idle}, stayOpen}, want: proto.CodeQueryWasCancelled},
		"cut after a row":      {first: script{{endOfData, data("n") + data("n", 7)}}, want: io.ErrUnexpectedEOF},
		"other columns":        {script{{endOfData, data("m")}}, oneRow, errOtherColumns},
		"both fail":            {script{{endOfData, ""}}, exception(236, "Server shutdown is called"), proto.CodeAborted},
	} {
		t.Run(name, func(t *testing.T) {
			var second []script
			if c.second != "" {
				second = []script{{{endOfData, c.second}, stayOpen}}
			}
			got, err := values(t, scripted(t, Config{}, []script{c.first}, second), "SELECT n", Options{})
			if !errors.Is(err, c.want) || err == nil && string(got) != "\x07" {
				t.Errorf("got %v (%v), want %v", got, err, c.want)
			}
		})
	}
}

func TestAClusterStatementWithoutStatusRows(t *testing.T) {
	c := scripted(t, Config{}, []script{{{endOfData, exception(57, "Table db.t already exists")}}})
	if _, err := values(t, c, "CREATE TABLE t ON CLUSTER c AS u", Options{}); !errors.Is(err, ErrOutcomeUnknown) {
		t.Errorf("the error is %v", err)
	}
}

func TestATailOfTheWrongSizeRunsNothing(t *testing.T) {
	for size, fails := range map[int64]bool{3: true, 4: false, 5: true} {
		c := scripted(t, Config{}, []script{{{"CSV 1,2\n" + endOfData, endOfStream}, stayOpen}})
		_, err := values(t, c, "INSERT INTO t FORMAT CSV ", Options{Tail: &Tail{Reader: strings.NewReader("1,2\n"), Size: size}})
		if (err != nil) != fails || conn.Temporary(err) || errors.Is(err, ErrOutcomeUnknown) {
			t.Errorf("size %d: the error is %v", size, err)
		}
	}
}

func TestAPinnedConnectionIsNotReplaced(t *testing.T) {
	c := scripted(t, Config{}, []script{{{endOfData, ""}}, {{endOfData, oneRow}, stayOpen}})
	unpin, err := c.Pin(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	_, _ = values(t, c, "SELECT n", Options{})
	if _, err := values(t, c, "TRUNCATE t", Options{}); !errors.Is(err, errPinLost) || !conn.Temporary(err) {
		t.Errorf("the error is %v", err)
	}
	unpin()
	wantRow(t, c)
}

func TestTheLastHostMayBeSlowToLogIn(t *testing.T) {
	for others, want := range []error{nil, os.ErrDeadlineExceeded} {
		client, server := net.Pipe()
		go func() {
			_, _ = server.Read(make([]byte, 1024))
			if others == 0 {
				time.Sleep(50 * time.Millisecond)
				_, _ = io.WriteString(server, serverHello())
			}
		}()
		d, err := NewDialer(&Config{Hosts: []string{"h"}, Dial: func(context.Context, string, string) (net.Conn, error) { return client, nil }})
		if err != nil {
			t.Fatal(err)
		}
		d.config.DialTimeout = 5 * time.Millisecond // stands in for the default
		if _, err := d.dial(t.Context(), d.hosts[0], others); !errors.Is(err, want) {
			t.Errorf("with %d other hosts, the error is %v", others, err)
		}
		d.Close()
	}
}

func TestAReadLeavesAFrozenHostBeforeItsDeadline(t *testing.T) {
	c := scripted(t, Config{}, []script{{stayOpen}}, []script{{{endOfData, oneRow}, stayOpen}})
	if err := c.Connect(t.Context()); err != nil {
		t.Fatal(err)
	}
	frozen := c.Address()
	dial := c.dialer.config.Dial
	c.dialer.config.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		if address == frozen {
			<-c.dialer.lifetime.Done() // so the check never gives its verdict
		}
		return dial(ctx, network, address)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*suspectLimit)
	defer cancel()
	result, err := c.Query(ctx, "SELECT n", Options{})
	if err == nil {
		_, err = result.Next()
	}
	if err != nil || c.Address() == frozen {
		t.Errorf("the read is on %s (%v)", c.Address(), err)
	}
}
