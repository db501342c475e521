package chtest

import (
	"context"
	"errors"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
)

// A localServer is a ClickHouse in a child process.
type localServer struct {
	*child
	config   Config
	tcpPort  int
	httpPort int
}

func startEmbedded(ctx context.Context, config Config) (*Server, error) {
	library, err := engine(ctx)
	if err != nil {
		return nil, fmt.Errorf("chtest: %w", err)
	}
	box, err := newSandbox()
	if err != nil {
		return nil, fmt.Errorf("chtest: %w", err)
	}
	local, err := newLocalServer(box, "server", config)
	if err == nil {
		err = errors.Join(local.useEngine(library), local.configure(""))
	}
	if err == nil {
		err = local.restart(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, box.close())
	}
	server := local.server()
	server.stop = box.close
	return server, nil
}

func newLocalServer(box *sandbox, name string, config Config) (*localServer, error) {
	process, err := box.newChild(name)
	if err != nil {
		return nil, err
	}
	s := &localServer{child: process, config: config}
	s.env = []string{"TZ=" + config.zone()}
	s.ready = func(ctx context.Context) bool { return s.answers(ctx, "SELECT 1") }
	return s, box.reservePorts(&s.tcpPort, &s.httpPort)
}

// useEngine makes the child this program again, which then loads library.
func (s *localServer) useEngine(library string) error {
	self, err := os.Executable()
	s.command = []string{self}
	s.env = append(s.env, libraryVariable+"="+library, folderVariable+"="+s.folder)
	return err
}

// configure writes the server's files, with more elements in its configuration.
func (s *localServer) configure(more string) error {
	config := s.config.xml(fmt.Sprintf(`
		<listen_host>127.0.0.1</listen_host>
		<tcp_port>%d</tcp_port>
		<http_port>%d</http_port>
		<path>%s/data/</path>
		<users_config>%[3]s/users.xml</users_config>
		<default_profile>default</default_profile>
		%[4]s`, s.tcpPort, s.httpPort, html.EscapeString(s.folder), more))
	return errors.Join(
		os.WriteFile(filepath.Join(s.folder, "config.xml"), []byte(config), 0o600),
		os.WriteFile(filepath.Join(s.folder, "users.xml"), []byte(usersXML(s.config.Users)), 0o600))
}

func (s *localServer) server() *Server {
	return &Server{
		DSN:     "clickhouse://" + loopback(s.tcpPort) + "/default",
		HTTP:    "http://" + loopback(s.httpPort),
		restart: s.restart,
	}
}

// answers reports whether query succeeds.
func (s *localServer) answers(ctx context.Context, query string) bool {
	address := "http://" + loopback(s.httpPort) + "/?query=" + url.QueryEscape(query)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return false
	}
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}
