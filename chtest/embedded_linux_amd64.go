package chtest

import (
	"context"
	"errors"
	"fmt"
	"html"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/creack/pty"
)

const startTimeout = 2 * time.Minute

// A child is the embedded engine's process, and its scratch folder.
type child struct {
	config          Config
	library, folder string
	tcp, http       string // addresses

	process  *os.Process
	exited   chan struct{}
	lifeline *os.File
}

func startEmbedded(ctx context.Context, config Config) (*Server, error) {
	library, err := engine(ctx)
	if err != nil {
		return nil, fmt.Errorf("chtest: %w", err)
	}
	c := &child{config: config, library: library}
	if c.folder, err = os.MkdirTemp("", "chtest-"); err != nil {
		return nil, fmt.Errorf("chtest: %w", err)
	}
	// Another process can take a port between our choosing and the engine's binding.
	for range 3 {
		if err = c.configure(); err == nil {
			err = c.start(ctx)
		}
		if err == nil {
			return &Server{DSN: "clickhouse://" + c.tcp + "/default", HTTP: "http://" + c.http, stop: c.stop, restart: c.start}, nil
		}
	}
	return nil, errors.Join(err, c.stop())
}

func (c *child) configure() error {
	ports := ""
	for element, address := range map[string]*string{"tcp_port": &c.tcp, "http_port": &c.http} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		defer listener.Close() //nolint:errcheck // held until both ports are chosen
		*address = listener.Addr().String()
		ports += fmt.Sprintf("<%s>%d</%[1]s>", element, listener.Addr().(*net.TCPAddr).Port)
	}
	config := c.config.xml(fmt.Sprintf("<listen_host>127.0.0.1</listen_host>%s<path>%s/data/</path>"+
		"<users_config>%[2]s/users.xml</users_config><default_profile>default</default_profile>", ports, html.EscapeString(c.folder)))
	return errors.Join(
		os.WriteFile(filepath.Join(c.folder, "config.xml"), []byte(config), 0o600),
		os.WriteFile(filepath.Join(c.folder, "users.xml"), []byte(usersXML(c.config.Users)), 0o600))
}

// start replaces any running process.
func (c *child) start(ctx context.Context) error {
	c.kill()
	if err := c.spawn(); err != nil {
		return fmt.Errorf("chtest: starting the engine: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for !c.answers(ctx) {
		select {
		case <-time.After(20 * time.Millisecond):
		case <-ctx.Done():
			return fmt.Errorf("chtest: waiting for the engine: %w", ctx.Err())
		case <-c.exited:
			log, err := os.ReadFile(filepath.Join(c.folder, "stderr"))
			return errors.Join(fmt.Errorf("chtest: the engine exited: %s", log), err)
		}
	}
	return nil
}

//nolint:errcheck // the files closed here are the child's ends
func (c *child) spawn() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	log, err := os.Create(filepath.Join(c.folder, "stderr"))
	if err != nil {
		return err
	}
	defer log.Close()
	// Without a terminal, the engine aborts at the first connection that fails.
	keyboard, terminal, err := pty.Open()
	if err != nil {
		return err
	}
	defer keyboard.Close()
	defer terminal.Close()
	lifeline, ours, err := os.Pipe()
	if err != nil {
		return err
	}
	defer lifeline.Close()
	cmd := exec.Command(self)
	// The child holds both ends of its terminal, so that only the lifeline ends it.
	cmd.Dir, cmd.Stdin, cmd.Stderr, cmd.ExtraFiles = c.folder, terminal, log, []*os.File{lifeline, keyboard}
	cmd.Env = append(os.Environ(), libraryVariable+"="+c.library, folderVariable+"="+c.folder, "HOME="+c.folder, "TZ="+c.config.zone())
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // out of reach of Ctrl-C, to clean up after it
	if err := cmd.Start(); err != nil {
		return errors.Join(err, ours.Close())
	}
	exited := make(chan struct{})
	c.process, c.exited, c.lifeline = cmd.Process, exited, ours
	go func() {
		cmd.Wait()
		runtime.KeepAlive(c) // or a forgotten Server's lifeline would be closed by the collector
		close(exited)
	}()
	return nil
}

// answers reports whether the server on our port is up, and is ours.
func (c *child) answers(ctx context.Context) bool {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+c.http+"/?query="+url.QueryEscape("SELECT path FROM system.disks"), nil)
	if err != nil {
		return false
	}
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	paths, err := io.ReadAll(response.Body)
	return err == nil && strings.Contains(string(paths), filepath.Base(c.folder))
}

func (c *child) kill() {
	if c.process != nil {
		_ = c.process.Kill() // it may have exited already
		<-c.exited
		_ = c.lifeline.Close() // nothing was written
		c.process = nil
	}
}

func (c *child) stop() error {
	c.kill()
	return os.RemoveAll(c.folder)
}
