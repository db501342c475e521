package native_test

import (
	"bytes"
	"fmt"
	"log"

	"github.com/chnative/chnative/compress"
	"github.com/chnative/chnative/native"
)

// This writes a compressed Native file, and reads it back.
func Example() {
	block, err := native.NewBlock("id UInt8, name String")
	if err != nil {
		log.Fatal(err)
	}
	block.Column("id").(*native.FixedColumn).Append([]byte{7})
	block.Column("name").(*native.StringColumn).Append([]byte("seven"))

	var file bytes.Buffer
	if err := native.NewWriter(compress.NewWriter(&file, compress.ZSTD)).WriteBlock(block); err != nil {
		log.Fatal(err)
	}

	for block, err := range native.NewReader(compress.NewReader(&file)).Blocks() {
		if err != nil {
			log.Fatal(err)
		}
		ids, err := native.Values[uint8](block, "id")
		fmt.Println(ids, err, string(block.Column("name").(*native.StringColumn).At(0)))
	}
	// Output: [7] <nil> seven
}

func ExampleParseType() {
	t, err := native.ParseType("map(String, Nullable(Decimal64(2)))")
	fmt.Println(t, t.Elems[1].Base().Scale, err)
	// Output: Map(String, Nullable(Decimal(18, 2))) 2 <nil>
}
