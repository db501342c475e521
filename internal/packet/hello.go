package packet

import (
	"fmt"
	"strings"

	"github.com/chnative/chnative/internal/wire"
)

// A Program is the name and version of a client or a server.
type Program struct {
	Name                string
	Major, Minor, Patch int
	// Revision is the newest protocol revision that it speaks.
	Revision int
}

// JWTUser is the user name that says that the password is a JSON Web Token.
const JWTUser = " JWT AUTHENTICATION "

// A Hello is what a client says first.
type Hello struct {
	Client                   Program
	Database, User, Password string
}

// A ServerHello is what the server says of itself.
type ServerHello struct {
	Program
	TimeZone    string
	DisplayName string
	// Settings are those that the user's profile changes. They are in force already.
	Settings []Setting

	sendsChunks, wantsChunks bool
}

// A Setting is a name and a value as text.
type Setting struct {
	Name, Value string
	// Custom marks a user-defined setting, whose value is a typed literal.
	Custom bool
	// Optional lets a server that does not know the name ignore it.
	Optional bool
}

// The flags of a setting.
const (
	settingImportant = 1 // an unknown name is an error
	settingCustom    = 2
)

func (s Setting) flags() int {
	switch {
	case s.Custom:
		return settingCustom
	case s.Optional:
		return 0
	}
	return settingImportant
}

// Handshake logs in, and sets the revision and framing of r and w. A refusal
// is a [*proto.ServerError].
func Handshake(r *Reader, w *Writer, hello Hello) (*ServerHello, error) {
	out := w.start(clientHello)
	out.String(hello.Client.Name)
	out.Count(hello.Client.Major)
	out.Count(hello.Client.Minor)
	out.Count(hello.Client.Revision)
	out.String(hello.Database)
	out.String(hello.User)
	out.String(hello.Password)
	if err := w.Flush(); err != nil {
		return nil, err
	}
	server, err := readHello(r.wake().packets, hello.Client.Revision)
	if err != nil {
		return nil, err
	}
	r.Revision = min(hello.Client.Revision, server.Revision)
	w.Revision = r.Revision
	w.client = hello.Client
	if w.Revision >= revisionAddendum {
		out.String("") // each query has its own quota key
	}
	if w.Revision >= revisionChunks {
		out.String(chunkMode(server.wantsChunks))
		out.String(chunkMode(server.sendsChunks))
	}
	if w.Revision >= revisionReplicasVersion {
		out.Count(0)
	}
	if err := w.Flush(); err != nil {
		return nil, err
	}
	if len(r.wake().packets.Buffered()) > 0 {
		return nil, fmt.Errorf("%s sent more than its Hello", server.Name)
	}
	// The buffers are built again, for the framing that starts here.
	r.chunked = server.sendsChunks
	r.buffers = idle[readBuffers]{}
	w.chunked = server.wantsChunks
	w.buffers = idle[writeBuffers]{}
	return server, nil
}

func chunkMode(chunked bool) string {
	if chunked {
		return "chunked"
	}
	return "notchunked"
}

func readHello(in *wire.Reader, announced int) (*ServerHello, error) {
	const maxName, maxRules, maxSettings = 4096, 256, 1 << 16
	switch kind := in.Uvarint(); {
	case kind == uint64(KindException):
		if refusal := readException(in); in.Err() == nil {
			return nil, refusal
		}
	case kind == 'H':
		in.Failf("this is an HTTP port; the native protocol is usually on 9000, or 9440 with TLS")
	case kind == 0x15:
		in.Failf("this port wants TLS: add secure=true")
	case kind != uint64(KindHello):
		in.Failf("this is not ClickHouse: it answered Hello with packet %d", kind)
	}
	number := func() int { return in.Count("version", 1<<30) }
	h := &ServerHello{Program: Program{Name: in.String(maxName), Major: number(), Minor: number(), Revision: number()}}
	revision := min(announced, h.Revision)
	if revision >= revisionReplicasVersion {
		in.Uvarint()
	}
	if revision >= revisionTimeZone {
		h.TimeZone = in.String(maxName)
	}
	if revision >= revisionDisplayName {
		h.DisplayName = in.String(maxName)
	}
	if revision >= revisionPatch {
		h.Patch = number()
	}
	if revision >= revisionChunks {
		// Taking the server's preference is valid whether or not it is optional.
		h.sendsChunks = strings.HasPrefix(in.String(maxName), "chunked")
		h.wantsChunks = strings.HasPrefix(in.String(maxName), "chunked")
	}
	if revision >= revisionPasswordRules {
		for range 2 * in.Count("number of password rules", maxRules) {
			_ = in.String(maxName)
		}
	}
	if revision >= revisionNonce {
		in.Uint(8)
	}
	for revision >= RevisionServerSettings {
		name := in.String(maxName)
		if name == "" {
			break
		}
		custom := in.Uvarint()&settingCustom != 0
		h.Settings = append(h.Settings, Setting{Name: name, Custom: custom, Value: in.String(maxText)})
		if len(h.Settings) > maxSettings {
			in.Failf("more than %d settings", maxSettings)
		}
	}
	if revision >= revisionQueryPlanVersion {
		in.Uvarint()
	}
	if revision >= revisionClusterVersion {
		in.Uvarint()
	}
	return h, in.Err()
}
