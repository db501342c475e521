package sqldriver_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/sqldriver"
)

var db *sql.DB

func Example() {
	db, err := sql.Open("clickhouse-native", "clickhouse://localhost:9000")
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()
	var count int
	err = db.QueryRow("SELECT count() FROM system.tables WHERE database = ?", "system").Scan(&count)
	fmt.Println(count, err)
}

func ExampleRows() {
	type user struct{ Name string }
	if _, err := db.Exec("INSERT INTO users", sqldriver.Rows([]user{{"a"}, {"b"}})); err != nil {
		log.Fatal(err)
	}
}

func ExampleScan() {
	var points []struct{ X, Y int }
	err := db.QueryRow("SELECT [(1, 2), (3, 4)]").Scan(sqldriver.Scan(&points))
	fmt.Println(points, err)
}

func ExampleConn() {
	ctx := context.Background()
	pinned, err := db.Conn(ctx)
	if err != nil {
		log.Fatal(err)
	}
	defer pinned.Close()
	err = pinned.Raw(func(raw any) error {
		conn, err := sqldriver.Conn(raw)
		if err != nil {
			return err
		}
		return chnative.Insert(ctx, conn, "numbers", []int{1, 2, 3})
	})
	fmt.Println(err)
}
