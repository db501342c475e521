package dedup

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/chnative/chnative/internal/sqltext"
)

// A window is how long a table remembers the parts that were inserted.
type window struct {
	server, cluster string
	table           sqltext.Table
	// It holds size parts, for so many seconds unless that is 0.
	size, seconds int
	// parts is the most that one INSERT adds.
	parts int
	// local says that the server keeps it in a file of its own, and not in Keeper.
	local bool
}

// unlimited stands for any number of partitions.
const unlimited = math.MaxInt32

// maxPartitions returns the most partitions that a block may have.
func (s *server) maxPartitions() int {
	limit := number(s.settings["max_partitions_per_insert_block"].value)
	if throws, known := s.settings["throw_on_max_partitions_per_insert_block"]; limit == 0 || known && !isOn(throws.value) {
		return unlimited
	}
	return limit
}

// addWindow sums the parts of all paths to one table.
func (w *walk) addWindow(win window) {
	for i, known := range w.windows {
		if known.server == win.server && known.table == win.table {
			w.windows[i].parts += win.parts
			return
		}
	}
	w.windows = append(w.windows, win)
}

// checkCapacity returns a reason if so many INSERTs could overfill a window.
func (r *Report) checkCapacity(inserts int) string {
	for _, win := range r.windows {
		switch {
		case win.parts >= unlimited:
			return fmt.Sprintf("%s is partitioned and max_partitions_per_insert_block sets no limit, so a batch could overfill its deduplication window", dotted(win.table))
		case win.parts > win.size:
			return fmt.Sprintf("the deduplication window of %s holds %d parts, and one batch may make %d: raise it, or lower max_partitions_per_insert_block",
				dotted(win.table), win.size, win.parts)
		case win.parts*inserts > win.size:
			return win.passed()
		}
	}
	return ""
}

func (w window) passed() string {
	return fmt.Sprintf("later inserts may have pushed the batch out of the deduplication window of %s, which holds %d parts", dotted(w.table), w.size)
}

// An Earlier is an INSERT that may have been stored.
type Earlier struct {
	Began time.Time
	// Others counts the INSERTs into the table that the caller has begun since.
	Others int
	// Interrupted says that a server may have died in the midst of it.
	Interrupted bool
}

// checkWindows returns a reason if a table may have forgotten an INSERT. If the
// user may not count the parts since then, only the caller's other INSERTs are known.
func (r *Report) checkWindows(ctx context.Context, host Host, earlier Earlier) (string, error) {
	since := earlier.Began
	tables := map[string][]sqltext.Table{}
	for _, win := range r.windows {
		// Half, as the repeat has yet to be sent and written.
		if win.seconds > 0 && time.Since(since).Seconds() > float64(win.seconds)/2 {
			return fmt.Sprintf("%s remembers an insert for only %d seconds", dotted(win.table), win.seconds), nil
		}
		tables[win.cluster] = append(tables[win.cluster], win.table)
	}
	for cluster, names := range tables {
		counts, err := catalog{host, cluster}.newParts(ctx, names, time.Since(since).Seconds())
		if err != nil && !refused(err) {
			return "", err
		}
		if err != nil {
			return r.checkCapacity(1 + earlier.Others), nil
		}
		for _, win := range r.windows {
			if counts[[2]string{win.server, dotted(win.table)}] > win.size {
				return win.passed(), nil
			}
		}
	}
	return "", nil
}

// checkRestarts returns a reason if a server may have died between noting a part
// in its window and committing it, or the reverse. Keeper does both in one step.
func (r *Report) checkRestarts(ctx context.Context, host Host, earlier Earlier) (string, error) {
	byCluster := map[string][]window{}
	for _, win := range r.windows {
		if win.local && earlier.Interrupted {
			byCluster[win.cluster] = append(byCluster[win.cluster], win)
		}
	}
	for cluster, windows := range byCluster {
		win, err := firstRestarted(ctx, catalog{host, cluster}, windows, earlier.Began)
		if err != nil {
			return "", err
		}
		if win != nil {
			return fmt.Sprintf("the server of %s has restarted, and a crash can leave its deduplication window at odds with its parts", dotted(win.table)), nil
		}
	}
	return "", nil
}

// firstRestarted returns a window whose server may have started after since, or nil.
func firstRestarted(ctx context.Context, c catalog, windows []window, since time.Time) (*window, error) {
	for polls := 0; ; polls++ {
		before := time.Since(since).Seconds()
		uptimes, err := c.uptimes(ctx)
		if err != nil {
			return nil, err
		}
		after := time.Since(since).Seconds()
		windows = slices.DeleteFunc(windows, func(w window) bool { return float64(uptimes[w.server]) >= after })
		if len(windows) == 0 {
			return nil, nil
		}
		// An uptime is whole seconds, so for a server that was new it takes the next tick to tell.
		if float64(uptimes[windows[0].server]+1) <= before || polls == maxPolls {
			return &windows[0], nil
		}
		time.Sleep(time.Second / maxPolls)
	}
}

const maxPolls = 25
