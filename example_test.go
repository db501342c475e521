package chnative_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/chnative/chnative"
	"github.com/chnative/chnative/native"
	"github.com/chnative/chnative/proto"
)

// The examples that need a server are only compiled here; the folder examples has programs that run.
var (
	ctx    = context.Background()
	client *chnative.Client
)

type Event struct {
	At   time.Time `ch:"at"`
	User string
	Tags map[string]string
}

func ExampleOpen() {
	client, err := chnative.Open(ctx, "clickhouse://app:secret@h1:9000,h2:9000/shop")
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()
}

func ExampleClient_Exec() {
	err := client.Exec(ctx, "DELETE FROM events WHERE user IN ?", []string{"a", "b"})
	if errors.Is(err, proto.CodeUnknownTable) {
		log.Println("nothing to delete")
	}
}

func ExampleQuery() {
	for event, err := range chnative.Query[Event](ctx, client, "SELECT * FROM events WHERE at > ?", time.Now().Add(-time.Hour)) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(event.User)
	}
}

func ExampleQueryAll() {
	rows, err := chnative.QueryAll[chnative.Row](ctx, client, "SELECT * FROM events LIMIT 10", chnative.Settings{"max_threads": 2})
	fmt.Println(rows, err)
}

func ExampleQueryOne() {
	count, err := chnative.QueryOne[int](ctx, client, "SELECT count() FROM events")
	fmt.Println(count, err)
}

func ExampleInsert() {
	if err := chnative.Insert(ctx, client, "events", []Event{{At: time.Now(), User: "a"}}); err != nil {
		log.Fatal(err)
	}
}

func ExampleInsertSeq() {
	old := chnative.Query[Event](ctx, client, "SELECT * FROM events WHERE at < today()")
	if err := chnative.InsertSeq(ctx, client, "archive", old); err != nil {
		log.Fatal(err)
	}
}

func ExampleNewBatch() {
	batch, err := chnative.NewBatch[Event](ctx, client, "events")
	if err != nil {
		log.Fatal(err)
	}
	if err := batch.Append(Event{User: "a"}); err != nil {
		log.Println("skipped:", err)
	}
	if err := batch.Send(ctx); err != nil {
		log.Fatal(err)
	}
}

func ExampleNewIngester() {
	ingester, err := chnative.NewIngester[Event](ctx, client, "events", chnative.IngesterConfig{})
	if err != nil {
		log.Fatal(err)
	}
	if err := ingester.Add(ctx, Event{User: "a"}); err != nil { // from any goroutine
		log.Println(err)
	}
	if err := ingester.Close(ctx); err != nil {
		log.Fatal(err)
	}
}

func ExampleClient_Blocks() {
	for block, err := range client.Blocks(ctx, "SELECT number FROM numbers(1000000)") {
		if err != nil {
			log.Fatal(err)
		}
		numbers, err := native.Values[uint64](block, "number")
		fmt.Println(len(numbers), err)
	}
}

func ExampleClient_InsertBlocks() {
	if err := client.InsertBlocks(ctx, "archive", client.Blocks(ctx, "SELECT * FROM events")); err != nil {
		log.Fatal(err)
	}
}

func ExampleClient_Acquire() {
	session, err := client.Acquire(ctx)
	if err != nil {
		log.Fatal(err)
	}
	defer session.Release()
	err = session.Exec(ctx, "CREATE TEMPORARY TABLE ids (id UInt64)")
	fmt.Println(errors.Join(err, chnative.Insert(ctx, session, "ids", []int{1, 2})))
}

func ExampleEncode() {
	schema, err := native.NewBlock("n UInt8")
	if err != nil {
		log.Fatal(err)
	}
	numbers := func(yield func(int, error) bool) { _ = yield(255, nil) && yield(256, nil) }
	for _, err := range chnative.Encode(schema, numbers) {
		fmt.Println(err)
	}
	// Output: row 1, column "n": cannot convert 256 (int) to UInt8: out of range; the column's own Go type is uint8
}

func ExampleDecode() {
	file := bytes.NewBufferString("\x01\x02\x04user\x06String\x01a\x01b")
	for event, err := range chnative.Decode[Event](native.NewReader(file).Blocks()) {
		fmt.Println(event.User, err)
	}
	// Output:
	// a <nil>
	// b <nil>
}
