//go:build unix

package main

import (
	"fmt"
	"runtime"
	"strings"
)

func printHeader() {
	fmt.Printf("%s, %d processors. Each side: CPU ns / wall ns / allocations, all for one row / peak heap MiB.\n", runtime.Version(), runtime.NumCPU())
	fmt.Printf("Profile: chnative's CPU ns by owner: %s.\n\n", ownerNames)
	fmt.Println("| Work | Table | Rows | Compression | Server | vs ch-go | vs clickhouse-go | " + strings.Join(sideNames, " | ") + " | Profile |")
	fmt.Println(strings.Repeat("|---", 8+len(sideNames)) + "|")
}

func (r result) print() {
	columns := []string{r.work, r.table, fmt.Sprint(r.rows), r.method.String(), r.server()}
	for _, peer := range []string{chGo, clickhouseGo} {
		columns = append(columns, r.against(peer))
	}
	for _, name := range sideNames {
		if columns = append(columns, ""); r.sides[name].cpu > 0 {
			s := r.sides[name]
			columns[len(columns)-1] = strings.Join([]string{figure(s.cpu), figure(s.wall), figure(s.allocations), figure(s.heap / (1 << 20))}, " / ")
		}
	}
	var spent []string
	for i := 0; *profileFor > 0 && i < len(r.shares); i++ {
		spent = append(spent, figure(r.shares[i]*r.sides[ours].cpu))
	}
	fmt.Println("| " + strings.Join(append(columns, strings.Join(spent, " / ")), " | ") + " |")
}

// against gives how many times cheaper chnative is than a peer and, with a
// profile, the same again without the floor that both pay.
func (r result) against(peer string) string {
	own, theirs := r.sides[ours].cpu, r.sides[peer].cpu
	if theirs == 0 {
		return ""
	}
	text := ratio(theirs / own)
	if shared := own * (r.shares[kernel] + r.shares[compression] + r.shares[databaseSQL]); shared > 0 && shared < min(own, theirs) {
		text += " (" + ratio((theirs-shared)/(own-shared)) + ")"
	}
	return text
}

func ratio(v float64) string {
	if v < 0.1 {
		return fmt.Sprintf("%.2fx", v)
	}
	return fmt.Sprintf("%.1fx", v)
}

func figure(v float64) string {
	switch {
	case v >= 10 || v == 0:
		return fmt.Sprintf("%.0f", v)
	case v >= 1:
		return fmt.Sprintf("%.1f", v)
	}
	return fmt.Sprintf("%.2f", v)
}
