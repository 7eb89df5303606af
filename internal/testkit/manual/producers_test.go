package manual

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/testkit/corpus"
)

var update = flag.Bool("update", false, "rewrite the generated tables")

// checkGenerated holds that a page has a table between its two marks.
func checkGenerated(t *testing.T, name, table string) {
	t.Helper()
	const begin, end = "<!-- generated -->\n", "<!-- end of generated -->"
	before, rest, _ := strings.Cut(page(t, name), begin)
	has, after, _ := strings.Cut(rest, end)
	if *update {
		if err := os.WriteFile(filepath.Join(root, name), []byte(before+begin+table+end+after), 0o600); err != nil {
			t.Fatal(err)
		}
	} else if diff := gocmp.Diff(table, has); diff != "" {
		t.Errorf("%s needs -update:\n%s", name, diff)
	}
}

var languages = map[string]string{"go": "Go", "java": "Java", "js": "JavaScript", "py": "Python"}

// producerOf returns the cells that name the producer of a captured case.
func producerOf(c *corpus.Case) string {
	prefix, _, _ := strings.Cut(c.Name, "-")
	first := strings.TrimSuffix(strings.Fields(c.Producer)[0], ",")
	at := strings.LastIndexByte(first, '@')
	return fmt.Sprintf("| %s | %s | %s |", languages[prefix], cmp.Or(c.Title, "`"+first[:at]+"`"), first[at+1:])
}

func describe(cases []corpus.Case) string {
	var (
		multiples []float64
		right     int
		setting   string
	)
	for _, c := range cases {
		r := genaiusage.Analyze(c.Spans)
		flat, bill := corpus.Bill(r.FlatSum), corpus.Bill(c.Billed)
		if corpus.Bill(r.Total) == bill {
			right++
		}
		if c.Setting != "" && flat == bill {
			setting = "`" + strings.ReplaceAll(c.Setting, " ", "` and `") + "`"
		}
		if !strings.HasSuffix(c.Name, "cancelled") && !strings.HasSuffix(c.Name, "aborted") {
			multiples = append(multiples, float64(flat[0]+flat[1])/float64(bill[0]+bill[1]))
		}
	}
	var span []string
	if multiples != nil {
		span = slices.Compact([]string{fmt.Sprintf("%.2f", slices.Min(multiples)), fmt.Sprintf("%.2f", slices.Max(multiples))})
	}
	return fmt.Sprintf(" %s | %d of %d | %s |\n", strings.Join(span, " to "), right, len(cases), setting)
}

func TestProducers(t *testing.T) {
	byProducer := map[string][]corpus.Case{}
	for _, c := range corpus.All(t) {
		if c.Origin == "captured" {
			byProducer[producerOf(&c)] = append(byProducer[producerOf(&c)], c)
		}
	}
	table := "| Language | Producer | Version | Flat sum | genaiusage gives the bill | Setting |\n|---|---|---|---|---|---|\n"
	for _, producer := range slices.Sorted(maps.Keys(byProducer)) {
		table += producer + describe(byProducer[producer])
	}
	checkGenerated(t, "docs/producers.md", table)
}
