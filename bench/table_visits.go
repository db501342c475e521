//go:build unix

package main

import (
	"math/rand/v2"
	"net/netip"
	"time"

	"github.com/ClickHouse/ch-go/proto"
)

type visitRow struct {
	Day      time.Time
	At       time.Time
	Client   netip.Addr
	Country  string
	Agent    string
	Referrer *string
	Left     *time.Time
	Mobile   bool
	Width    uint16
	Score    float32
	Goals    []uint32
	Timings  map[string]float64
}

type visitColumns struct {
	Day      []time.Time
	At       []time.Time
	Client   []netip.Addr
	Country  []string
	Agent    []string
	Referrer []*string
	Left     []*time.Time
	Mobile   []bool
	Width    []uint16
	Score    []float32
	Goals    [][]uint32
	Timings  []map[string]float64
}

// visits has types that the other tables lack.
var visits = table[visitRow, visitColumns]{
	name:      "visits",
	rows:      120_000,
	peerBlock: 16_384,
	structure: "Day Date, At DateTime64(3), Client IPv4, Country FixedString(2), Agent LowCardinality(String), " +
		"Referrer Nullable(String), Left Nullable(DateTime), Mobile Bool, Width UInt16, Score Float32, " +
		"Goals Array(UInt32), Timings Map(String, Float64)",
	generate: func(i int, random *rand.Rand) visitRow {
		at := epoch.Add(time.Duration(i) * 1234 * time.Millisecond)
		r := visitRow{
			Day:     at.Truncate(24 * time.Hour),
			At:      at,
			Client:  netip.AddrFrom4([4]byte{10, byte(i), byte(random.Uint32()), 1}),
			Country: pick(random, []string{"de", "fr", "us", "jp", "br"}),
			Agent:   sentence(rand.New(rand.NewPCG(random.Uint64N(300), 0)), 70),
			Mobile:  random.IntN(3) == 0,
			Width:   uint16(random.IntN(2000)),
			Score:   random.Float32(),
			Goals:   make([]uint32, random.IntN(5)),
			Timings: map[string]float64{},
		}
		for j := range r.Goals {
			r.Goals[j] = random.Uint32N(50)
		}
		for range random.IntN(3) {
			r.Timings[pick(random, words[:6])] = float64(random.IntN(900))
		}
		if random.IntN(2) == 0 {
			r.Referrer = new(sentence(random, 10+random.IntN(60)))
			r.Left = new(at.Add(time.Minute).Truncate(time.Second))
		}
		return r
	},
	sum: func(r visitRow) uint64 {
		sum := uint64(r.Day.Unix()+r.At.UnixMilli()) + uint64(r.Client.As4()[2]) + textSum(r.Country) + textSum(r.Agent)
		sum += uint64(r.Width) + uint64(int64(r.Score*99)) + uint64(len(r.Goals)+len(r.Timings)) + uint64(int64(r.Timings["user"]))
		if r.Mobile && r.Referrer != nil && r.Left != nil {
			sum += textSum(*r.Referrer) + uint64(r.Left.Unix())
		}
		return sum
	},
	row: func(c *visitColumns, i int) visitRow {
		return visitRow{
			c.Day[i], c.At[i], c.Client[i], c.Country[i], c.Agent[i], c.Referrer[i],
			c.Left[i], c.Mobile[i], c.Width[i], c.Score[i], c.Goals[i], c.Timings[i],
		}
	},
	add: func(c *visitColumns, r *visitRow) {
		c.Day = append(c.Day, r.Day)
		c.At = append(c.At, r.At)
		c.Client = append(c.Client, r.Client)
		c.Country = append(c.Country, r.Country)
		c.Agent = append(c.Agent, r.Agent)
		c.Referrer = append(c.Referrer, r.Referrer)
		c.Left = append(c.Left, r.Left)
		c.Mobile = append(c.Mobile, r.Mobile)
		c.Width = append(c.Width, r.Width)
		c.Score = append(c.Score, r.Score)
		c.Goals = append(c.Goals, r.Goals)
		c.Timings = append(c.Timings, r.Timings)
	},
	mapping: visitMapping,
}

func visitMapping() mapping[visitRow, visitColumns] {
	var (
		day      proto.ColDate
		at       = new(proto.ColDateTime64).WithPrecision(proto.PrecisionMilli)
		client   proto.ColIPv4
		country  = &proto.ColFixedStr{Size: 2}
		agent    = newLabelColumn()
		referrer = new(proto.ColStr).Nullable()
		left     = new(proto.ColDateTime).Nullable()
		mobile   proto.ColBool
		width    proto.ColUInt16
		score    proto.ColFloat32
		goals    = new(proto.ColUInt32).Array()
		timings  = proto.NewMap[string, float64](new(proto.ColStr), new(proto.ColFloat64))
	)
	return mapping[visitRow, visitColumns]{
		columns: columnsOf("Day", &day, "At", at, "Client", &client, "Country", country, "Agent", agent, "Referrer", referrer,
			"Left", left, "Mobile", &mobile, "Width", &width, "Score", &score, "Goals", goals, "Timings", timings),
		get: func(i int) visitRow {
			return visitRow{
				day.Row(i), at.Row(i), client[i].ToIP(), string(country.Row(i)), agent.Row(i), pointerTo(referrer.Row(i)),
				pointerTo(left.Row(i)), mobile[i], width[i], score[i], goals.Row(i), timings.Row(i),
			}
		},
		put: func(r *visitRow) {
			day.Append(r.Day)
			at.Append(r.At)
			client.Append(proto.ToIPv4(r.Client))
			country.Buf = append(country.Buf, r.Country...)
			agent.Append(r.Agent)
			referrer.Append(nullable(r.Referrer))
			left.Append(nullable(r.Left))
			mobile.Append(r.Mobile)
			width.Append(r.Width)
			score.Append(r.Score)
			goals.Append(r.Goals)
			timings.Append(r.Timings)
		},
		load: func(c *visitColumns) {
			c.Mobile = mobile
			c.Width = width
			c.Score = score
			for i := range width {
				c.Day = append(c.Day, day.Row(i))
				c.At = append(c.At, at.Row(i))
				c.Client = append(c.Client, client[i].ToIP())
				c.Country = append(c.Country, string(country.Row(i)))
				c.Agent = append(c.Agent, agent.Row(i))
				c.Referrer = append(c.Referrer, pointerTo(referrer.Row(i)))
				c.Left = append(c.Left, pointerTo(left.Row(i)))
				c.Goals = append(c.Goals, goals.Row(i))
				c.Timings = append(c.Timings, timings.Row(i))
			}
		},
		store: func(c *visitColumns) {
			agent.Values = c.Agent
			mobile = c.Mobile
			width = c.Width
			score = c.Score
			for i := range c.Width {
				day.Append(c.Day[i])
				at.Append(c.At[i])
				client.Append(proto.ToIPv4(c.Client[i]))
				country.Buf = append(country.Buf, c.Country[i]...)
				referrer.Append(nullable(c.Referrer[i]))
				left.Append(nullable(c.Left[i]))
				goals.Append(c.Goals[i])
				timings.Append(c.Timings[i])
			}
		},
	}
}
