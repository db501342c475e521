package convert

import (
	"math/big"
	"testing"
)

func TestLeadingZerosAreNotOctalForABigInt(t *testing.T) {
	type amount big.Int
	checkReads(t, stateIn(""), []readCase{
		{"String", "010", big.NewInt(10), ""},
		{"String", "-0089", big.NewInt(-89), ""},
		{"FixedString(8)", "00123", (*amount)(big.NewInt(123)), ""},
		{"String", "0xff", big.NewInt(255), ""},
		{"String", "12x", new(big.Int), "cannot unmarshal"},
	})
}
