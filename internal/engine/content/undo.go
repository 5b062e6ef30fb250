package content

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
)

// Undo makes a version without the changes that one version made to the caller's items. What later versions
// did stays. It fails if one of them changed the same lines.
func (w *Workspace) Undo(ctx context.Context, number int, opts Rollback) (Published, error) {
	changes := func(w *Workspace) (Changes, error) { return w.changesUndoing(ctx, number) }
	return w.rollBack(ctx, version{Note: opts.Note, Undoes: number}, changes, opts)
}

// changesUndoing returns the changes that take one version's work out of the current texts.
func (w *Workspace) changesUndoing(ctx context.Context, number int) (Changes, error) {
	differences, err := w.Differences(ctx, number)
	if err != nil {
		return nil, err
	}
	earlier, err := w.changesBackTo(ctx, number-1)
	if err != nil {
		return nil, err
	}
	changes := Changes{}
	for _, difference := range differences {
		before, isOurs := earlier[difference.Name]
		now := w.text(difference.Name)
		switch {
		case !isOurs || now == difference.Before:
		case now == difference.After:
			changes[difference.Name] = before
		default:
			text, ok := undoLines(difference.Before, difference.After, now)
			if !ok {
				return nil, &Fault{File: difference.Name, Line: 1, Kind: "changed_since",
					Message: fmt.Sprintf("what version %d changed has been changed again: undo that first", number)}
			}
			changes[difference.Name] = &text
		}
	}
	return changes, nil
}

// undoLines takes the change from before to after out of the later text now. It fails if now has changed the same
// lines.
func undoLines(before, after, now string) (_ string, ok bool) {
	// An empty text is an item that does not exist. Merging with that would publish a few lines as a whole mail.
	if before == "" || after == "" || now == "" {
		return "", false
	}
	base := strings.Split(after, "\n")
	hunks := slices.Concat(diffLines(base, strings.Split(before, "\n")), diffLines(base, strings.Split(now, "\n")))
	slices.SortFunc(hunks, func(a, b hunk) int { return cmp.Or(a.from-b.from, a.to-b.to) })
	var lines []string
	done := 0
	for i, h := range hunks {
		overlaps := h.from < done
		repeats := i > 0 && h.from == hunks[i-1].from && h.to == hunks[i-1].to
		if overlaps || repeats {
			return "", false
		}
		lines = append(lines, base[done:h.from]...)
		lines = append(lines, h.lines...)
		done = h.to
	}
	return strings.Join(append(lines, base[done:]...), "\n"), true
}

// A hunk replaces some lines of a text.
type hunk struct {
	from, to int
	lines    []string
}

// maxDiffCells bounds the memory of a comparison. Past it, all of a text counts as changed.
const maxDiffCells = 4_000_000

// diffLines returns the hunks that turn a into b, by their longest common subsequence.
func diffLines(a, b []string) (hunks []hunk) {
	if len(a)*len(b) > maxDiffCells {
		return []hunk{{0, len(a), b}}
	}
	shared := make([][]int32, len(a)+1)
	shared[len(a)] = make([]int32, len(b)+1)
	for i := len(a) - 1; i >= 0; i-- {
		shared[i] = make([]int32, len(b)+1)
		for j := len(b) - 1; j >= 0; j-- {
			shared[i][j] = max(shared[i+1][j], shared[i][j+1])
			if a[i] == b[j] {
				shared[i][j] = shared[i+1][j+1] + 1
			}
		}
	}
	isSame := func(i, j int) bool { return i < len(a) && j < len(b) && a[i] == b[j] }
	for i, j := 0, 0; i < len(a) || j < len(b); {
		if isSame(i, j) {
			i++
			j++
			continue
		}
		fromA, fromB := i, j
		for (i < len(a) || j < len(b)) && !isSame(i, j) {
			if j == len(b) || i < len(a) && shared[i+1][j] >= shared[i][j+1] {
				i++
			} else {
				j++
			}
		}
		hunks = append(hunks, hunk{fromA, i, b[fromB:j]})
	}
	return hunks
}
