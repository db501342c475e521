package examples

import (
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/scanner"
	"go/token"
	"go/types"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/chnative/chnative"

// standardImports are there for every snippet, as are the project's own packages.
var standardImports = strings.Fields(`bytes context crypto/tls database/sql encoding/csv encoding/json errors fmt io iter
	log log/slog maps math/big net net/http net/netip os slices strconv strings sync sync/atomic testing time`)

// What the manual takes for granted. A snippet may declare any of it again.
const (
	givenType = "type Event struct { At time.Time; User string; Tags map[string]string }\n"
	givenVars = `var (
	ctx context.Context; client, other *chnative.Client; config *chnative.Config; db *sql.DB; err error
	dsn string; event Event; events []Event; since time.Time; file *os.File; t *testing.T
	cluster *chcluster.Cluster
)
`
)

var (
	goBlock     = regexp.MustCompile("(?s)```go\n(.*?)```")
	declaration = regexp.MustCompile(`(?s)^\s*(//[^\n]*\n\s*)*(import|type|func(\s*\([^()]*\))?\s+\w+[(\[])`)
)

func TestEveryGoSnippetCompiles(t *testing.T) {
	imports := slices.Concat(standardImports, publicPackages(t))
	files := token.NewFileSet()
	packages := newImporter(t, files, imports)
	snippets := 0
	for page, text := range pages(t) {
		for _, match := range goBlock.FindAllStringSubmatch(text, -1) {
			snippets++
			for _, err := range compile(files, packages, imports, match[1]) {
				t.Errorf("%s: %v, in\n%s", page, err, match[1])
			}
		}
	}
	if snippets == 0 {
		t.Error("no snippet was found")
	}
	for _, wrong := range []string{"client.Missing()", "type a int\nfunc (a) f() { client.Missing() }", "func f( {", "package p\nimport \"os\""} {
		if compile(files, packages, imports, wrong) == nil {
			t.Errorf("%q compiles", wrong)
		}
	}
}

// compile returns the errors in a whole file, or in a mix of declarations and statements.
func compile(files *token.FileSet, packages types.Importer, imports []string, snippet string) (errs []error) {
	whole := strings.HasPrefix(snippet, "package ")
	if !whole {
		snippet = wrap(imports, snippet)
	}
	file, err := parser.ParseFile(files, "snippet.go", snippet, 0)
	if err != nil {
		return []error{err}
	}
	checker := types.Config{Importer: packages, Error: func(err error) {
		if whole || !strings.Contains(err.Error(), "and not used") {
			errs = append(errs, err)
		}
	}}
	_, _ = checker.Check("snippet", files, []*ast.File{file}, nil) // Error has had them all
	return errs
}

// wrap makes a file of a snippet: its declarations, and a function with its statements.
func wrap(imports []string, snippet string) string {
	var declarations, statements string
	for _, part := range splitStatements(snippet) {
		if declaration.MatchString(part) {
			declarations += part
		} else {
			statements += part
		}
	}
	imports = slices.DeleteFunc(slices.Clone(imports), func(path string) bool { return strings.Contains(declarations, `"`+path+`"`) })
	if !strings.Contains(declarations, "type Event ") {
		declarations += "\n" + givenType
	}
	return fmt.Sprintf("package snippet\nimport (\"%s\")\n%s\n%sfunc _() error {\n%s\nreturn nil\n}",
		strings.Join(imports, `"; "`), declarations, givenVars, statements)
}

// splitStatements cuts source at each end of a line that ends a statement outside all brackets.
func splitStatements(source string) (parts []string) {
	file := token.NewFileSet().AddFile("", -1, len(source))
	var s scanner.Scanner
	s.Init(file, []byte(source), nil, 0)
	depth, start := 0, 0
	for {
		pos, kind, text := s.Scan()
		switch kind {
		case token.EOF:
			return append(parts, source[start:])
		case token.LPAREN, token.LBRACK, token.LBRACE:
			depth++
		case token.RPAREN, token.RBRACK, token.RBRACE:
			depth--
		case token.SEMICOLON:
			if depth == 0 && text == "\n" {
				parts = append(parts, source[start:file.Offset(pos)])
				start = file.Offset(pos)
			}
		}
	}
}

func goList(t *testing.T, args ...string) []string {
	listing, err := exec.Command("go", append([]string{"list"}, args...)...).Output()
	if err != nil {
		t.Fatalf("go list %v: %v", args, err)
	}
	return strings.Fields(string(listing))
}

// publicPackages returns the packages of the workspace that users import.
func publicPackages(t *testing.T) []string {
	private := regexp.MustCompile(`/(internal|bench|examples|integration_test)(/|$)`)
	return slices.DeleteFunc(goList(t, "-f", `{{if ne .Name "main"}}{{.ImportPath}}{{end}}`, module+"/..."), private.MatchString)
}

// newImporter returns an importer that knows paths, and looks up any other when a snippet imports it.
func newImporter(t *testing.T, files *token.FileSet, paths []string) types.Importer {
	exports := map[string]string{}
	load := func(paths ...string) {
		for _, line := range goList(t, append([]string{"-export", "-deps", "-f", "{{.ImportPath}}={{.Export}}"}, paths...)...) {
			path, file, _ := strings.Cut(line, "=")
			exports[path] = file
		}
	}
	load(paths...)
	return importer.ForCompiler(files, "gc", func(path string) (io.ReadCloser, error) {
		if exports[path] == "" {
			load(path)
		}
		return os.Open(exports[path])
	})
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	code := regexp.MustCompile("(?s)```.*?```|`.*?`") // where a generic call looks like a link
	link := regexp.MustCompile(`\]\(([\w./-]*)(?:#([\w-]+))?\)`)
	all := pages(t)
	for page, text := range all {
		for _, match := range link.FindAllStringSubmatch(code.ReplaceAllString(text, ""), -1) {
			target := page
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(page), match[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if match[2] != "" && !slices.Contains(anchors(all[target]), match[2]) {
				t.Errorf("%s: %s has no heading for #%s", page, target, match[2])
			}
		}
	}
}

// anchors returns the names that GitHub gives to a page's headings.
func anchors(text string) (names []string) {
	punctuation := regexp.MustCompile(`[^\w -]`)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)$`).FindAllStringSubmatch(text, -1) {
		names = append(names, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return names
}

// pages returns the text of every Markdown file in the repository, by its path.
func pages(t *testing.T) map[string]string {
	all := map[string]string{}
	err := filepath.WalkDir("..", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && path != ".." && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		case filepath.Ext(path) != ".md":
			return nil
		}
		text, err := os.ReadFile(path)
		all[path] = string(text)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return all
}
