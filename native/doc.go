// Package native implements ClickHouse's Native format: its types, its columns
// and the blocks that hold them.
//
// It needs no server. [Reader] and [Writer] work on FORMAT Native files and
// HTTP bodies, and the TCP protocol uses them at a higher revision. For
// compressed frames, put a reader or writer of package compress in between.
//
// However a column was serialized (sparse, replicated, detached, with shared
// variants or shared JSON data), it is read into one plain form per type. See
// [Column] for the forms, and [Values] for the quick way to numbers.
package native
