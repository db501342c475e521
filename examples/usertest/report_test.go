// Package usertest shows a test of your own code against a real server.
package usertest

import (
	"context"
	"testing"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/chtest"
)

// busiestPage is the code under test.
func busiestPage(ctx context.Context, q chnative.Querier) (string, error) {
	return chnative.QueryOne[string](ctx, q, "SELECT page FROM views GROUP BY page ORDER BY count() DESC LIMIT 1")
}

func TestBusiestPage(t *testing.T) {
	client, err := chnative.Open(t.Context(), chtest.DSN(t)) // a database of this test's own
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	if err := client.Exec(t.Context(), "CREATE TABLE views ENGINE = Memory AS SELECT arrayJoin(?) AS page", []string{"/", "/docs", "/docs"}); err != nil {
		t.Fatal(err)
	}

	if page, err := busiestPage(t.Context(), client); page != "/docs" || err != nil {
		t.Errorf("the busiest page is %q (%v)", page, err)
	}
}
