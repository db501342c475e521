package integration

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/native"
)

type recordingTracer struct{ events []string }

type spanKey struct{}

func (r *recordingTracer) Start(ctx context.Context, e *chnative.Event) context.Context {
	return context.WithValue(ctx, spanKey{}, e.Op)
}

func (r *recordingTracer) End(ctx context.Context, e *chnative.Event) {
	r.events = append(r.events, fmt.Sprintf("%v|%s|%d|%t|%v", ctx.Value(spanKey{}), e.SQL, e.Rows, e.BytesSent > 0 && e.BytesReceived > 0, e.Err))
}

func TestTracingAndLogging(t *testing.T) {
	var log bytes.Buffer
	tracer := new(recordingTracer)
	observed := func(c *chnative.Config) {
		c.User = "app"
		c.Password = "p@ss/w:rd"
		c.Tracer = tracer
		c.Logger = slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	}
	e := newEnv(t).with(t, observed)
	e.http("CREATE TABLE t (n UInt8) ENGINE = Memory")
	e.exec("SELECT ? FROM numbers(3)", "private")
	check(t, chnative.Insert(e.ctx, e.client, "t", []int{1, 2}))
	fails(t, e.client.Exec(e.ctx, "SELECT toUInt8(?)", "private"), "private")
	schema := must(native.NewBlock("n UInt8"))
	fails(t, e.client.InsertBlocks(e.ctx, "t", func(yield func(*native.Block, error) bool) {
		if yield(schema, nil) {
			chnative.Encode(schema, seqOf("private"))(yield)
		}
	}), "private")
	const acquire = "acquire||0|false|<nil>"
	equal(t, tracer.events, []string{
		acquire, "connect||0|false|<nil>",
		acquire, "query|SELECT ? FROM numbers(?)|3|true|<nil>",
		acquire, "query|DESCRIBE TABLE `t`|1|true|<nil>",
		acquire, "insert|INSERT INTO `t` (`n`) VALUES|2|true|<nil>",
		acquire, "query|SELECT toUInt8( ? )|0|true|ClickHouse error 6",
		acquire, "insert|INSERT INTO `t` (`n`) VALUES|0|true|cannot convert a value of column n",
	})
	e.config.Logger.Info("config", "value", e.config, "pointer", &e.config, "text", fmt.Sprintf("%v %+v %#v", e.config, &e.config, e.config))
	if text := log.String(); strings.Contains(text, "private") || strings.Contains(text, "w:rd") || strings.Contains(text, "w%3Ard") || !strings.Contains(text, "level=WARN") {
		t.Errorf("the log is\n%s", text)
	}

	e.exec("SELECT 1", chnative.Settings{"send_logs_level": "debug"})
	e.with(t, func(c *chnative.Config) { c.LogValues = true }).exec("SELECT ?", "shown")
	if text := log.String(); !strings.Contains(text, "source=executeQuery") || !strings.Contains(text, "'shown'") {
		t.Errorf("the log is\n%s", text)
	}
}
