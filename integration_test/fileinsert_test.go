package integration

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/proto"
)

func openWith(t *testing.T, data string) *os.File {
	path := filepath.Join(t.TempDir(), "data")
	check(t, os.WriteFile(path, []byte(data), 0o600))
	file := must(os.Open(path))
	t.Cleanup(func() { check(t, file.Close()) })
	return file
}

func TestInsertFiles(t *testing.T) {
	const source = "SELECT number AS n, concat('it''s ? $1 \\n;', toString(n)) AS s FROM numbers(20000)"
	const digest = "SELECT count(), sum(cityHash64(n, s)) FROM "
	e := newEnv(t)
	want := e.http(digest + "(" + source + ")")
	e.inBothAPIs(func(e *env, exec execFunc) {
		for _, format := range []string{"CSVWithNames", "Parquet", "JSONEachRow", "Native", "Values"} {
			data := e.raw(source + " FORMAT " + format)
			partlyRead := openWith(e.T, "junk"+data)
			must(partlyRead.Seek(4, io.SeekStart))
			for _, file := range []io.Reader{partlyRead, bytes.NewBufferString(data), iotest.HalfReader(strings.NewReader(data))} {
				table := e.table("n UInt64, s String")
				check(e, exec("INSERT INTO "+table+" FORMAT "+format+";", file))
				e.holds(digest+table, want)
			}
		}
		table := e.table("s String")
		for _, data := range []any{"p\nq\n", []byte("\n;r"), "", strings.NewReader("")} {
			check(e, exec("INSERT INTO "+table+" FORMAT CSV", data))
		}
		check(e, exec("INSERT INTO "+table+" SETTINGS input_format_csv_skip_first_lines = ? FORMAT CSV -- one title", 1, "title\nt"))
		e.holds("SELECT arraySort(groupArray(s)) FROM "+table, "['',';r','p','q','t']")
		is(e, exec("INSERT INTO missing FORMAT CSV", ""), proto.CodeUnknownTable)
		fails(e, exec("INSERT INTO "+table, strings.NewReader("a")), "FORMAT")
	})
}

func TestAFileWithUnknownFieldsIsRefused(t *testing.T) {
	newEnv(t).inBothAPIs(func(e *env, exec execFunc) {
		table := e.table("n UInt8, s String")
		csv, json := "INSERT INTO "+table+" FORMAT CSVWithNames", "INSERT INTO "+table+" FORMAT JSONEachRow"
		fails(e, exec(csv, "n;s\n1;a\n"), "Unknown field", "n;s")
		fails(e, exec(json, `{"n":1,"ss":"a"}`), "Unknown field", "ss")
		check(e, exec(csv, "n,other\n2,a\n", chnative.IgnoreUnknownColumns()))
		check(e, exec(csv, "n,other\n3,a\n", chnative.Settings{"input_format_skip_unknown_fields": 1}))
		e.holds("SELECT n FROM "+table+" ORDER BY n", "2\n3")
	})
}

// zeroLines reads as any number of lines of zeros.
type zeroLines struct{ read int64 }

func (z *zeroLines) ReadAt(p []byte, offset int64) (int, error) {
	for i := range p {
		p[i] = '0'
		if (offset+int64(i))%1024 == 1023 {
			p[i] = '\n'
		}
	}
	z.read += int64(len(p))
	return len(p), nil
}

func TestInsertFileLimitsAndFailures(t *testing.T) {
	e := newEnv(t)
	e.inBothAPIs(func(e *env, exec execFunc) {
		table := e.table("s String")
		insert := "INSERT INTO " + table + " FORMAT TSV"
		var zeros zeroLines
		fails(e, exec(insert, io.NewSectionReader(&zeros, 0, 1<<30)), "1023 MiB")
		equal(e, zeros.read, 0)

		broken := errors.New("the disk broke")
		failing := io.MultiReader(strings.NewReader(strings.Repeat("a\n", 1<<18)), iotest.ErrReader(broken))
		sized := struct {
			io.Reader
			io.Seeker
		}{failing, io.NewSectionReader(&zeros, 0, 1<<20)}
		for _, file := range []io.Reader{sized, iotest.ErrReader(broken)} {
			err := exec(insert, file)
			is(e, err, broken)
			equal(e, errors.Is(err, chnative.ErrOutcomeUnknown), false)
		}
		e.holds("SELECT count() FROM "+table, "0")

		const size = 32 << 20
		before := allocatedBytes()
		check(e, exec(insert, io.NewSectionReader(&zeros, 0, size)))
		if used := allocatedBytes() - before; used > size/4 {
			e.Errorf("streaming %d bytes allocated %d", size, used)
		}
		e.holds("SELECT count() FROM "+table, "32768")
	})
}

func TestFileInATransactionWaitsForCommit(t *testing.T) {
	e := newEnv(t)
	table := e.table("s String")
	tx := must(e.db.Begin())
	data := []byte("a\nb\n")
	must(must(tx.Prepare("INSERT INTO " + table + " FORMAT CSV")).Exec(data))
	clear(data)
	e.holds("SELECT count() FROM "+table, "0")
	check(t, tx.Commit())
	e.holds("SELECT * FROM "+table, "a\nb")
}

func TestSplitScriptRuns(t *testing.T) {
	e := newEnv(t)
	statements, err := chnative.SplitScript(`-- it's a script;
CREATE TABLE ` + chnative.QuoteIdentifier("a;`b") + ` (s String) ENGINE = Memory;
RENAME TABLE "a;` + "`" + `b" TO notes; /* ; */
INSERT INTO notes VALUES ('1;'), ($x$2;'$x$);
INSERT INTO notes FORMAT JSONEachRow {"s": "3;\""};
INSERT INTO notes FORMAT CSV
4'; -- data
"5

;"

INSERT INTO notes SELECT '6'`)
	check(t, err)
	for _, statement := range statements {
		e.exec(statement)
	}
	e.holds("SELECT arraySort(groupArray(s)) FROM notes", `['1;','2;\'','3;"','4\'; -- data','5\n\n;','6']`)
}
