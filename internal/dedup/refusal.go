package dedup

import (
	"errors"
	"slices"
	"strings"

	"github.com/chnative/chnative/proto"
)

const (
	codeViolatedConstraint proto.Code = 469
	codeNoZooKeeper        proto.Code = 225
)

// valueCodes are the errors of an expression, such as a DEFAULT, that fails on
// some value: CANNOT_PARSE_TEXT, _QUOTED_STRING, _INPUT_ASSERTION_FAILED, _DATE,
// _DATETIME and _NUMBER, BAD_ARGUMENTS, ARGUMENT_OUT_OF_BOUND, CANNOT_CONVERT_TYPE,
// INCORRECT_DATA, TOO_LARGE_STRING_SIZE, ILLEGAL_DIVISION, SIZES_OF_ARRAYS_DONT_MATCH,
// VALUE_IS_OUT_OF_RANGE_OF_DATA_TYPE, CANNOT_INSERT_NULL_IN_ORDINARY_COLUMN,
// CANNOT_PARSE_UUID, FUNCTION_THROW_IF_VALUE_IS_NON_ZERO, DECIMAL_OVERFLOW,
// CANNOT_PARSE_BOOL, _IPV4 and _IPV6, and UNKNOWN_ELEMENT_OF_ENUM.
var valueCodes = []proto.Code{6, 26, 27, 38, 41, 72, 36, 69, 70, 117, 131, 153, 190, 321, 349, 376, 395, 407, 467, 675, 676, 691}

// BlamesRows reports whether the server refused an INSERT for what some of its
// rows hold, so that the others may do without them.
func BlamesRows(err error) bool {
	server, ok := errors.AsType[*proto.ServerError](err)
	if !ok {
		return false
	}
	if server.Code == proto.CodeTooManyParts {
		return strings.Contains(server.Message, "Too many partitions")
	}
	return server.Code == codeViolatedConstraint || slices.Contains(valueCodes, server.Code)
}

// brokenStreamCodes are how a server says that a connection of its own broke off:
// ATTEMPT_TO_READ_AFTER_EOF, CANNOT_READ_ALL_DATA and CHECKSUM_DOESNT_MATCH.
var brokenStreamCodes = []proto.Code{32, 33, 40}

// BrokenStream reports whether the server got broken data, from us or from a shard.
func BrokenStream(err error) bool {
	server, ok := errors.AsType[*proto.ServerError](err)
	return ok && slices.Contains(brokenStreamCodes, server.Code)
}

// Interrupted reports whether the host, or a shard behind it, may have died in
// the midst of the INSERT that failed with err.
func Interrupted(err error) bool {
	server, ok := errors.AsType[*proto.ServerError](err)
	if !ok || BrokenStream(err) {
		return true
	}
	network := server.Code == proto.CodeNetworkError || server.Code == proto.CodeSocketTimeout
	return network && !strings.HasPrefix(server.Message, "Connection refused")
}

// StoredNothing reports whether an INSERT of one block that failed with this
// error left every table as it was. That takes knowing the table: the same
// codes can come from a view or a shard, after others have stored the rows.
func (r *Report) StoredNothing(err *proto.ServerError) bool {
	t := r.snapshot.local.tables[r.snapshot.root]
	if t == nil || !t.mergeTree() && t.engine != "Null" && t.engine != "Memory" {
		return false
	}
	// The server adds "while pushing to view", or the like, to a view's error.
	if strings.Contains(err.Message, " to view") {
		return false
	}
	switch {
	case err.Code == codeViolatedConstraint || err.Code == proto.CodeTooManyParts:
		return true // these are checked before anything is written
	case err.Code == proto.CodeTableIsReadOnly || err.Code == codeNoZooKeeper:
		return t.partitionKey == "" && len(t.views) == 0
	}
	// The sorting key is computed for one partition after another.
	return t.partitionKey == "" && slices.Contains(valueCodes, err.Code)
}
