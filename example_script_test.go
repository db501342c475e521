package chnative_test

import (
	"fmt"
	"log"

	"github.com/chnative/chnative"
)

func ExampleSplitScript() {
	statements, err := chnative.SplitScript(`
-- The first; and only table.
CREATE TABLE notes (text String DEFAULT ';') ENGINE = Memory;
INSERT INTO notes FORMAT CSV
it's; data

SELECT $$;$$ FROM notes;`)
	if err != nil {
		log.Fatal(err)
	}
	for _, statement := range statements {
		fmt.Printf("%q\n", statement)
	}
	// Output:
	// "CREATE TABLE notes (text String DEFAULT ';') ENGINE = Memory"
	// "INSERT INTO notes FORMAT CSV\nit's; data"
	// "SELECT $$;$$ FROM notes"
}

func ExampleQuoteIdentifier() {
	fmt.Println("DROP TABLE " + chnative.QuoteIdentifier("sales") + "." + chnative.QuoteIdentifier("q1 `draft`"))
	// Output: DROP TABLE `sales`.`q1 \`draft\``
}
