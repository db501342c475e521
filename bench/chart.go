//go:build unix

package main

import (
	"bytes"
	"fmt"

	"github.com/chnative/chnative/compress"
)

// drawChart draws the CPU per row of the large log table, with LZ4, on a live server.
func drawChart(results []result) []byte {
	const left, width, barHeight, gap = 130, 480, 18, 26
	titles := map[string]string{"Query": "Query into structs", "Blocks": "Query as columns", "Insert": "Insert structs", "sql scan": "database/sql scan", "sql row by row": "database/sql insert, row by row"}
	colours := map[string]string{ours: "#1a7f5a", chGo: "#8c959f", clickhouseGo: "#c4cad1"}
	var body bytes.Buffer
	y := 34
	for _, r := range results {
		if titles[r.work] == "" || r.table != logs.name || r.rows <= 1000 || r.method != compress.LZ4 || r.replayed {
			continue
		}
		y += gap
		fmt.Fprintf(&body, `<text x="12" y="%d" font-weight="bold">%s</text>`+"\n", y, titles[r.work])
		slowest := max(r.sides[ours].cpu, r.sides[chGo].cpu, r.sides[clickhouseGo].cpu)
		for _, name := range sideNames[:3] {
			if cpu := r.sides[name].cpu; cpu > 0 {
				y += barHeight + 2
				length := width * cpu / slowest
				fmt.Fprintf(&body, `<text x="%d" y="%d" text-anchor="end">%s</text><rect x="%d" y="%d" width="%.1f" height="%d" fill="%s"/><text x="%.1f" y="%[2]d">%.0[10]f ns</text>`+"\n",
					left-8, y, name, left, y-13, length, barHeight, colours[name], left+length+6, cpu)
			}
		}
	}
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="680" height="%d" font-family="sans-serif" font-size="13" fill="#1f2328">
<rect width="100%%" height="100%%" fill="white"/>
<text x="12" y="26" font-size="15">Client CPU for each log row, with LZ4. Shorter is better; each group has its own scale.</text>
%s</svg>
`, y+16, &body)
}
