package conn_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"testing"

	"github.com/chnative/chnative/conn"
	"github.com/chnative/chnative/proto"
)

func TestTemporary(t *testing.T) {
	for err, want := range map[error]bool{
		&net.OpError{Op: "dial", Err: io.EOF}: true,
		io.ErrUnexpectedEOF:                   true,
		context.DeadlineExceeded:              true,
		context.Canceled:                      false,
		conn.ErrSessionLost:                   false,
		&proto.ServerError{Code: 242}:         true,
		&proto.ServerError{Code: 749}:         true,
		&proto.ServerError{Code: 60}:          false,

		&proto.ServerError{Code: 252, Message: "Too many parts (300)"}:                        true,
		&proto.ServerError{Code: 252, Message: "Too many partitions for single INSERT block"}: false,
	} {
		if got := conn.Temporary(fmt.Errorf("wrapped: %w", err)); got != want {
			t.Errorf("%v: got %t", err, got)
		}
	}
}
