//go:build linux && amd64

package chtest

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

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
	if _, err := startEmbedded(t.Context(), Config{}); !errors.Is(err, ErrUnavailable) || !strings.Contains(err.Error(), "npm") {
		t.Errorf("the error is %v", err)
	}
}

func TestATarballWithAnotherHashIsNotUnpacked(t *testing.T) {
	tarball := filepath.Join(t.TempDir(), "a.tgz")
	library := filepath.Join(t.TempDir(), "a.so")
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
