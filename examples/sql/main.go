// Sql uses database/sql: a batch in a transaction, a slice in one call, and a scan.
package main

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/chnative/chnative/examples/internal/demo"
	"github.com/chnative/chnative/sqldriver"
)

type player struct {
	Name   string
	Scores []int
}

func main() { demo.Run(run) }

func run(ctx context.Context, dsn string) error {
	db, err := sql.Open("clickhouse-native", dsn)
	if err != nil {
		return err
	}
	defer db.Close()
	if _, err := db.ExecContext(ctx, "CREATE TABLE players (name String, scores Array(UInt16)) ENGINE = MergeTree ORDER BY name"); err != nil {
		return err
	}
	if err := insertRowByRow(ctx, db); err != nil {
		return err
	}
	if _, err := db.ExecContext(ctx, "INSERT INTO players", sqldriver.Rows([]player{{"blue", []int{90, 300}}})); err != nil {
		return err
	}

	var best player
	row := db.QueryRowContext(ctx, "SELECT * FROM players WHERE name IN ? ORDER BY arraySum(scores) DESC", []string{"red", "blue"})
	if err := row.Scan(&best.Name, sqldriver.Scan(&best.Scores)); err != nil {
		return err
	}
	fmt.Println("the best is", best.Name, best.Scores)
	return nil
}

// insertRowByRow sends nothing until Commit.
func insertRowByRow(ctx context.Context, db *sql.DB) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback()
	insert, err := tx.PrepareContext(ctx, "INSERT INTO players (name, scores) VALUES (?, ?)")
	if err != nil {
		return err
	}
	for _, p := range []player{{"red", []int{10, 20}}, {"green", nil}} {
		if _, err := insert.ExecContext(ctx, p.Name, p.Scores); err != nil {
			return err
		}
	}
	return tx.Commit()
}
