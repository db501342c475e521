package chtest

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strings"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/network"
	"github.com/testcontainers/testcontainers-go"
	"github.com/testcontainers/testcontainers-go/wait"
)

// image is also in docker-compose.yml.
const image = "clickhouse/clickhouse-server:26.7"

func startDocker(ctx context.Context, config Config) (server *Server, err error) {
	// testcontainers panics when it finds no Docker host.
	defer func() {
		if reason := recover(); reason != nil {
			err = fmt.Errorf("chtest: docker: %v", reason)
		}
	}()
	file := func(path, content string) testcontainers.ContainerFile {
		return testcontainers.ContainerFile{Reader: strings.NewReader(content), ContainerFilePath: "/etc/clickhouse-server/" + path, FileMode: 0o644}
	}
	container, err := testcontainers.Run(ctx, image,
		testcontainers.WithExposedPorts("9000/tcp", "8123/tcp"),
		testcontainers.WithHostConfigModifier(loopbackOnly),
		testcontainers.WithEnv(map[string]string{"CLICKHOUSE_SKIP_USER_SETUP": "1", "TZ": config.zone()}),
		testcontainers.WithFiles(file("config.d/chtest.xml", config.xml("")), file("users.d/chtest.xml", usersXML(config.Users))),
		testcontainers.WithWaitStrategy(wait.ForHTTP("/ping").WithPort("8123/tcp")),
	)
	server = &Server{stop: func() error { return testcontainers.TerminateContainer(container) }}
	if err == nil {
		server.DSN, err = container.PortEndpoint(ctx, "9000/tcp", "clickhouse")
	}
	if err == nil {
		server.HTTP, err = container.PortEndpoint(ctx, "8123/tcp", "http")
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("chtest: docker: %w", err), server.Close())
	}
	return server, nil
}

// loopbackOnly keeps the users without passwords off the network.
func loopbackOnly(host *container.HostConfig) {
	anyPort := []network.PortBinding{{HostIP: netip.MustParseAddr("127.0.0.1"), HostPort: "0"}}
	host.PortBindings = network.PortMap{network.MustParsePort("9000/tcp"): anyPort, network.MustParsePort("8123/tcp"): anyPort}
}
