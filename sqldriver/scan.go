package sqldriver

import (
	"database/sql"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/chnative/chnative/internal/sqlvalue"
)

// A BigInt is what an integer of 128 or 256 bits is in an any. It converts to a
// big.Int, prints and marshals as a *big.Int does, and its Int method returns one.
type BigInt = sqlvalue.BigInt

// Scan wraps a pointer for [sql.Rows.Scan], which then fills it by the rules of
// package chnative: arrays into slices of any fitting type, tuples and JSON into
// structs, enums into numbers.
func Scan(dest any) sql.Scanner { return scanner{dest} }

type scanner struct{ dest any }

// Before Go 1.27, and under a wrapper of the driver, a Scanner gets only a bare
// value: an enum's name without its number, a map without its order. Each value
// is a box of its own, though, so it can be traced to the result that served it.
var (
	serving  sync.Map // of *sqlvalue.Reader: the open results that have served a bare value
	lastUsed atomic.Pointer[sqlvalue.Reader]
)

func (r *rows) startServing() {
	if !r.serving {
		r.serving = true
		serving.Store(r.reader, nil)
	}
}

func (r *rows) stopServing() {
	if r.serving {
		serving.Delete(r.reader)
		lastUsed.CompareAndSwap(r.reader, nil)
	}
}

func (s scanner) Scan(src any) error {
	if src == nil {
		return sqlvalue.ScanNull(s.dest)
	}
	if reader := lastUsed.Load(); reader != nil {
		if found, err := reader.ScanServed(src, s.dest); found {
			return err
		}
	}
	for key := range serving.Range {
		reader := key.(*sqlvalue.Reader)
		if found, err := reader.ScanServed(src, s.dest); found {
			lastUsed.Store(reader)
			return err
		}
	}
	return errors.New("sqldriver.Scan works only on the rows of the clickhouse-native driver")
}
