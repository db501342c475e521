//go:build linux && amd64

package chtest

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chnative/chnative"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// ask returns a query's one value, or the text of its error.
func ask(ctx context.Context, node *Node, sql string) string {
	client, err := chnative.Open(ctx, node.DSN)
	if err != nil {
		return err.Error()
	}
	defer client.Close()
	value, err := chnative.QueryOne[string](ctx, client, sql)
	if err != nil {
		return err.Error()
	}
	return value
}

// await waits until a query's value is want.
func await(t *testing.T, node *Node, sql, want string) {
	t.Helper()
	deadline := time.Now().Add(time.Minute)
	for got := ask(t.Context(), node, sql); got != want; got = ask(t.Context(), node, sql) {
		if time.Now().After(deadline) {
			t.Fatalf("%s gives %s, want %s", sql, got, want)
		}
		time.Sleep(50 * time.Millisecond)
	}
}

const countRows = "SELECT toString(count()) FROM local"

func TestAClusterShardsAndSurvivesFaults(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	cluster := NewCluster(t, ClusterConfig{})
	check(t, cluster.Exec(ctx,
		"CREATE TABLE local (n UInt64) ENGINE = MergeTree ORDER BY n",
		"CREATE TABLE spread AS local ENGINE = Distributed(weighted, default, local, n)"))
	check(t, cluster.Nodes[0].Exec(ctx, "INSERT INTO spread SELECT number FROM numbers(110)"))
	for i, want := range []string{"20", "30", "0", "60"} {
		await(t, cluster.Nodes[i], countRows, want)
	}

	node := cluster.Nodes[3]
	node.Kill()
	if got := ask(ctx, node, countRows); !strings.Contains(got, "refused") {
		t.Errorf("a killed node says %s", got)
	}
	check(t, node.Restart(ctx))
	node.Pause()
	brief, cancel := context.WithTimeout(ctx, 300*time.Millisecond)
	defer cancel()
	if got := ask(brief, node, countRows); got == "60" {
		t.Error("a paused node answers")
	}
	node.Resume()
	await(t, node, countRows, "60")

	check(t, cluster.Define(ctx, "weighted", Shard{Nodes: []int{1, 2}, Weight: 7}))
	await(t, node, "SELECT toString(groupArray(shard_weight)) FROM system.clusters WHERE cluster = 'weighted'", "[7,7]")
}

func TestAReplicaThatIsCutFromZooKeeperCatchesUp(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	cluster := NewCluster(t, ClusterConfig{Replicated: true})
	check(t, cluster.Exec(ctx, "CREATE TABLE local (n UInt64) ENGINE = ReplicatedMergeTree('/{shard}/local', '{replica}') ORDER BY n"))
	cluster.Nodes[0].CutZooKeeper()
	await(t, cluster.Nodes[0], "SELECT toString(is_readonly) FROM system.replicas", "1")
	check(t, cluster.Nodes[1].Exec(ctx, "INSERT INTO local SELECT number FROM system.numbers LIMIT 5"))
	await(t, cluster.Nodes[0], countRows, "0")
	cluster.Nodes[0].RestoreZooKeeper()
	await(t, cluster.Nodes[0], countRows, "5")
	await(t, cluster.Nodes[2], countRows, "0")
}

// processesIn returns the processes whose working folder is under folder.
func processesIn(folder string) []string {
	var found []string
	links, _ := filepath.Glob("/proc/[0-9]*/cwd") // the pattern is well formed
	for _, link := range links {
		if target, err := os.Readlink(link); err == nil && strings.HasPrefix(target, folder) {
			found = append(found, link)
		}
	}
	return found
}

func TestServersEndWithTheirParent(t *testing.T) {
	const parentVariable = "CHTEST_TEST_PARENT"
	if os.Getenv(parentVariable) != "" {
		_, err := Start(t.Context(), Config{Private: true})
		check(t, err)
		NewCluster(t, ClusterConfig{Replicated: true}).Nodes[0].Pause()
		fmt.Println("ready")
		time.Sleep(time.Hour)
	}
	t.Parallel()
	scratch := t.TempDir()
	parent := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env = append(os.Environ(), parentVariable+"=1", "CHTEST_BACKEND=embedded", "TMPDIR="+scratch)
	output, err := parent.StdoutPipe()
	check(t, errors.Join(err, parent.Start()))
	line, err := bufio.NewReader(output).ReadString('\n')
	running := processesIn(scratch)
	check(t, errors.Join(err, parent.Process.Kill()))
	_ = parent.Wait() // which reports the kill
	if line == "PASS\n" {
		t.Skip("this machine cannot run a replicated cluster")
	}
	if len(running) != 6 {
		t.Errorf("the parent said %q, and ran %v: want a server, four nodes and ZooKeeper", line, running)
	}

	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		files, err := os.ReadDir(scratch)
		check(t, err)
		running = processesIn(scratch)
		if len(files)+len(running) == 0 {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("%v and %v are left", running, files)
		}
	}
}
