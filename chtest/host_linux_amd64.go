package chtest

import (
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/ebitengine/purego"
)

// The engine is a shared library, so the program runs itself again as the
// child that loads it. These variables tell that child what it is.
const (
	libraryVariable = "CHTEST_HOST_LIBRARY"
	folderVariable  = "CHTEST_HOST_FOLDER"

	// lifelineFD is a pipe from the parent, which closes however the parent ends.
	lifelineFD = 3
)

func init() {
	library, folder := os.Getenv(libraryVariable), os.Getenv(folderVariable)
	if library == "" || folder == "" {
		return
	}
	go func() {
		_, _ = io.Copy(io.Discard, os.NewFile(lifelineFD, "lifeline")) // any end means the same
		_ = os.RemoveAll(folder)                                       // nobody is left to tell
		os.Exit(0)
	}()
	fmt.Fprintln(os.Stderr, host(library, folder))
	os.Exit(1)
}

// host runs clickhouse-local, which listens and then waits at its prompt.
func host(library, folder string) error {
	handle, err := purego.Dlopen(library, purego.RTLD_NOW)
	if err != nil {
		return err
	}
	var run func(argc int32, argv []*byte) uintptr
	var errorOf func(result uintptr) string
	purego.RegisterLibFunc(&run, handle, "chdb_query_cmdline")
	purego.RegisterLibFunc(&errorOf, handle, "chdb_result_error")
	var argv []*byte
	for _, arg := range []string{
		"clickhouse", "--interactive", "--config-file", filepath.Join(folder, "config.xml"),
		"--query", "SYSTEM START LISTEN TCP; SYSTEM START LISTEN HTTP",
	} {
		argv = append(argv, &[]byte(arg + "\x00")[0])
	}
	return fmt.Errorf("the engine stopped: %s", errorOf(run(int32(len(argv)), argv)))
}
