//go:build linux && amd64

package chtest

import (
	"bufio"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chnative/chnative"
)

const parentVariable = "CHTEST_TEST_PARENT"

func TestTheServerEndsWithItsParent(t *testing.T) {
	if os.Getenv(parentVariable) != "" {
		server, err := Start(t.Context(), Config{Private: true})
		if err != nil {
			t.Fatal(err)
		}
		fmt.Println(server.DSN)
		time.Sleep(time.Hour)
	}
	scratch := t.TempDir()
	parent := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env = append(os.Environ(), parentVariable+"=1", "CHTEST_BACKEND=embedded", "TMPDIR="+scratch)
	output, err := parent.StdoutPipe()
	if err := errors.Join(err, parent.Start()); err != nil {
		t.Fatal(err)
	}
	dsn, readErr := bufio.NewReader(output).ReadString('\n')
	client, openErr := chnative.Open(t.Context(), dsn)
	if err := errors.Join(readErr, openErr, parent.Process.Kill()); err != nil {
		t.Fatal(dsn, err)
	}
	defer client.Close()
	_ = parent.Wait() // which reports the kill

	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		left, err := os.ReadDir(scratch)
		if _, refused := errors.AsType[*net.OpError](client.Ping(t.Context())); refused && len(left) == 0 {
			return
		}
		if err != nil || time.Now().After(deadline) {
			t.Fatalf("the server lives on, or left %v (%v)", left, err)
		}
	}
}

func TestAnExternalServerIsUsedAsItIs(t *testing.T) {
	t.Setenv("CHTEST_BACKEND", "")
	t.Setenv("CLICKHOUSE_HTTP_URL", "")
	t.Setenv("CLICKHOUSE_DSN", "clickhouse://127.0.0.1:1/db")
	server, err := Start(t.Context(), Config{})
	if err != nil || server.HTTP != "http://127.0.0.1:8123" || server.Close() != nil || !errors.Is(server.Restart(t.Context()), errors.ErrUnsupported) {
		t.Errorf("the server is %+v (%v)", server, err)
	}
}

func TestWithoutNpmTheEngineIsUnavailable(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Setenv("PATH", "")
	if _, err := startEmbedded(t.Context(), Config{}); !errors.Is(err, errUnavailable) || !strings.Contains(err.Error(), "npm") {
		t.Errorf("the error is %v", err)
	}
}

func TestATarballWithAnotherHashIsNotUnpacked(t *testing.T) {
	tarball, library := filepath.Join(t.TempDir(), "a.tgz"), filepath.Join(t.TempDir(), "a.so")
	if err := os.WriteFile(tarball, []byte("something else"), 0o600); err != nil {
		t.Fatal(err)
	}
	err := unpack(tarball, engineSHA512, library)
	if _, missing := os.Stat(library); err == nil || !strings.Contains(err.Error(), "SHA-512") || !errors.Is(missing, fs.ErrNotExist) {
		t.Errorf("the error is %v", err)
	}
}

func TestComposeHasTheSameImage(t *testing.T) {
	if compose, err := os.ReadFile("../docker-compose.yml"); err != nil || !strings.Contains(string(compose), "image: "+image+"\n") {
		t.Errorf("docker-compose.yml does not use %s (%v)", image, err)
	}
}
