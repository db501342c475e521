package transport

import (
	"errors"
	"testing"
	"time"

	"github.com/chnative/chnative/conn"
	"github.com/chnative/chnative/proto"
)

// The request for the status of db.t, and its answers.
const (
	askStatus       = "\x05\x01\x02db\x01t"
	replicatedTable = "\x09\x01\x02db\x01t\x01\x00"
	plainTable      = "\x09\x01\x02db\x01t\x00"
)

var readOnlyReplica = texts("database", "db", "table", "t", "own", "default")

func awaitHealth(t *testing.T, c *Conn, h *host, want health) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); h.health() != want; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("the host's health is %d, want %d", h.health(), want)
		}
		c.dialer.candidates(nil) // as a statement does
	}
}

func TestAReplicaThatWaitsForKeeperIsPassedOverBeforeItRefuses(t *testing.T) {
	t.Parallel()
	check := script{{askStatus, replicatedTable}, {"system.replicas", readOnlyReplica}, stayOpen}
	c := scripted(t, Config{}, []script{{stayOpen}, check}, []script{{{endOfData, oneRow}, stayOpen}})
	waiting := c.dialer.NewConn()
	done := make(chan error)
	go func() {
		_, err := values(t, waiting, "INSERT INTO db.t VALUES (1)", Options{})
		done <- err
	}()
	awaitHealth(t, c, c.dialer.hosts[0], readOnly)
	wantRow(t, c)
	waiting.Close()
	if err := <-done; !errors.Is(err, ErrClosed) || !errors.Is(err, ErrOutcomeUnknown) {
		t.Errorf("the insert that waited ended with %v", err)
	}
}

func TestASlowInsertIntoAPlainTableCostsNoHost(t *testing.T) {
	c := scripted(t, Config{}, []script{{{askStatus, plainTable}, {"system.replicas", texts("n", "1")}}}, nil)
	h := c.dialer.hosts[0]
	c.dialer.suspect(h, "INSERT INTO db.t VALUES (1)")
	c.dialer.checks.Wait()
	if h.health() != healthy {
		t.Errorf("the host's health is %d", h.health())
	}
}

func TestAHostThatRefusedBehindAViewIsUsedAgainOnceItRecovers(t *testing.T) {
	t.Parallel()
	checkFinds := func(readOnlyReplicas string) script {
		return script{{askStatus, plainTable}, {"system.replicas", texts("n", readOnlyReplicas)}, stayOpen}
	}
	refusal := script{{endOfData, exception(242, "Table is in readonly mode: while pushing to view db.v")}, stayOpen}
	c := scripted(t, Config{}, []script{refusal, checkFinds("1"), checkFinds("0")}, nil)
	if _, err := values(t, c, "INSERT INTO db.t VALUES (1)", Options{}); !errors.Is(err, proto.CodeTableIsReadOnly) {
		t.Fatalf("the error is %v", err)
	}
	awaitHealth(t, c, c.dialer.hosts[0], readOnly)
	awaitHealth(t, c, c.dialer.hosts[0], healthy)
}

func TestAStatementOnARetiredConnection(t *testing.T) {
	retired := script{{endOfData, exception(749, "Connection limit reached")}}
	wantRow(t, scripted(t, Config{}, []script{retired, {{endOfData, oneRow}, stayOpen}}))
	for sql, scripts := range map[string][]script{"SELECT n": {retired, retired}, "TRUNCATE t": {retired}} {
		_, err := values(t, scripted(t, Config{}, scripts), sql, Options{})
		if !errors.Is(err, proto.CodeConnectionLimit) || !conn.Temporary(err) || errors.Is(err, ErrOutcomeUnknown) {
			t.Errorf("%s: the error is %v", sql, err)
		}
	}
}
