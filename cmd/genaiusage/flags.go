package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/bill"
	"github.com/genaiusage/genaiusage/internal/settings"
)

type options struct {
	command string
	args    []string
	// These are paths.
	save, output, csv, html, ledger, chargeback, pricesFile string
	bills, baselines, configFiles                           []string
	// configured holds what is ignored, and configKeys the keys of each --config.
	configured            []genaiusage.Option
	configKeys            []genaiusage.Keys
	keys                  settings.Keys
	strict                bool
	receipts, streamUsage bool
	tree, json, version   bool
	trace                 string
	by                    []string
	billed                genaiusage.Usage
	accounts              map[string][]string
	bill                  *bill.Reconciler
	costs                 []bill.Cost
	hasCostsByModel       bool
	baseline              *baseline
	// These are nil unless they were given.
	tolerance, invoice, maxIncrease, maxCost *float64
	sampleRate                               float64
	prices                                   genaiusage.Prices
	since, until                             time.Time
	failOn                                   genaiusage.Severity
}

func (o *options) flags() *pflag.FlagSet {
	f := pflag.NewFlagSet("genaiusage", pflag.ContinueOnError)
	f.SortFlags = false
	f.SetOutput(io.Discard)
	f.BoolVar(&o.receipts, "receipts", false, "with run, verify each call by the provider's response, through a proxy on loopback")
	f.BoolVar(&o.streamUsage, "stream-usage", false, "with --receipts, ask each OpenAI-style stream for its usage, and hide that from the program")
	f.BoolVar(&o.tree, "tree", false, "draw each trace, with what every span shows and counts for")
	f.Func("trace", "report on and draw only the trace whose `ID` starts so", o.setTrace)
	f.Func("by", "add a breakdown by `KEY`: day, hour, trace, model, provider, agent, tool, service, scope or an attribute; cross keys with commas; repeatable", o.addBreakdown)
	f.Func("since", "count only the calls that began at this `TIME` or later, as 2026-12-01 or 2026-12-01T14:00; it is UTC unless it has an offset", setTime(&o.since))
	f.Func("until", "count only the calls that began before this `TIME`", setTime(&o.until))
	f.Func("bill", "reconcile with a provider's export of usage or of costs in `FILE`; repeatable", o.addBill)
	f.Func("bill-of", "as --bill, with a name for the file's account, as `ACCOUNT=FILE`; repeatable", o.addBillOf)
	f.Func("invoice", "explain an invoice of so many `USD`", o.setInvoice)
	f.Func("billed-input", "reconcile with `N` billed input tokens, cache included", setCount(&o.billed.Input))
	f.Func("billed-output", "reconcile with `N` billed output tokens, reasoning included", setCount(&o.billed.Output))
	f.Func("tolerance", "the `SHARE` of the bill that the count may be off by, as 2% or 0.02 (default 2%)", o.setTolerance)
	f.Func("baseline", "say what changed the cost since the traces or the ledger at `PATH`; repeatable", o.addBaseline)
	f.Func("max-increase", "with --baseline, exit 1 if the cost of a run rose by more than this `SHARE`, as 10%", o.setMaxIncrease)
	f.Func("max-cost", "exit 1 if the total cost is above so many `USD`", setDollars(&o.maxCost))
	f.Func("sample-rate", "the `SHARE` of traces that a sampler kept, as 10% or 0.1, where their trace state does not say", o.setSampleRate)
	f.StringVar(&o.pricesFile, "prices", "", "take your own rates from `FILE`, before the built-in list prices; none gives no costs")
	f.Func("key", "read a key of your own, as `COUNTER=KEY`: input, output, cache_read, cache_write or reasoning; repeatable", o.addKey)
	f.StringArrayVar(&o.keys.CacheExclusiveScopes, "cache-exclusive", nil, "input leaves out cache in this `SCOPE`; repeatable")
	f.StringArrayVar(&o.keys.CacheInclusiveScopes, "cache-inclusive", nil, "input holds cache in this `SCOPE`; repeatable")
	f.StringArrayVar(&o.keys.ReasoningExclusiveScopes, "reasoning-exclusive", nil, "output leaves out reasoning in this `SCOPE`; repeatable")
	f.StringArrayVar(&o.keys.ReasoningInclusiveScopes, "reasoning-inclusive", nil, "output holds reasoning in this `SCOPE`; repeatable")
	f.Func("config", "take keys, ignore and strict from a `FILE` with the settings of the Collector's processor", o.readConfig)
	f.BoolVar(&o.strict, "strict", false, "make any nesting, a missing call id and a space in a tool name errors")
	f.Func("ignore", "hide the findings of a `RULE`, or of RULE:SCOPE; repeatable", o.ignore)
	f.Func("fail-on", "exit 1 from this `LEVEL` up: info, warning, error or never (default error)", o.setFailOn)
	f.BoolVar(&o.json, "json", false, "print the report as JSON")
	f.StringVar(&o.output, "output", "", "write the report to `FILE`")
	f.StringVar(&o.html, "html", "", "also write the report to `FILE` as one web page")
	f.StringVar(&o.csv, "csv", "", "also write the calls to `FILE`, one a row")
	f.StringVar(&o.chargeback, "chargeback", "", "also write the invoice, shared by the first --by, to `FILE` as CSV")
	f.StringVar(&o.ledger, "ledger", "", "also write the calls to `FILE` as a ledger, which audit can sum with others")
	f.StringVar(&o.save, "save", "", "with run or listen, keep the spans in `FILE` as OTLP/JSON")
	f.BoolVar(&o.version, "version", false, "print the version")
	return f
}

func help() string {
	return `Count each token in OpenTelemetry GenAI traces once.

Usage:
  genaiusage audit [flags] FILE...
  genaiusage run [flags] -- COMMAND...
  genaiusage listen [flags] [ADDRESS]

audit reads OTLP, Jaeger, Zipkin, Langfuse, Phoenix, MLflow, console exporters
and ledgers. A folder means the files in it, and - is standard input.
run starts a program that exports OTLP, and reports when it ends.
listen receives OTLP on localhost:4317 and 4318, and reports on Ctrl-C.

Flags:
` + new(options).flags().FlagUsagesWrapped(80) + `
Examples:
  genaiusage run -- python agent.py
  genaiusage run --receipts -- python agent.py
  genaiusage audit traces.jsonl
  genaiusage audit exports/ --by tenant.id,model --since 2026-12-01
  genaiusage audit exports/ --bill usage.csv --html report.html
  genaiusage audit exports/ --bill costs.json --by tenant.id --chargeback c.csv
  genaiusage run --receipts --baseline main.jsonl --max-increase 10% -- pytest
  genaiusage audit traces.jsonl --billed-input 4200 --billed-output 310
  genaiusage audit traces.jsonl --trace 4bf92f35
  genaiusage audit - --json --fail-on warning < traces.jsonl

Exit status:
  0  nothing reaches --fail-on
  1  something does, the count does not match the bill, or a limit fails
  2  the check could not run
If the command of run fails, its status is returned.
`
}

func parseFlags(args []string) (*options, error) {
	o := &options{failOn: genaiusage.SeverityError}
	f := o.flags()
	if len(args) > 0 && args[0] == "run" {
		// The flags after the program's name are its own.
		f.SetInterspersed(false)
		o.command, args = args[0], args[1:]
	}
	if err := f.Parse(args); err != nil || o.version {
		return o, err
	}
	o.args = f.Args()
	if o.command == "" && f.NArg() > 0 {
		o.command, o.args = o.args[0], o.args[1:]
	}
	if err := cmp.Or(o.checkArgs(), o.checkPeriod(), o.loadPrices(), settings.Custom(&o.keys).Validate()); err != nil {
		return o, err
	}
	return o, o.checkLimits()
}

func (o *options) checkArgs() error {
	const try = "try genaiusage audit FILE, or genaiusage run -- COMMAND"
	switch {
	case o.command == "help":
		return pflag.ErrHelp
	case o.command == "":
		return errors.New("no command: " + try)
	case commands[o.command] == nil:
		return fmt.Errorf("unknown command %q: %s", o.command, try)
	case o.command == "audit" && len(o.args) == 0:
		return errors.New("name a file or a folder, or - for standard input")
	case o.command == "audit" && o.save != "":
		return errors.New("--save is for run and listen")
	case o.command != "run" && o.receipts:
		return errors.New("--receipts is for run")
	case o.streamUsage && !o.receipts:
		return errors.New("--stream-usage needs --receipts")
	case o.receipts && o.sampleRate != 0:
		return errors.New("--receipts counts every call, so it leaves nothing for --sample-rate to estimate")
	case o.command == "run" && len(o.args) == 0:
		return errors.New("name the command to run, after --")
	case o.command == "listen" && len(o.args) > 1:
		return errors.New("name one address, such as localhost:4318")
	}
	return nil
}

// analysis returns the library's options for what the flags ask.
func (o *options) analysis() []genaiusage.Option {
	opts := append(slices.Clone(o.configured), genaiusage.WithGroupBy(o.attributes()...), genaiusage.WithPrices(o.prices), genaiusage.WithPeriod(o.since, o.until))
	for _, keys := range o.allKeys() {
		opts = append(opts, genaiusage.WithKeys(keys))
	}
	if o.strict {
		opts = append(opts, genaiusage.WithStrict())
	}
	if o.trace != "" {
		opts = append(opts, genaiusage.WithTraceFilter(o.wantsTrace))
	}
	return opts
}

func (o *options) allKeys() []genaiusage.Keys {
	return append(slices.Clip(o.configKeys), genaiusage.Keys(o.keys))
}

// declares reports whether the user has said what the scope does with the part.
func (o *options) declares(scope string, p *part) bool {
	return slices.ContainsFunc(o.allKeys(), func(k genaiusage.Keys) bool { return declarationsOf(&k).has(scope, p) })
}

func (o *options) wantsTrace(id trace.TraceID) bool { return strings.HasPrefix(id.String(), o.trace) }

// isWanted reports whether --trace, --since and --until leave a span in the report.
func (o *options) isWanted(id trace.TraceID, start time.Time) bool {
	return o.wantsTrace(id) && !start.Before(o.since) && (o.until.IsZero() || start.Before(o.until))
}

// overlaps reports whether a period, which leaves out its end, reaches between --since and --until.
func (o *options) overlaps(start, end time.Time) bool {
	return (o.since.IsZero() || end.After(o.since)) && (o.until.IsZero() || start.Before(o.until))
}
