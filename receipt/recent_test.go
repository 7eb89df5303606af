package receipt

import (
	"strconv"
	"testing"
)

func TestAMemoForgetsTheOldest(t *testing.T) {
	var m memo[bool]
	m.put("", true)
	if m.get("") {
		t.Error("a response with no id is taken for another")
	}
	for i := range 2*memoLimit + 1 {
		m.put(strconv.Itoa(i), true)
	}
	if first, recent := m.get("0"), m.get(strconv.Itoa(memoLimit+1)); first || !recent {
		t.Errorf("has the first: %t, and a recent one: %t", first, recent)
	}
}
