package chtest

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/ebitengine/purego"
)

// The engine is a shared library, so the program runs itself again as the
// child that loads it. These variables tell that child what it is.
const (
	libraryVariable = "CHTEST_HOST_LIBRARY"
	folderVariable  = "CHTEST_HOST_FOLDER"
)

func init() {
	library := os.Getenv(libraryVariable)
	folder := os.Getenv(folderVariable)
	if library == "" || folder == "" {
		return
	}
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
