package corpus

import "testing"

// Size returns how many runs or spans a large test takes: all of them, or a quarter under -short.
func Size[N int | uint64](all N) N {
	if testing.Short() {
		return all / 4
	}
	return all
}
