//go:build unix

package main

import (
	"math/rand/v2"

	"github.com/ClickHouse/ch-go/proto"
	"github.com/shopspring/decimal"
)

type numberRow struct{ N uint64 }

type numberColumns struct{ N []uint64 }

var numbers = table[numberRow, numberColumns]{
	name:      "uint64",
	rows:      2_000_000,
	peerBlock: 262_144,
	structure: "N UInt64",
	generate: func(i int, random *rand.Rand) numberRow {
		return numberRow{uint64(i*16 + random.IntN(16))}
	},
	sum: func(r numberRow) uint64 { return r.N },
	row: func(c *numberColumns, i int) numberRow { return numberRow{c.N[i]} },
	add: func(c *numberColumns, r *numberRow) { c.N = append(c.N, r.N) },
	mapping: func() mapping[numberRow, numberColumns] {
		var n proto.ColUInt64
		return mapping[numberRow, numberColumns]{
			columns: columnsOf("N", &n),
			get:     func(i int) numberRow { return numberRow{n[i]} },
			put:     func(r *numberRow) { n.Append(r.N) },
			load:    func(c *numberColumns) { c.N = n },
			store:   func(c *numberColumns) { n = c.N },
		}
	},
}

type textRow struct {
	ID   uint64
	Body string
}

type textColumns struct {
	ID   []uint64
	Body []string
}

var longStrings = table[textRow, textColumns]{
	name:      "long strings",
	rows:      20_000,
	peerBlock: 2_048,
	structure: "ID UInt64, Body String",
	generate: func(i int, random *rand.Rand) textRow {
		return textRow{uint64(i), sentence(random, 500+random.IntN(3000))}
	},
	sum: func(r textRow) uint64 { return r.ID + textSum(r.Body) },
	row: func(c *textColumns, i int) textRow { return textRow{c.ID[i], c.Body[i]} },
	add: func(c *textColumns, r *textRow) {
		c.ID = append(c.ID, r.ID)
		c.Body = append(c.Body, r.Body)
	},
	mapping: func() mapping[textRow, textColumns] {
		var id proto.ColUInt64
		var body proto.ColStr
		return mapping[textRow, textColumns]{
			columns: columnsOf("ID", &id, "Body", &body),
			get:     func(i int) textRow { return textRow{id[i], body.Row(i)} },
			put: func(r *textRow) {
				id.Append(r.ID)
				body.Append(r.Body)
			},
			load: func(c *textColumns) {
				c.ID = id
				for i := range id {
					c.Body = append(c.Body, body.Row(i))
				}
			},
			store: func(c *textColumns) {
				id = c.ID
				body.AppendArr(c.Body)
			},
		}
	},
}

type priceRow struct{ Price, Tax, Total decimal.Decimal }

type priceColumns struct{ Price, Tax, Total []decimal.Decimal }

type priceColumn struct{ proto.ColDecimal64 }

func (priceColumn) Type() proto.ColumnType { return "Decimal(18, 4)" }

func (c *priceColumn) get(i int) decimal.Decimal {
	return decimal.New(int64(c.ColDecimal64[i]), -4)
}

// put trusts the value to have the column's scale, as no driver may.
func (c *priceColumn) put(d decimal.Decimal) {
	c.Append(proto.Decimal64(d.CoefficientInt64()))
}

var decimals = table[priceRow, priceColumns]{
	name:      "decimals",
	rows:      300_000,
	peerBlock: 65_536,
	structure: "Price Decimal(18, 4), Tax Decimal(18, 4), Total Decimal(18, 4)",
	generate: func(_ int, random *rand.Rand) priceRow {
		price := random.Int64N(1e9)
		return priceRow{decimal.New(price, -4), decimal.New(price/5, -4), decimal.New(-price-price/5, -4)}
	},
	sum: func(r priceRow) uint64 {
		return uint64(r.Price.CoefficientInt64() + 3*r.Tax.CoefficientInt64() + 5*r.Total.CoefficientInt64())
	},
	row: func(c *priceColumns, i int) priceRow {
		return priceRow{c.Price[i], c.Tax[i], c.Total[i]}
	},
	add: func(c *priceColumns, r *priceRow) {
		c.Price = append(c.Price, r.Price)
		c.Tax = append(c.Tax, r.Tax)
		c.Total = append(c.Total, r.Total)
	},
	mapping: func() mapping[priceRow, priceColumns] {
		var price, tax, total priceColumn
		return mapping[priceRow, priceColumns]{
			columns: columnsOf("Price", &price, "Tax", &tax, "Total", &total),
			get: func(i int) priceRow {
				return priceRow{price.get(i), tax.get(i), total.get(i)}
			},
			put: func(r *priceRow) {
				price.put(r.Price)
				tax.put(r.Tax)
				total.put(r.Total)
			},
			load: func(c *priceColumns) {
				for i := range price.Rows() {
					c.Price = append(c.Price, price.get(i))
					c.Tax = append(c.Tax, tax.get(i))
					c.Total = append(c.Total, total.get(i))
				}
			},
			store: func(c *priceColumns) {
				for i := range c.Price {
					price.put(c.Price[i])
					tax.put(c.Tax[i])
					total.put(c.Total[i])
				}
			},
		}
	},
}

type sparseRow struct {
	ID, Clicks uint64
	Revenue    float64
	Referrer   string
}

type sparseColumns struct {
	ID, Clicks []uint64
	Revenue    []float64
	Referrer   []string
}

var sparse = table[sparseRow, sparseColumns]{
	name:      "sparse",
	rows:      600_000,
	peerBlock: 65_536,
	structure: "ID UInt64, Clicks UInt64, Revenue Float64, Referrer String",
	generate: func(i int, random *rand.Rand) sparseRow {
		if random.IntN(50) > 0 {
			return sparseRow{ID: uint64(i)}
		}
		return sparseRow{uint64(i), random.Uint64N(100), float64(random.IntN(1000)), pick(random, words)}
	},
	sum: func(r sparseRow) uint64 {
		return r.ID + r.Clicks + uint64(int64(r.Revenue)) + textSum(r.Referrer)
	},
	row: func(c *sparseColumns, i int) sparseRow {
		return sparseRow{c.ID[i], c.Clicks[i], c.Revenue[i], c.Referrer[i]}
	},
	add: func(c *sparseColumns, r *sparseRow) {
		c.ID = append(c.ID, r.ID)
		c.Clicks = append(c.Clicks, r.Clicks)
		c.Revenue = append(c.Revenue, r.Revenue)
		c.Referrer = append(c.Referrer, r.Referrer)
	},
	mapping: func() mapping[sparseRow, sparseColumns] {
		var id, clicks proto.ColUInt64
		var revenue proto.ColFloat64
		var referrer proto.ColStr
		return mapping[sparseRow, sparseColumns]{
			columns: columnsOf("ID", &id, "Clicks", &clicks, "Revenue", &revenue, "Referrer", &referrer),
			get: func(i int) sparseRow {
				return sparseRow{id[i], clicks[i], revenue[i], referrer.Row(i)}
			},
			put: func(r *sparseRow) {
				id.Append(r.ID)
				clicks.Append(r.Clicks)
				revenue.Append(r.Revenue)
				referrer.Append(r.Referrer)
			},
			load: func(c *sparseColumns) {
				c.ID = id
				c.Clicks = clicks
				c.Revenue = revenue
				for i := range id {
					c.Referrer = append(c.Referrer, referrer.Row(i))
				}
			},
			store: func(c *sparseColumns) {
				id = c.ID
				clicks = c.Clicks
				revenue = c.Revenue
				referrer.AppendArr(c.Referrer)
			},
		}
	},
}
