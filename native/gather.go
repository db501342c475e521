package native

import "github.com/chnative/chnative/internal/wire"

// gather adds the rows of src that indexes lists to dst, which has the same type.
func gather(dst, src Column, indexes []uint32) {
	switch dst := dst.(type) {
	case *FixedColumn:
		start := len(dst.Data)
		dst.Data = wire.Extend(dst.Data, len(indexes)*dst.t.Width)
		gatherCells(dst.Data[start:], src.(*FixedColumn).Data, dst.t.Width, indexes)
	case *StringColumn:
		from, data := src.(*StringColumn), dst.Data
		dst.Ends = wire.Extend(dst.Ends, len(indexes))
		ends := dst.Ends[len(dst.Ends)-len(indexes):]
		for i, row := range indexes {
			data = append(data, from.Data[from.Start(int(row)):from.Ends[row]]...)
			ends[i] = len(data)
		}
		dst.Data = data
	default:
		for _, row := range indexes {
			dst.AppendRange(src, int(row), int(row)+1)
		}
	}
}

func gatherCells(dst, src []byte, width int, indexes []uint32) {
	switch width {
	case 1:
		gatherValues(dst, src, indexes)
	case 4:
		gatherValues(wire.View[[4]byte](dst), wire.View[[4]byte](src), indexes)
	case 8:
		gatherValues(wire.View[[8]byte](dst), wire.View[[8]byte](src), indexes)
	default:
		for i, row := range indexes {
			copy(dst[i*width:(i+1)*width], src[int(row)*width:])
		}
	}
}

func gatherValues[T any](dst, src []T, indexes []uint32) {
	for i, row := range indexes {
		dst[i] = src[row]
	}
}

// A resolver completes a Dynamic column that has no members yet, and whose Tags
// and Positions point into sources. It copies the values a member at a time.
type resolver struct {
	sources []Column // of distinct types

	shares  []share // by source, and zero between calls
	indexes []uint32
}

// A share is the part of indexes that lists the values taken from one source.
type share struct{ member, first, count uint32 }

func (r *resolver) resolve(c *VariantColumn) {
	r.shares = appendZeros(r.shares, max(len(r.sources)-len(r.shares), 0))
	shares, tags, positions := r.shares, c.Tags, c.Positions[:len(c.Tags)]
	var used []uint32
	for _, tag := range tags {
		if tag == NullTag {
			continue
		}
		if shares[tag].count++; shares[tag].count == 1 {
			used = append(used, tag)
		}
	}
	var total uint32
	for _, tag := range used {
		shares[tag], total = share{member: uint32(c.Member(r.sources[tag].Type())), first: total}, total+shares[tag].count
	}
	indexes := wire.Extend(r.indexes[:0], int(total))
	for row, tag := range tags {
		if tag != NullTag {
			s := &shares[tag]
			indexes[s.first+s.count] = positions[row]
			tags[row], positions[row] = s.member, s.count
			s.count++
		}
	}
	for _, tag := range used {
		s := shares[tag]
		gather(c.Members[s.member], r.sources[tag], indexes[s.first:s.first+s.count])
		shares[tag] = share{}
	}
	r.indexes = indexes
}
