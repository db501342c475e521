// Package packet reads and writes the packets of ClickHouse's native TCP
// protocol, as a client. It knows bytes, and nothing of sockets or of which
// packet comes when; package transport does.
//
// [Reader] and [Writer] are the two directions of a stream. Each has its own
// revision and framing, which [Handshake] settles, and each may be used by a
// goroutine of its own.
package packet

import "github.com/chnative/chnative/native"

// The revisions that a client may announce.
const (
	MinRevision = 54031
	// DefaultRevision is the newest that has been tested against a real server.
	DefaultRevision = 54488
	MaxRevision     = native.MaxRevision
)

// The revisions that changed what a client can do.
const (
	RevisionTextSettings   = 54429 // a query can carry settings
	RevisionInsertEvents   = 54456 // the server answers each block of an insert with its counters
	RevisionSessionZone    = 54464 // the server has the setting session_timezone
	RevisionReadOnlyStatus = 54467 // a table's status says whether it is read-only
	RevisionServerSettings = 54474 // the server's Hello has the profile's settings
)

// The other revisions that added something to a packet.
const (
	revisionClientInfo        = 54032
	revisionTimeZone          = 54058
	revisionQuotaKey          = 54060
	revisionTablesStatus      = 54226
	revisionDisplayName       = 54372
	revisionPatch             = 54401
	revisionWrittenRows       = 54420
	revisionInterserverHash   = 54441
	revisionTraceContext      = 54442
	revisionDistributedDepth  = 54448
	revisionStartTime         = 54449
	revisionParallelReplicas  = 54453
	revisionAddendum          = 54458
	revisionParameters        = 54459
	revisionElapsed           = 54460
	revisionPasswordRules     = 54461
	revisionNonce             = 54462
	revisionTotalBytes        = 54463
	revisionBeforeAggregation = 54469
	revisionChunks            = 54470
	revisionReplicasVersion   = 54471
	revisionExternalRoles     = 54472
	revisionScriptPosition    = 54475
	revisionJWT               = 54476
	revisionQueryPlanVersion  = 54477
	revisionClusterVersion    = 54479
	revisionFramedLogs        = 54481
	revisionAgent             = 54485
	revisionInternalFlag      = 54486
	revisionCurrentRoles      = 54488
)

// The packets that a client sends.
const (
	clientHello = iota
	clientQuery
	clientData
	clientCancel
	clientPing
	clientTablesStatus
)

// A Kind is the type of a packet from the server.
type Kind int

// The kinds of packet that a client can receive.
const (
	KindHello          Kind = 0
	KindData           Kind = 1
	KindException      Kind = 2
	KindProgress       Kind = 3
	KindPong           Kind = 4
	KindEndOfStream    Kind = 5
	KindProfileInfo    Kind = 6
	KindTotals         Kind = 7
	KindExtremes       Kind = 8
	KindTablesStatus   Kind = 9
	KindLog            Kind = 10
	KindTableColumns   Kind = 11
	KindProfileEvents  Kind = 14
	KindTimezoneUpdate Kind = 17
)

// maxText limits the strings outside blocks: messages, settings and the like.
const maxText = 16 << 20
