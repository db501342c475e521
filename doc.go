// Package chnative is a ClickHouse client for the native TCP protocol.
//
// [Open] returns a [Client], a pool of connections that is safe for concurrent
// use. Rows are your own Go types:
//
//   - [Query] streams a result, and [QueryAll] and [QueryOne] collect one.
//   - [Insert] stores a slice, [InsertSeq] a stream, and [Batch] rows that you
//     gather. An [Ingester] batches and retries for many goroutines.
//   - [QueryColumns] and [InsertColumns] take a slice for each column.
//   - [Client.Exec] runs any other statement.
//   - [Client.Blocks] and [Client.InsertBlocks] move whole columns, and [Decode]
//     and [Encode] turn those into rows and back, with or without a server.
//
// The generic functions run on any [Querier], such as a cluster from module
// chcluster, or a fake in a test. For database/sql, import package sqldriver.
//
// # Rows
//
// A row type is a struct, a pointer to one, the value of a single column, or a
// [Row] or [Record] for columns that are known only at run time. A field stands
// for the column in its tag, `ch:"name"` or else `db:"name"`; without a tag, for
// the column of its exact name, or else the one that is equal but for case and
// underscores. `ch:"-"` leaves a field out, and embedded structs are flattened.
//
// A value is converted exactly, or refused with a [ConversionError].
//
// # Arguments
//
// A statement's placeholders are ?, $1, @name or the server's own {name:Type};
// the last two take [database/sql.Named] arguments. Options such as [Settings]
// and [WithQueryID] may stand anywhere among the arguments; [Option] lists them.
//
// # Errors
//
// A nil error means that the work was done, and no write is ever repeated
// except by an Ingester. See [ServerError], [ErrOutcomeUnknown] and [SafeToRetry].
package chnative
