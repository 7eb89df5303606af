package bench

import (
	"context"
	"math"
	"testing"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/testkit/corpus"
)

func allocations(s *script, way string) float64 {
	tracer := tracersOf(attach(way, new(genaiusage.Processor)))
	emit := func() { s.emit(context.Background(), tracer) }
	for range corpus.Size(20_000) {
		emit()
	}
	return math.Round(testing.AllocsPerRun(200, emit))
}

func TestAllocationsOverTheSDK(t *testing.T) {
	for _, c := range []struct {
		name   string
		script script
		most   map[string]float64 // for a whole trace
	}{
		{"clean", agent(false), map[string]float64{"processor": 0, "beside": 0, "repair": 0, "wrap": 20}},
		{"http", http(), map[string]float64{"processor": 0, "beside": 0, "repair": 0, "wrap": 4}},
		{"mixed", mixed(), map[string]float64{"processor": 0}},
		{"heavy", agent(false, heavy()...), map[string]float64{"processor": 0}},
		{"json", genkit(), map[string]float64{"processor": 0}},
		{"finding", agent(true), map[string]float64{"processor": 9, "repair": 11}},
	} {
		base := allocations(&c.script, "sdk")
		for way, most := range c.most {
			if extra := allocations(&c.script, way) - base; extra > most {
				t.Errorf("%s, %s: %v more allocations than the SDK, want at most %v", c.name, way, extra, most)
			}
		}
	}
}
