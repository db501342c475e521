package integration

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/chtest"
	"github.com/chnative/chnative/sqldriver"
)

// pausingRows yields 40 rows of 1 MiB, which is several blocks, and pauses before one of them.
func pausingRows(before int) func(func(string, error) bool) {
	row := strings.Repeat("x", 1<<20)
	return func(yield func(string, error) bool) {
		for i := range 40 {
			if i == before {
				time.Sleep(2500 * time.Millisecond)
			}
			if !yield(row, nil) {
				return
			}
		}
	}
}

func TestASourceMayPausePastEveryTimeout(t *testing.T) {
	t.Parallel()
	base := envOn(t, privateServer(t, chtest.Config{Users: []chtest.User{
		{Name: "hasty", Password: "x", Profile: "<receive_timeout>1</receive_timeout><poll_interval>1</poll_interval>"},
	}}))
	e := base.with(t, func(c *chnative.Config) {
		c.User = "hasty"
		c.Password = "x"
		c.ReadTimeout = 2 * time.Second
	})
	table := e.table("s String")
	var inserts sync.WaitGroup
	failures := make([]error, 3)
	for i, before := range []int{0, 39} {
		inserts.Go(func() { failures[i] = chnative.InsertSeq(e.ctx, e.client, table, pausingRows(before)) })
	}
	held := must(e.db.Conn(e.ctx))
	defer held.Close()
	failures[2] = held.Raw(func(driverConn any) error {
		return chnative.InsertSeq(e.ctx, must(sqldriver.Conn(driverConn)), table, pausingRows(39))
	})
	inserts.Wait()
	check(t, errors.Join(failures...))
	e.holds("SELECT count(), sum(length(s)) FROM "+table, fmt.Sprint("120\t", 120<<20))
}
