package statement

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/chnative/chnative/internal/transport"
	"github.com/chnative/chnative/native"
	"github.com/chnative/chnative/proto"
)

// A Result is the reply to a statement.
type Result struct {
	*transport.Result
	// advice says what to write instead, should the server refuse a literal.
	advice string
}

// startText sends SQL that has no placeholders left to fill.
func startText(ctx context.Context, c *transport.Conn, sql string, options transport.Options, advice string) (*Result, error) {
	reply, err := c.Query(ctx, sql, options)
	if err != nil {
		return nil, err
	}
	return &Result{reply, advice}, nil
}

// Next is that of [transport.Result].
func (r *Result) Next() (*native.Block, error) {
	block, err := r.Result.Next()
	if err != nil && r.advice != "" {
		if server, ok := errors.AsType[*proto.ServerError](err); ok && slices.Contains(typeCodes, server.Code) {
			err = fmt.Errorf("%w; %s", err, r.advice)
		}
	}
	return block, err
}

func (r *Result) drain() (written int64, err error) {
	defer r.Close() //nolint:errcheck // it only acts if a callback panics
	for {
		if block, err := r.Next(); block == nil {
			return int64(r.Summary().WrittenRows), err
		}
	}
}

// typeCodes are the server's errors for a value of the wrong type, or for text that it cannot read as one.
var typeCodes = []proto.Code{
	6,   // CANNOT_PARSE_TEXT
	26,  // CANNOT_PARSE_QUOTED_STRING
	27,  // CANNOT_PARSE_INPUT_ASSERTION_FAILED
	32,  // ATTEMPT_TO_READ_AFTER_EOF
	36,  // BAD_ARGUMENTS
	38,  // CANNOT_PARSE_DATE
	41,  // CANNOT_PARSE_DATETIME
	43,  // ILLEGAL_TYPE_OF_ARGUMENT
	44,  // ILLEGAL_COLUMN
	48,  // NOT_IMPLEMENTED
	53,  // TYPE_MISMATCH
	69,  // ARGUMENT_OUT_OF_BOUND
	70,  // CANNOT_CONVERT_TYPE
	72,  // CANNOT_PARSE_NUMBER
	124, // INCORRECT_ELEMENT_OF_SET
	130, // CANNOT_READ_ARRAY_FROM_TEXT
	131, // TOO_LARGE_STRING_SIZE
	376, // CANNOT_PARSE_UUID
	386, // NO_COMMON_TYPE
	407, // DECIMAL_OVERFLOW
	440, // INVALID_LIMIT_EXPRESSION
	457, // BAD_QUERY_PARAMETER
	467, // CANNOT_PARSE_BOOL
	475, // INVALID_WITH_FILL_EXPRESSION
	675, // CANNOT_PARSE_IPV4
	676, // CANNOT_PARSE_IPV6
	691, // UNKNOWN_ELEMENT_OF_ENUM
}
