package packet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/chnative/chnative/internal/sqltext"
	"github.com/chnative/chnative/internal/wire"
	"github.com/chnative/chnative/proto"
)

// A Query is one statement, and what goes with it.
type Query struct {
	SQL string
	// Tail, if set, is the rest of the text.
	Tail *Tail
	// ID names the query in the server's logs. If it is empty, the server picks one.
	ID         string
	QuotaKey   string
	Settings   []Setting
	Parameters []Parameter
	Trace      *proto.TraceContext
	// Secondary makes it the part of a distributed query that one server asks
	// of another, with results in a form that can still be merged.
	Secondary bool
}

// A Parameter is the value of a {name:Type} in the SQL.
type Parameter struct {
	Name string
	// Value is a field of the TabSeparated format, or for an Identifier the name itself.
	Value string
}

// Before [RevisionTextSettings] a value is encoded by its setting's type, which
// the server does not tell. These are known to be switches.
var oldSwitches = []string{"insert_deduplicate", "insert_distributed_sync", "skip_unavailable_shards"}

func (s Setting) isOldSwitch() bool {
	return slices.Contains(oldSwitches, s.Name) && (s.Value == "0" || s.Value == "1")
}

// Check returns an error if q has something that w's revision cannot carry.
func (w *Writer) Check(q *Query) error {
	for _, s := range q.Settings {
		if w.Revision < RevisionTextSettings && !s.isOldSwitch() {
			return fmt.Errorf("at protocol revision %d, settings such as %s cannot be sent: put them in the statement's SETTINGS clause", w.Revision, s.Name)
		}
	}
	switch {
	case len(q.Parameters) > 0 && w.Revision < revisionParameters:
		return fmt.Errorf("at protocol revision %d, parameters such as {%s:Type} cannot be sent: use ?, $1 or @name", w.Revision, q.Parameters[0].Name)
	case q.QuotaKey != "" && w.Revision < revisionQuotaKey:
		return fmt.Errorf("at protocol revision %d, a quota key cannot be sent", w.Revision)
	}
	return nil
}

// Query writes q, which must have passed Check. After an error the stream is of no further use.
func (w *Writer) Query(q *Query) error {
	const (
		initialQuery, secondaryQuery  = 1, 2
		mergeableStage, completeStage = 1, 2
	)
	kind := byte(initialQuery)
	stage := completeStage
	if q.Secondary {
		kind = secondaryQuery
		stage = mergeableStage
	}
	out := w.start(clientQuery)
	out.String(q.ID)
	if w.Revision >= revisionClientInfo {
		out.Byte(kind)
		w.clientInfo(out, q)
	}
	for _, s := range q.Settings {
		out.String(s.Name)
		if w.Revision < RevisionTextSettings {
			out.Bool(s.Value == "1")
			continue
		}
		out.Count(s.flags())
		out.String(s.Value)
	}
	out.String("")
	if w.Revision >= revisionExternalRoles {
		out.String("\x00") // a list of none
	}
	if w.Revision >= revisionInterserverHash {
		out.String("")
	}
	out.Count(stage)
	out.Bool(w.Framed)
	if err := writeText(out, q.SQL, q.Tail); err != nil {
		return err
	}
	if w.Revision >= revisionParameters {
		for _, p := range q.Parameters {
			out.String(p.Name)
			out.Count(settingCustom)
			out.String(string(sqltext.AppendString(nil, p.Value)))
		}
		out.String("")
	}
	w.end()
	return nil
}

// A Tail is the end of a statement's text, which is streamed: the data after an INSERT's FORMAT.
type Tail struct {
	Reader io.Reader
	// Size is exactly how many bytes Reader has.
	Size int64
}

func writeText(out *wire.Writer, sql string, tail *Tail) error {
	if tail == nil {
		out.String(sql)
		return nil
	}
	out.Uvarint(uint64(len(sql)) + uint64(tail.Size))
	out.Raw([]byte(sql))
	copied, err := io.Copy(out, io.LimitReader(tail.Reader, tail.Size))
	if err != nil {
		return err
	}
	// One byte more shows a source that has grown, whose last row would be cut.
	extra, err := io.CopyN(io.Discard, tail.Reader, 1)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if copied+extra != tail.Size {
		return fmt.Errorf("the data was to be %d bytes, but changed its size while it was sent", tail.Size)
	}
	return nil
}

func (w *Writer) clientInfo(out *wire.Writer, q *Query) {
	// zeros writes fields that a client leaves empty.
	zeros := func(since, n int) {
		if w.Revision >= since {
			out.Uint(n, 0)
		}
	}
	const tcpInterface = 1
	zeros(revisionClientInfo, 2) // the initial user and query id
	out.String("0.0.0.0:0")
	zeros(revisionStartTime, 8)
	out.Byte(tcpInterface)
	zeros(revisionClientInfo, 2) // the client's user and host
	out.String(w.client.Name)
	out.Count(w.client.Major)
	out.Count(w.client.Minor)
	out.Count(w.client.Revision)
	if w.Revision >= revisionQuotaKey {
		out.String(q.QuotaKey)
	}
	zeros(revisionDistributedDepth, 1)
	if w.Revision >= revisionPatch {
		out.Count(w.client.Patch)
	}
	if w.Revision >= revisionTraceContext {
		out.Bool(q.Trace != nil)
		if q.Trace != nil {
			out.Uint(8, binary.BigEndian.Uint64(q.Trace.TraceID[:]))
			out.Uint(8, binary.BigEndian.Uint64(q.Trace.TraceID[8:]))
			out.Uint(8, binary.BigEndian.Uint64(q.Trace.SpanID[:]))
			out.String(q.Trace.State)
			out.Byte(q.Trace.Flags)
		}
	}
	zeros(revisionParallelReplicas, 3)
	zeros(revisionScriptPosition, 2)
	zeros(revisionJWT, 1)
	zeros(revisionAgent, 1)
	zeros(revisionInternalFlag, 1)
	zeros(revisionCurrentRoles, 1)
}
