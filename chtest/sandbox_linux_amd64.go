package chtest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
)

// A sandbox owns the folder, ports and processes of one server or one cluster.
type sandbox struct {
	folder   string
	cleanups []func() error
	closing  sync.Once
}

// janitorScript deletes the folder $0 when its input closes, which happens however this process ends.
// The pause lets the servers die first.
const janitorScript = `read -r line; sleep 1; rm -rf "$0"`

func newSandbox() (*sandbox, error) {
	folder, err := os.MkdirTemp("", "chtest-")
	if err != nil {
		return nil, err
	}
	janitor := exec.Command("/bin/sh", "-c", janitorScript, folder)
	janitor.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // out of reach of Ctrl-C, to clean up after it
	if _, err = janitor.StdinPipe(); err == nil {
		err = janitor.Start()
	}
	if err != nil {
		return nil, errors.Join(err, os.Remove(folder))
	}
	go janitor.Wait() //nolint:errcheck // this also keeps the pipe from the garbage collector
	s := &sandbox{folder: folder}
	s.onClose(func() error {
		return errors.Join(os.RemoveAll(folder), janitor.Process.Kill())
	})
	return s, nil
}

func (s *sandbox) onClose(cleanup func() error) {
	s.cleanups = append(s.cleanups, cleanup)
}

func (s *sandbox) close() error {
	var err error
	s.closing.Do(func() {
		for _, cleanup := range slices.Backward(s.cleanups) {
			err = errors.Join(err, cleanup())
		}
	})
	return err
}

// reservePorts sets each of ports to a free one on loopback. A socket that is bound but does not
// listen lets our server have the port, and keeps it from other programs while that server is down.
func (s *sandbox) reservePorts(ports ...*int) error {
	for _, port := range ports {
		socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
		if err != nil {
			return fmt.Errorf("reserving a port: %w", err)
		}
		s.onClose(func() error { return syscall.Close(socket) })
		reuseErr := syscall.SetsockoptInt(socket, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1)
		bindErr := syscall.Bind(socket, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}})
		address, err := syscall.Getsockname(socket)
		if err := errors.Join(reuseErr, bindErr, err); err != nil {
			return fmt.Errorf("reserving a port: %w", err)
		}
		*port = address.(*syscall.SockaddrInet4).Port
	}
	return nil
}

// newChild returns a child with a folder of its own, and no command yet.
func (s *sandbox) newChild(name string) (*child, error) {
	c := &child{folder: filepath.Join(s.folder, name)}
	s.onClose(func() error {
		c.kill()
		return nil
	})
	return c, os.Mkdir(c.folder, 0o700)
}

func loopback(port int) string { return fmt.Sprintf("127.0.0.1:%d", port) }
