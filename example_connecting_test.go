package chnative_test

import (
	"fmt"

	"github.com/chnative/chnative"
)

func ExampleParseDSN_otherDrivers() {
	config, _ := chnative.ParseDSN("clickhouse://app:secret@h1,h2/shop?sslmode=require&writeTimeout=20s")
	fmt.Println(config)

	_, err := chnative.ParseDSN("clickhouse://h1?pool_size=5")
	fmt.Println(err)
	// Output:
	// clickhouse://app:xxxxx@h1:9440,h2:9440/shop?secure=true&write_timeout=20s
	// invalid DSN: pool_size belongs to another driver: remove it, or limit the connections with max_open_conns
}

func ExampleServerVersion_AtLeast() {
	version := chnative.ServerVersion{Major: 26, Minor: 7, Patch: 2} // from Client.ServerVersion
	fmt.Println(version, version.AtLeast(25, 8), version.AtLeast(26, 8))
	// Output: 26.7.2 true false
}
