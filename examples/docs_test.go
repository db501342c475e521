package examples

import (
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const module = "github.com/chnative/chnative"

var imports = []string{
	"context", "crypto/tls", "database/sql", "errors", "fmt", "log", "log/slog", "os", "time",
	module, module + "/charrow", module + "/chotel", module + "/compress", module + "/native", module + "/proto", module + "/sqldriver",
}

// around makes a function of a snippet, and declares what the docs take for granted.
const around = `package snippet
import ("%s")
type Event struct { At time.Time; User string; Tags map[string]string }
var (
	ctx context.Context; client, other *chnative.Client; config *chnative.Config; db *sql.DB; err error
	dsn string; event Event; events []Event; since time.Time; file *os.File
)
func _() error {
%s
return nil
}`

func TestEveryGoSnippetCompiles(t *testing.T) {
	list := exec.Command("go", append([]string{"list", "-export", "-deps", "-f", "{{.ImportPath}}={{.Export}}"}, imports...)...)
	listing, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	exports := map[string]string{}
	for line := range strings.Lines(string(listing)) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), "=")
		exports[path] = file
	}
	files := token.NewFileSet()
	packages := importer.ForCompiler(files, "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })

	snippets := 0
	for page, text := range pages(t) {
		for _, match := range regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(text, -1) {
			source, whole := match[1], strings.HasPrefix(match[1], "package ")
			if snippets++; !whole {
				source = fmt.Sprintf(around, strings.Join(imports, `"; "`), source)
			}
			file, err := parser.ParseFile(files, page, source, 0)
			if err != nil {
				t.Fatal(err)
			}
			checker := types.Config{Importer: packages, Error: func(err error) {
				if whole || !strings.Contains(err.Error(), "and not used") {
					t.Errorf("%v, in\n%s", err, match[1])
				}
			}}
			_, _ = checker.Check("snippet", files, []*ast.File{file}, nil) // Error has had them all
		}
	}
	if snippets == 0 {
		t.Error("no snippet was found")
	}
}

func TestEveryLinkLeadsToAFile(t *testing.T) {
	code := regexp.MustCompile("(?s)```.*?```|`.*?`") // where a generic call looks like a link
	for page, text := range pages(t) {
		text = code.ReplaceAllString(text, "")
		for _, match := range regexp.MustCompile(`\]\(([a-zA-Z./_-]+)(#[a-z-]+)?\)`).FindAllStringSubmatch(text, -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(page), match[1])); err != nil {
				t.Errorf("%s: %v", page, err)
			}
		}
	}
}

func pages(t *testing.T) map[string]string {
	top, _ := filepath.Glob("../*.md") // the patterns are valid
	docs, _ := filepath.Glob("../docs/*.md")
	all := map[string]string{}
	for _, page := range append(top, docs...) {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		all[page] = string(text)
	}
	return all
}
