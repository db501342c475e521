package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/chtest"
)

// TestMain lets the test's binary serve as the consumer that it kills.
func TestMain(m *testing.M) {
	if path := os.Getenv("CONSUMER_LOG"); path == "" {
		m.Run()
	} else if err := consume(context.Background(), os.Getenv("CONSUMER_DSN"), path); err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestKillsLoseNothing(t *testing.T) {
	const lines, width, kills = 250_000, 8, 12
	var text []byte
	for n := range lines {
		text = fmt.Appendf(text, "%07d\n", n)
	}
	path := filepath.Join(t.TempDir(), "log")
	if err := os.WriteFile(path, text, 0o600); err != nil {
		t.Fatal(err)
	}
	server := chtest.Shared(t)
	dsn := server.Database(t)
	if err := server.Exec(t.Context(), strings.Replace(createMessages, "messages", must(chnative.ParseDSN(dsn)).Database+".messages", 1)); err != nil {
		t.Fatal(err)
	}
	// allBefore checks over HTTP that each line before the committed offset is stored.
	allBefore := func() int64 {
		offset := must(committed(path))
		query := fmt.Sprintf("SELECT uniqExact(offset) FROM %s.messages WHERE offset < %d AND toInt64(text) * %d = offset",
			must(chnative.ParseDSN(dsn)).Database, offset, width)
		response := must(http.Post(server.HTTP, "text/plain", strings.NewReader(query)))
		defer response.Body.Close()
		if got := string(must(io.ReadAll(response.Body))); got != fmt.Sprintln(offset/width) {
			t.Fatalf("%d lines are committed, but the table has %s", offset/width, got)
		}
		return offset
	}
	consumer := func() *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), os.Args[0])
		cmd.Env = append(os.Environ(), "CONSUMER_LOG="+path, "CONSUMER_DSN="+dsn)
		cmd.Stderr = os.Stderr
		return cmd
	}

	random := rand.New(rand.NewPCG(1, 2))
	killed := 0
	for offset := int64(0); killed < kills && offset < int64(len(text)); offset = allBefore() {
		cmd := consumer()
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		// Every other kill waits for a commit, so that some fall in the midst of the work on any machine.
		for deadline := time.Now().Add(time.Minute); killed%2 == 0 && must(committed(path)) == offset; time.Sleep(time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatal("the consumer commits nothing")
			}
		}
		time.Sleep(time.Duration(random.IntN(200_000)) * time.Microsecond)
		_ = cmd.Process.Kill() // it may have finished
		if cmd.Wait() != nil {
			killed++
		}
	}
	if err := consumer().Run(); err != nil {
		t.Fatal(err)
	}
	if offset := allBefore(); offset != int64(len(text)) || killed < 3 {
		t.Errorf("offset %d of %d, after %d kills", offset, len(text), killed)
	}
}
