//go:build unix

package main

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/chnative/chnative/compress"
)

// A panel is one group of bars: a cell's CPU or wall time for each side.
type panel struct {
	title, work, table string
	link               link
	// rows is the size of a small cell. It is 0 for a large one, which is drawn for a million rows.
	rows int
}

var (
	cpuPanels = []panel{
		{"Query into structs", "Query", rides.name, loopback, 0},
		{"Query into columns", "QueryColumns", rides.name, loopback, 0},
		{"Insert structs", "Insert", rides.name, loopback, 0},
		{"Scan with database/sql", "sql scan", rides.name, loopback, 0},
	}
	wallPanels = []panel{
		{"Insert 1,000 rows, 30 ms away", "Insert", metrics.name, distant, 1000},
		{"Ingest a million rows, 100 ms away", "Ingester", logs.name, overseas, 0},
		{"Insert a million rows into a MergeTree", "MergeTree insert", rides.name, loopback, 0},
		{"Insert a million rows into four shards", "Sharded MergeTree insert", rides.name, loopback, 0},
	}
	barColours = map[string]string{ours: "#1a7f5a", chGo: "#8c959f", clickhouseGo: "#c4cad1", clickhouseGoByHand: "#c4cad1"}
)

const (
	columnWidth = 460
	panelHeight = 116
	barsLeft    = 168
	longestBar  = 215
	barHeight   = 17
)

// drawChart draws the cells with LZ4, the default: CPU on the left, and wall time on the right.
func drawChart(results []result) []byte {
	var svg bytes.Buffer
	height := 64 + panelHeight*len(cpuPanels)
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="13" fill="#1f2328">
<rect width="100%%" height="100%%" fill="white"/>
<text x="12" y="%d" fill="#59636e">Shorter is better. Each group has its own scale. All use LZ4. “By hand” lists the fields in Scan or Append.</text>
`, 2*columnWidth, height, height-10)
	drawColumn(&svg, 0, "Client CPU for a million rows", cpuPanels, results, func(s sample) float64 { return s.cpu })
	drawColumn(&svg, columnWidth, "Wall time", wallPanels, results, func(s sample) float64 { return s.wall })
	svg.WriteString("</svg>\n")
	return svg.Bytes()
}

func drawColumn(svg *bytes.Buffer, x int, heading string, panels []panel, results []result, cost func(sample) float64) {
	fmt.Fprintf(svg, `<text x="%d" y="26" font-size="17" font-weight="bold">%s</text>`+"\n", x+12, heading)
	for i, p := range panels {
		found := slices.IndexFunc(results, p.shows)
		if found < 0 {
			continue
		}
		y := 58 + i*panelHeight
		fmt.Fprintf(svg, `<text x="%d" y="%d" font-weight="bold">%s</text>`+"\n", x+12, y, p.title)
		measured := results[found].sides
		slowest := max(cost(measured[ours]), cost(measured[chGo]), cost(measured[clickhouseGo]), cost(measured[clickhouseGoByHand]))
		for _, name := range sideNames {
			value := cost(measured[name])
			if value == 0 || barColours[name] == "" {
				continue
			}
			y += barHeight + 3
			length := int(longestBar * value / slowest)
			fmt.Fprintf(svg, `<text x="%d" y="%d" text-anchor="end">%s</text>`, x+barsLeft-8, y, name)
			fmt.Fprintf(svg, `<rect x="%d" y="%d" width="%d" height="%d" fill="%s"/>`, x+barsLeft, y-13, length, barHeight, barColours[name])
			fmt.Fprintf(svg, `<text x="%d" y="%d">%.0f ms</text>`+"\n", x+barsLeft+length+6, y, value*float64(cmp.Or(p.rows, 1e6))/1e6)
		}
	}
}

func (p panel) shows(r result) bool {
	sized := r.rows == p.rows || p.rows == 0 && r.rows > 1000
	return sized && r.work == p.work && r.table == p.table && r.link == p.link && r.method == compress.LZ4
}
