module github.com/chnative/chnative/chcluster

go 1.26.0

require (
	github.com/cespare/xxhash/v2 v2.3.0
	github.com/dchest/siphash v1.2.3
	github.com/go-faster/city v1.0.1
	github.com/chnative/chnative v0.1.0
	github.com/twmb/murmur3 v1.2.2
)

require (
	github.com/google/uuid v1.6.0 // indirect
	github.com/jackc/puddle/v2 v2.2.4 // indirect
	github.com/klauspost/compress v1.21.0 // indirect
	github.com/pierrec/lz4/v4 v4.2.0 // indirect
	github.com/shopspring/decimal v1.6.0 // indirect
	golang.org/x/sync v0.1.0 // indirect
)

replace github.com/chnative/chnative => ../
