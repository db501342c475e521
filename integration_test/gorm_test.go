package integration

import (
	"errors"
	"fmt"
	"testing"
	"time"

	gormclickhouse "gorm.io/driver/clickhouse"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"

	"github.com/chnative/chnative"
)

// withGorm runs a test with and without gorm's cache of prepared statements.
func withGorm(t *testing.T, test func(e *env, db *gorm.DB)) {
	for _, prepare := range []bool{false, true} {
		t.Run(fmt.Sprint("PrepareStmt=", prepare), func(t *testing.T) {
			e := newEnv(t).with(t, func(c *chnative.Config) { c.Settings = chnative.Settings{"mutations_sync": 1} })
			test(e, must(gorm.Open(gormclickhouse.New(gormclickhouse.Config{Conn: e.db}), &gorm.Config{PrepareStmt: prepare, Logger: logger.Discard})))
		})
	}
}

func TestGormMigratesAndTransacts(t *testing.T) {
	type product struct {
		ID        uint64
		Name      string
		Note      *string
		Price     float64 `gorm:"precision:9;scale:2"`
		Sold      bool
		CreatedAt time.Time
	}
	withGorm(t, func(e *env, db *gorm.DB) {
		check(e, errors.Join(db.AutoMigrate(&product{}), db.AutoMigrate(&product{})))
		at := utc("2024-01-02T03:04:05.678Z")
		check(e, db.Create(&product{1, "one", nil, 1.25, true, at}).Error)
		check(e, db.CreateInBatches([]product{{ID: 2}, {ID: 3}, {ID: 4}}, 2).Error)
		check(e, db.Transaction(func(tx *gorm.DB) error { return tx.Create(&product{ID: 5}).Error }))
		undo := errors.New("undo")
		is(e, db.Transaction(func(tx *gorm.DB) error { return errors.Join(tx.Create(&product{ID: 6}).Error, undo) }), undo)
		e.holds("SELECT arraySort(groupArray(id)), sum(price) FROM products", "[1,2,3,4,5]\t1.25")

		var found []product
		check(e, db.Where("id IN ? AND created_at = ?", []int{1, 2}, at).Find(&found).Error)
		equal(e, found, []product{{1, "one", new(""), 1.25, true, at}})
	})
}

type ticketState string

type ticket struct {
	ID     uint64
	Tags   []string          `gorm:"type:Array(String)"`
	Scores []int32           `gorm:"type:Array(Int32)"`
	Labels map[string]string `gorm:"type:Map(String, String)"`
	State  ticketState       `gorm:"type:Enum8('open' = 1, 'closed' = 2)"`
	Price  float64           `gorm:"type:Decimal(15, 2)"`
	Day    time.Time         `gorm:"type:Date"`
	Seen   *time.Time        `gorm:"type:Nullable(DateTime('UTC'))"`
	Owner  *string           `gorm:"type:Nullable(String)"`
}

func someTickets() []ticket {
	day := midnightInKolkata()
	return []ticket{
		{1, []string{"a", "b'"}, []int32{7}, map[string]string{"k": "v"}, "open", 19.99, day, new(utc("2024-03-05T10:00:00Z")), new("ann")},
		{2, nil, []int32{1, 2, 3}, nil, "closed", 0.07, day.AddDate(0, 0, 1), nil, nil},
		{3, []string{"c"}, []int32{}, map[string]string{"x": "", "y": "z"}, "open", 1, day.AddDate(0, 0, 2), nil, new("")},
	}
}

const storedTickets = "1\t['a','b\\'']\t[7]\t{'k':'v'}\topen\t19.99\t2024-03-05\t2024-03-05 10:00:00\tann\n" +
	"2\t[]\t[1,2,3]\t{}\tclosed\t0.07\t2024-03-06\t\\N\t\\N\n" +
	"3\t['c']\t[]\t{'x':'','y':'z'}\topen\t1\t2024-03-07\t\\N\t"

func TestGormCreatesRichModels(t *testing.T) {
	withGorm(t, func(e *env, db *gorm.DB) {
		check(e, db.AutoMigrate(&ticket{}))
		stores := func(err error) {
			e.Helper()
			check(e, err)
			e.holds("SELECT * FROM tickets ORDER BY id", storedTickets)
			e.http("TRUNCATE tickets")
		}
		tickets := someTickets()
		stores(errors.Join(db.Create(&tickets[0]).Error, db.Create(&tickets[1]).Error, db.Create(&tickets[2]).Error))
		stores(db.CreateInBatches(tickets, 2).Error)
		// gorm shapes the statement by the first row's slices.
		for range tickets {
			tickets = append(tickets[1:], tickets[0])
			stores(db.Create(tickets).Error)
			stores(db.Session(&gorm.Session{SkipDefaultTransaction: true}).Create(tickets).Error)
		}
		tickets[2].State = "lost"
		fails(e, db.Create(tickets).Error, "lost")
		e.holds("SELECT count() FROM tickets", "0")
	})
}

func TestGormFiltersAndUpdatesRichModels(t *testing.T) {
	withGorm(t, func(e *env, db *gorm.DB) {
		tickets := someTickets()
		check(e, errors.Join(db.AutoMigrate(&ticket{}), db.Create(tickets).Error))
		var first ticket
		check(e, db.First(&first, 1).Error)
		want := tickets[0]
		want.Day = utc("2024-03-05T00:00:00Z")
		equal(e, first, want)

		finds := func(want string, query any, args ...any) {
			e.Helper()
			var ids []uint64
			check(e, db.Model(&ticket{}).Where(query, args...).Order("id").Pluck("id", &ids).Error)
			equal(e, fmt.Sprint(ids), want)
		}
		finds("[1 3]", &ticket{State: "open"})
		finds("[1]", &ticket{Day: tickets[0].Day, Price: 19.99, Seen: tickets[0].Seen})
		finds("[2]", map[string]any{"owner": nil, "state": []ticketState{"closed"}})
		finds("[1 3]", "day IN ?", []time.Time{tickets[0].Day, tickets[2].Day})
		finds("[1 2]", "price IN ?", []float64{19.99, 0.07})
		finds("[]", "id IN ?", []int{})
		finds("[1]", "has(tags, ?) AND labels[?] = ?", "b'", "k", "v")
		finds("[1 3]", "hasAny(tags, array?)", []string{"a", "c"})
		finds("[2]", "(id, state) IN ?", [][]any{{1, "closed"}, {2, "closed"}})
		finds("[2]", "(id, state) IN ?", [][]any{{2, "closed"}})

		updates := func(values any, want string) {
			e.Helper()
			check(e, db.Model(&ticket{ID: 2}).Updates(values).Error)
			e.holds("SELECT * EXCEPT id FROM tickets WHERE id = 2", want)
		}
		changed := tickets[0]
		changed.ID = 0
		updates(changed, "['a','b\\'']\t[7]\t{'k':'v'}\topen\t19.99\t2024-03-05\t2024-03-05 10:00:00\tann")
		updates(map[string]any{"tags": []string{}, "scores": []int{4, 5}, "labels": map[string]string{}, "state": "closed", "seen": nil, "owner": nil},
			"[]\t[4,5]\t{}\tclosed\t19.99\t2024-03-05\t\\N\t\\N")
		fails(e, db.Model(&ticket{ID: 2}).Update("scores", []int{1 << 40}).Error, "out of range")
		check(e, db.Delete(&ticket{}, "day = ?", tickets[0].Day).Error)
		e.holds("SELECT id FROM tickets", "3")
	})
}
