package receipt

import (
	"strconv"
	"testing"
)

func TestRecentIDsForgetTheOldest(t *testing.T) {
	var r recentIDs
	r.add("")
	if r.has("") {
		t.Error("a response with no id is taken for another")
	}
	for i := range maxRecentIDs + 1 {
		r.add(strconv.Itoa(i))
	}
	if r.has("0") || !r.has("1") || len(r.ids) != maxRecentIDs {
		t.Errorf("has the first: %t, the second: %t, and %d in all", r.has("0"), r.has("1"), len(r.ids))
	}
}
