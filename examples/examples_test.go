package examples

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chnative/chnative/chtest"
)

func TestEveryExampleRuns(t *testing.T) {
	outputs := map[string]string{
		"batch":      "stored: [{north 40} {south 55}]",
		"consumer":   "committed offset 500000",
		"copy":       "] 3000000 of 3000000 rows\ncopied 3000000 rows",
		"export":     "id,list,dates,maybe\n0,[],{'day':'2024-03-05'},0\n1,[0],{'day':'2024-03-06'},\n2,\"[0,1]\",",
		"importer":   "sent 100%\n100000 sales on 2024-03-05",
		"ingester":   "lines lost: 0 of",
		"json":       `{2 {"gift":{"wrapped":true},"total":3}}`,
		"nativefile": "imported 100000 rows",
		"parquet":    "the file has 50000 different rows",
		"quickstart": "JP: 124975 long visits",
		"sql":        "the best is blue [90 300]",
		"totals":     "remainder 2: 333\nin all: 1000",
	}
	programs, err := filepath.Glob("*/main.go")
	if err != nil || len(programs) != len(outputs) {
		t.Fatalf("there are %d programs for %d outputs (%v)", len(programs), len(outputs), err)
	}
	for name, want := range outputs {
		t.Run(name, func(t *testing.T) {
			program := exec.Command("go", "run", "./"+name)
			program.Env = append(os.Environ(), "CHTEST_BACKEND=external", "CLICKHOUSE_DSN="+chtest.Shared(t).DSN)
			if output, err := program.CombinedOutput(); err != nil || !strings.Contains(string(output), want) {
				t.Errorf("%v, after\n%s\nwant %q", err, output, want)
			}
		})
	}
}
