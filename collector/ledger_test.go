//go:build unix

package genaiusageprocessor

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.opentelemetry.io/otel/attribute"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/testkit/corpus"
	"github.com/genaiusage/genaiusage/internal/testkit/month"
	"github.com/genaiusage/genaiusage/ledger"
)

var sqlPython = flag.String("sql-python", "", "a Python that has duckdb and chdb")

// tenantRow is a row of the manual's queries.
type tenantRow struct {
	Tenant     string
	Input      int64 `json:"input_tokens"`
	Output     int64 `json:"output_tokens"`
	USD        float64
	Unresolved int64 `json:"unresolved_input_tokens"`
}

// december returns runs in the month of the manual's queries, and what each tenant was billed.
func december() (runs []month.Run, billed map[string]tenantRow) {
	runs, billed = month.Runs(1, 300), map[string]tenantRow{}
	for i := range runs {
		r := &runs[i]
		r.IsDoubled, r.Offer, r.Model = true, &month.Offers[0], month.Offers[0].Model
		row := billed[r.Tenant]
		for j := range r.Calls {
			c := &r.Calls[j]
			c.Start, c.CacheWrite = c.Start.AddDate(0, 0, month.Days), 0
			row.Input, row.Output = row.Input+c.Input, row.Output+c.Output
		}
		row.Tenant, row.USD = r.Tenant, row.USD+month.USD(*r)
		billed[r.Tenant] = row
	}
	return runs, billed
}

// keepLedger has two workers take the runs. One restarts midway, when the last of them lack their agents' spans. The first ones are then sent again.
func keepLedger(t *testing.T, runs []month.Run, cut int) (paths []string) {
	t.Helper()
	const config = "ledger.yaml"
	workers := []*collector{launch(t, config), launch(t, config)}
	balancer := launch(t, "balancer.yaml", fmt.Sprint("WORKER_1_PORT=", workers[0].grpc), fmt.Sprint("WORKER_2_PORT=", workers[1].grpc))
	var early, late []genaiusage.Span
	for i := range runs {
		spans := month.Spans(runs[i : i+1])
		for j := range spans {
			spans[j].Attributes = append(spans[j].Attributes, attribute.String("tenant.id", runs[i].Tenant))
		}
		switch last := len(spans) - 1; {
		case i < cut:
			early, late = append(early, spans[:last]...), append(late, spans[last])
		case i%3 == 0:
			early, late = append(early, spans...), append(late, spans...)
		default:
			late = append(late, spans...)
		}
	}
	for _, spans := range [][]genaiusage.Span{early, late} {
		must(0, balancer.post(spans))
		must(0, balancer.post(spans))
		balancer.stop() // which sends what it has
		workers[0].stop()
		workers[0].start()
		balancer.start()
	}
	for _, w := range workers {
		w.stop()
		paths = append(paths, w.output)
	}
	return paths
}

// checkRows wants the bill, with doubt only if runs were cut.
func checkRows(t *testing.T, way string, rows []tenantRow, billed map[string]tenantRow, wasCut bool) {
	t.Helper()
	got, unresolved := map[string]tenantRow{}, int64(0)
	for _, row := range rows {
		unresolved, row.Unresolved = unresolved+row.Unresolved, 0
		got[row.Tenant] = row
	}
	if diff := cmp.Diff(billed, got, cmpopts.EquateApprox(0, 1e-5)); diff != "" || wasCut != (unresolved > 0) {
		t.Errorf("%s, with %d unresolved:\n%s", way, unresolved, diff)
	}
}

func TestTwoWorkersKeepALedgerThroughARestart(t *testing.T) {
	runs, billed := december()
	for _, cut := range []int{0, 30} {
		byTenant := map[string]tenantRow{}
		for c, err := range ledger.ReadFiles(keepLedger(t, runs, cut)...) {
			row, bill := byTenant[c.Attributes["tenant.id"]], corpus.Bill(must(c, err).Usage)
			byTenant[c.Attributes["tenant.id"]] = tenantRow{
				c.Attributes["tenant.id"], row.Input + bill[0], row.Output + bill[1], row.USD + c.Cost.USD, row.Unresolved + corpus.Bill(c.Unresolved)[0],
			}
		}
		checkRows(t, "ReadFiles", slices.Collect(maps.Values(byTenant)), billed, cut > 0)
	}
}

func TestTheLedgerInSQL(t *testing.T) {
	if *sqlPython == "" {
		t.Skip("needs -sql-python")
	}
	runs, billed := december()
	for _, cut := range []int{0, 30} {
		script := exec.Command(*sqlPython, append([]string{"../scripts/ledger.py"}, keepLedger(t, runs, cut)...)...)
		script.Stderr = os.Stderr
		answers := json.NewDecoder(bytes.NewReader(must(script.Output())))
		for _, database := range []string{"DuckDB", "ClickHouse"} {
			var rows []tenantRow
			must(0, answers.Decode(&rows))
			checkRows(t, database, rows, billed, cut > 0)
		}
	}
}
