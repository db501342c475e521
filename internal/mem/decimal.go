package mem

import (
	"math/big"
	"reflect"
	"unsafe"

	"github.com/shopspring/decimal"
)

// decimalParts mirrors decimal.Decimal, whose own accessors allocate twice for each value.
type decimalParts struct {
	value *big.Int
	exp   int32
}

// decimalIsMirrored guards against a release that changes decimal.Decimal.
var decimalIsMirrored = !forcePlain && checkDecimals()

func checkDecimals() bool {
	if decimalType.NumField() != 2 ||
		decimalType.Field(0).Type != reflect.TypeFor[*big.Int]() ||
		decimalType.Field(1).Type.Kind() != reflect.Int32 {
		return false
	}
	parts := decimalParts{big.NewInt(-15), -1}
	return (*decimal.Decimal)(unsafe.Pointer(&parts)).String() == "-1.5"
}

// NewDecimal returns coefficient × 10^exp. The coefficient must never change again.
func NewDecimal(coefficient *big.Int, exp int32) decimal.Decimal {
	if !decimalIsMirrored {
		return decimal.NewFromBigInt(coefficient, exp)
	}
	parts := decimalParts{coefficient, exp}
	return *(*decimal.Decimal)(unsafe.Pointer(&parts))
}

// Coefficient returns d's coefficient, which must not be changed.
func Coefficient(d *decimal.Decimal) *big.Int {
	if n := PeekCoefficient(d); n != nil {
		return n
	}
	return d.Coefficient()
}

// PeekCoefficient is the part of [Coefficient] that can be inlined. It returns nil where that is not enough.
func PeekCoefficient(d *decimal.Decimal) *big.Int {
	if !decimalIsMirrored {
		return nil
	}
	if n := (*decimalParts)(unsafe.Pointer(d)).value; n != nil {
		return n
	}
	return &zeroCoefficient
}

var zeroCoefficient big.Int
