package spelling

import "testing"

func TestEdits(t *testing.T) {
	for _, c := range []struct {
		a, b string
		want int
	}{
		{"", "", 0}, {"", "id", 2}, {"model", "model", 0},
		{"model", "modl", 1}, {"model", "modal", 1}, {"model", "mdoel", 1}, {"model", "omdle", 2},
		{"kitten", "sitting", 3},
	} {
		if there, back := Edits(c.a, c.b), Edits(c.b, c.a); there != c.want || back != c.want {
			t.Errorf("%q and %q: %d there and %d back, want %d", c.a, c.b, there, back, c.want)
		}
	}
}
