package ahead

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestResultsComeInTheOrderOfTheirStart(t *testing.T) {
	var q Queue[string]
	second := make(chan struct{})
	q.Start(func() string { <-second; return "first" })
	q.Start(func() string { close(second); return "second" })
	if diff := cmp.Diff([]string{"first", "second"}, []string{q.Take(), q.Take()}); diff != "" || !q.IsEmpty() {
		t.Error(diff, q.IsEmpty())
	}
}
