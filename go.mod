module github.com/chnative/chnative

go 1.26

require (
	github.com/go-faster/city v1.0.1
	github.com/google/uuid v1.6.0
	github.com/jackc/puddle/v2 v2.2.4
	github.com/klauspost/compress v1.21.0
	github.com/pierrec/lz4/v4 v4.2.0
	github.com/shopspring/decimal v1.6.0
)

require golang.org/x/sync v0.1.0 // indirect
