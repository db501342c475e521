//go:build unix

package main

import (
	"math/rand/v2"
	"time"

	"github.com/ClickHouse/ch-go/proto"
)

type rideRow struct {
	Pickup, Dropoff time.Time
	ID              int64
	Fleet           string
	Driver          string
	Address         string
	Passengers      uint8
	Distance        float32
	Cents           int32
	Tip             *float64
	Shared          bool
	Zones           []uint16
}

type rideColumns struct {
	Pickup, Dropoff []time.Time
	ID              []int64
	Fleet           []string
	Driver          []string
	Address         []string
	Passengers      []uint8
	Distance        []float32
	Cents           []int32
	Tip             []*float64
	Shared          []bool
	Zones           [][]uint16
}

var driverNames = numbered("driver ", 30_000)

// rides is the check on tuning: do not profile it to choose what to make quicker.
var rides = table[rideRow, rideColumns]{
	name:       "rides",
	rows:       250_000,
	peerBlock:  32_768,
	sortingKey: "Fleet, Pickup",
	structure: "Pickup DateTime, Dropoff DateTime, ID Int64, Fleet LowCardinality(String), Driver String, Address String, " +
		"Passengers UInt8, Distance Float32, Cents Int32, Tip Nullable(Float64), Shared Bool, Zones Array(UInt16)",
	generate: func(i int, random *rand.Rand) rideRow {
		pickup := epoch.Add(time.Duration(i/3) * time.Second)
		r := rideRow{
			Pickup:     pickup,
			Dropoff:    pickup.Add(time.Duration(120+random.IntN(3000)) * time.Second),
			ID:         1e12 + int64(i),
			Fleet:      pick(random, services[:5]),
			Driver:     pick(random, driverNames),
			Address:    sentence(random, 12+random.IntN(30)),
			Passengers: uint8(1 + random.IntN(4)),
			Distance:   float32(random.IntN(400)) / 10,
			Cents:      300 + random.Int32N(9000),
			Shared:     random.IntN(8) == 0,
			Zones:      make([]uint16, 1+random.IntN(4)),
		}
		for j := range r.Zones {
			r.Zones[j] = uint16(random.IntN(265))
		}
		if random.IntN(3) > 0 {
			r.Tip = new(float64(random.IntN(40)) / 4)
		}
		return r
	},
	sum: func(r rideRow) uint64 {
		sum := uint64(r.Pickup.Unix()+3*r.Dropoff.Unix()+r.ID) + textSum(r.Fleet) + textSum(r.Driver) + textSum(r.Address)
		sum += uint64(r.Passengers) + hundredths(float64(r.Distance)) + uint64(r.Cents) + uint64(r.Zones[len(r.Zones)-1])
		if r.Tip != nil && !r.Shared {
			sum += hundredths(*r.Tip)
		}
		return sum
	},
	row: func(c *rideColumns, i int) rideRow {
		return rideRow{
			c.Pickup[i], c.Dropoff[i], c.ID[i], c.Fleet[i], c.Driver[i], c.Address[i],
			c.Passengers[i], c.Distance[i], c.Cents[i], c.Tip[i], c.Shared[i], c.Zones[i],
		}
	},
	add: func(c *rideColumns, r *rideRow) {
		c.Pickup = append(c.Pickup, r.Pickup)
		c.Dropoff = append(c.Dropoff, r.Dropoff)
		c.ID = append(c.ID, r.ID)
		c.Fleet = append(c.Fleet, r.Fleet)
		c.Driver = append(c.Driver, r.Driver)
		c.Address = append(c.Address, r.Address)
		c.Passengers = append(c.Passengers, r.Passengers)
		c.Distance = append(c.Distance, r.Distance)
		c.Cents = append(c.Cents, r.Cents)
		c.Tip = append(c.Tip, r.Tip)
		c.Shared = append(c.Shared, r.Shared)
		c.Zones = append(c.Zones, r.Zones)
	},
	mapping: rideMapping,
}

func rideMapping() mapping[rideRow, rideColumns] {
	var (
		pickup, dropoff proto.ColDateTime
		id              proto.ColInt64
		fleet           = newLabelColumn()
		driver, address proto.ColStr
		passengers      proto.ColUInt8
		distance        proto.ColFloat32
		cents           proto.ColInt32
		tip             = new(proto.ColFloat64).Nullable()
		shared          proto.ColBool
		zones           = new(proto.ColUInt16).Array()
	)
	return mapping[rideRow, rideColumns]{
		columns: columnsOf("Pickup", &pickup, "Dropoff", &dropoff, "ID", &id, "Fleet", fleet, "Driver", &driver, "Address", &address,
			"Passengers", &passengers, "Distance", &distance, "Cents", &cents, "Tip", tip, "Shared", &shared, "Zones", zones),
		get: func(i int) rideRow {
			return rideRow{
				pickup.Row(i), dropoff.Row(i), id[i], fleet.Row(i), driver.Row(i), address.Row(i),
				passengers[i], distance[i], cents[i], pointerTo(tip.Row(i)), shared[i], zones.Row(i),
			}
		},
		put: func(r *rideRow) {
			pickup.Append(r.Pickup)
			dropoff.Append(r.Dropoff)
			id.Append(r.ID)
			fleet.Append(r.Fleet)
			driver.Append(r.Driver)
			address.Append(r.Address)
			passengers.Append(r.Passengers)
			distance.Append(r.Distance)
			cents.Append(r.Cents)
			tip.Append(nullable(r.Tip))
			shared.Append(r.Shared)
			zones.Append(r.Zones)
		},
		load: func(c *rideColumns) {
			c.ID = id
			c.Passengers = passengers
			c.Distance = distance
			c.Cents = cents
			c.Shared = shared
			for i := range id {
				c.Pickup = append(c.Pickup, pickup.Row(i))
				c.Dropoff = append(c.Dropoff, dropoff.Row(i))
				c.Fleet = append(c.Fleet, fleet.Row(i))
				c.Driver = append(c.Driver, driver.Row(i))
				c.Address = append(c.Address, address.Row(i))
				c.Tip = append(c.Tip, pointerTo(tip.Row(i)))
				c.Zones = append(c.Zones, zones.Row(i))
			}
		},
		store: func(c *rideColumns) {
			id = c.ID
			fleet.Values = c.Fleet
			passengers = c.Passengers
			distance = c.Distance
			cents = c.Cents
			shared = c.Shared
			driver.AppendArr(c.Driver)
			address.AppendArr(c.Address)
			for i := range c.ID {
				pickup.Append(c.Pickup[i])
				dropoff.Append(c.Dropoff[i])
				tip.Append(nullable(c.Tip[i]))
				zones.Append(c.Zones[i])
			}
		},
	}
}
