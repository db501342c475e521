package packet

import (
	"strings"

	"github.com/chnative/chnative/internal/wire"
	"github.com/chnative/chnative/proto"
)

func readException(in *wire.Reader) (first *proto.ServerError) {
	const maxCauses = 100
	link := &first
	for range maxCauses {
		e := &proto.ServerError{Code: proto.Code(in.Uint(4)), Class: in.String(maxText), Message: in.String(maxText), Stack: in.String(maxText)}
		e.Message = strings.TrimPrefix(e.Message, e.Class+": ")
		*link = e
		link = &e.Cause
		if in.Byte() == 0 {
			return first
		}
	}
	in.Failf("exception has more than %d causes", maxCauses)
	return first
}
