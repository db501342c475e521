package chtest

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// zooKeeperJars are what a lone ZooKeeper loads, from Debian's libzookeeper-java and its dependencies.
var zooKeeperJars = []string{"zookeeper", "zookeeper-jute", "slf4j-api", "slf4j-simple", "metrics-core", "snappy-java", "commons-io"}

// A short tick allows short sessions. The data need not survive a power cut.
const zooKeeperConfig = `clientPort=%d
clientPortAddress=127.0.0.1
dataDir=data
tickTime=500
forceSync=no
preAllocSize=1024
maxClientCnxns=0
admin.enableServer=false
`

// zooKeeperCommand runs a small JVM that opens no port but ZooKeeper's own.
func zooKeeperCommand() ([]string, error) {
	java, err := exec.LookPath("java")
	if err != nil {
		return nil, fmt.Errorf("%w: install default-jre-headless: %w", ErrUnavailable, err)
	}
	var classPath []string
	for _, name := range zooKeeperJars {
		jar := "/usr/share/java/" + name + ".jar"
		if _, err := os.Stat(jar); err != nil {
			return nil, fmt.Errorf("%w: install libzookeeper-java: %w", ErrUnavailable, err)
		}
		classPath = append(classPath, jar)
	}
	return []string{
		java, "-Xmx128m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData", "-XX:+DisableAttachMechanism",
		"-Djava.net.preferIPv4Stack=true", "-Dzookeeper.jmx.log4j.disable=true", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
		"-cp", strings.Join(classPath, ":"), "org.apache.zookeeper.server.ZooKeeperServerMain", "zoo.cfg",
	}, nil
}

// startZooKeeper returns its address.
func startZooKeeper(ctx context.Context, box *sandbox) (string, error) {
	process, err := box.newChild("zookeeper")
	if err != nil {
		return "", err
	}
	if process.command, err = zooKeeperCommand(); err != nil {
		return "", err
	}
	var port int
	if err := box.reservePorts(&port); err != nil {
		return "", err
	}
	if err := os.WriteFile(filepath.Join(process.folder, "zoo.cfg"), fmt.Appendf(nil, zooKeeperConfig, port), 0o600); err != nil {
		return "", err
	}
	process.ready = func(context.Context) bool { return zooKeeperServes(loopback(port)) }
	return loopback(port), process.restart(ctx)
}

// zooKeeperServes asks for its status, because it listens some time before it accepts sessions.
//
//nolint:errcheck // any failure leaves the status empty
func zooKeeperServes(address string) bool {
	probe, err := net.DialTimeout("tcp", address, time.Second)
	if err != nil {
		return false
	}
	defer probe.Close()
	probe.SetDeadline(time.Now().Add(time.Second))
	io.WriteString(probe, "srvr")
	status, _ := io.ReadAll(probe)
	return bytes.Contains(status, []byte("Mode:"))
}
