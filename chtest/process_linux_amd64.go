package chtest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"
	"time"

	"github.com/creack/pty"
)

const startTimeout = 2 * time.Minute

// A child is a server's process, which can be killed and started again on the same data.
// It ends with this process, even while it is paused.
type child struct {
	command []string
	env     []string
	folder  string
	// ready reports whether the server answers.
	ready func(context.Context) bool

	mu      sync.Mutex
	process *os.Process // nil while it is not running
	exited  chan struct{}
}

// restart replaces any running process, and waits until the new one answers.
func (c *child) restart(ctx context.Context) error {
	exited, err := c.replace()
	if err != nil {
		return fmt.Errorf("chtest: starting %s: %w", c.command[0], err)
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for !c.ready(ctx) {
		select {
		case <-time.After(20 * time.Millisecond):
		case <-ctx.Done():
			return fmt.Errorf("chtest: waiting for the server: %w", ctx.Err())
		case <-exited:
			log, err := os.ReadFile(filepath.Join(c.folder, "stderr"))
			return errors.Join(fmt.Errorf("chtest: the server exited: %s", log), err)
		}
	}
	return nil
}

//nolint:errcheck // the files closed here are the child's ends
func (c *child) replace() (<-chan struct{}, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.killLocked()
	log, err := os.Create(filepath.Join(c.folder, "stderr"))
	if err != nil {
		return nil, err
	}
	defer log.Close()
	// Without a terminal, the embedded engine aborts at the first connection that fails.
	keyboard, terminal, err := pty.Open()
	if err != nil {
		return nil, err
	}
	defer keyboard.Close()
	defer terminal.Close()

	cmd := exec.Command(c.command[0], c.command[1:]...)
	cmd.Dir = c.folder
	cmd.Env = append(append(os.Environ(), "HOME="+c.folder), c.env...)
	cmd.Stdin = terminal
	cmd.Stderr = log
	cmd.ExtraFiles = []*os.File{keyboard} // so that its terminal stays open
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}

	started := make(chan error)
	exited := make(chan struct{})
	go func() {
		// Pdeathsig is sent when the thread that started the child ends, so this goroutine keeps it.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(exited)
		err := cmd.Start()
		started <- err
		if err == nil {
			cmd.Wait()
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	c.process = cmd.Process
	c.exited = exited
	return exited, nil
}

func (c *child) running() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.process != nil
}

func (c *child) kill() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.killLocked()
}

func (c *child) killLocked() {
	if c.process != nil {
		_ = c.process.Kill() // it may have exited already
		<-c.exited
		c.process = nil
	}
}

func (c *child) pause()  { c.signal(syscall.SIGSTOP) }
func (c *child) resume() { c.signal(syscall.SIGCONT) }

func (c *child) signal(signal os.Signal) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.process != nil {
		_ = c.process.Signal(signal) // it may have exited already
	}
}
