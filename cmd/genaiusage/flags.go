package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
	"go.opentelemetry.io/otel/trace"

	"github.com/genaiusage/genaiusage"
)

type options struct {
	files               []string
	ignored             []genaiusage.Option
	keys                genaiusage.Keys
	strict              bool
	tree, json, version bool
	trace               string
	by                  []string
	billed              genaiusage.Usage
	tolerance           genaiusage.BillOption
	failOn              genaiusage.Severity
}

func (o *options) flags() *pflag.FlagSet {
	f := pflag.NewFlagSet("genaiusage", pflag.ContinueOnError)
	f.SortFlags = false
	f.SetOutput(io.Discard)
	f.BoolVar(&o.tree, "tree", false, "draw each trace, with what every span shows and counts for")
	f.Func("trace", "report on and draw only the trace whose `ID` starts so", o.setTrace)
	f.StringArrayVar(&o.by, "by", nil, "add a breakdown by the attribute `KEY`; repeatable")
	f.Func("billed-input", "reconcile with `N` billed input tokens, cache included", setCount(&o.billed.Input))
	f.Func("billed-output", "reconcile with `N` billed output tokens, reasoning included", setCount(&o.billed.Output))
	f.Func("tolerance", "the `SHARE` of the bill that the count may be off by, as 2% or 0.02 (default 2%)", o.setTolerance)
	f.Func("key", "read a key of your own, as `COUNTER=KEY`: input, output, cache_read, cache_write or reasoning; repeatable", o.addKey)
	f.StringArrayVar(&o.keys.CacheExclusiveScopes, "cache-exclusive", nil, "input leaves out cache in this `SCOPE`; repeatable")
	f.StringArrayVar(&o.keys.CacheInclusiveScopes, "cache-inclusive", nil, "input holds cache in this `SCOPE`; repeatable")
	f.StringArrayVar(&o.keys.ReasoningExclusiveScopes, "reasoning-exclusive", nil, "output leaves out reasoning in this `SCOPE`; repeatable")
	f.StringArrayVar(&o.keys.ReasoningInclusiveScopes, "reasoning-inclusive", nil, "output holds reasoning in this `SCOPE`; repeatable")
	f.BoolVar(&o.strict, "strict", false, "make any nesting, a missing call id and a space in a tool name errors")
	f.Func("ignore", "hide the findings of a `RULE`, or of RULE:SCOPE; repeatable", o.ignore)
	f.Func("fail-on", "exit 1 from this `LEVEL` up: info, warning, error or never (default error)", o.setFailOn)
	f.BoolVar(&o.json, "json", false, "print the report as JSON")
	f.BoolVar(&o.version, "version", false, "print the version")
	return f
}

func help() string {
	return `Count each token in exported OpenTelemetry GenAI traces once.

Usage:
  genaiusage audit [flags] FILE...

FILE is OTLP/JSON or Go's stdouttrace output, gzipped or not. A folder means
the trace files in it, and - is standard input.

Flags:
` + new(options).flags().FlagUsagesWrapped(80) + `
Examples:
  genaiusage audit traces.jsonl
  genaiusage audit exports/ --by tenant.id
  genaiusage audit traces.jsonl --billed-input 4200 --billed-output 310
  genaiusage audit traces.jsonl --trace 4bf92f35
  genaiusage audit - --json --fail-on warning < traces.jsonl

Exit status:
  0  nothing reaches --fail-on
  1  something does, or the count does not match the bill
  2  the check could not run
`
}

func parseFlags(args []string) (*options, error) {
	o := &options{failOn: genaiusage.SeverityError}
	f := o.flags()
	if err := f.Parse(args); err != nil || o.version {
		return o, err
	}
	switch command := f.Arg(0); {
	case command == "help":
		return nil, pflag.ErrHelp
	case command == "":
		return nil, errors.New("no command: try genaiusage audit FILE")
	case command != "audit":
		return nil, fmt.Errorf("unknown command %q: try genaiusage audit FILE", command)
	case f.NArg() == 1:
		return nil, errors.New("name a file or a folder, or - for standard input")
	case o.billed != genaiusage.Usage{}:
		// A bill that cannot be checked is refused before any file is read.
		if _, err := genaiusage.ReconcileBill(genaiusage.Report{}, o.billed); errors.Is(err, genaiusage.ErrInvalidBill) {
			return nil, errors.New("the bill has no positive figure")
		}
	case o.tolerance != nil:
		return nil, errors.New("--tolerance needs --billed-input or --billed-output")
	}
	o.files = f.Args()[1:]
	return o, o.keys.Validate()
}

func (o *options) setTrace(id string) error {
	if o.trace, o.tree = strings.ToLower(id), true; id == "" || len(id) > 32 || strings.Trim(o.trace, "0123456789abcdef") != "" {
		return errors.New("want up to 32 hex digits")
	}
	return nil
}

func setCount(c *genaiusage.Count) func(string) error {
	return func(text string) error {
		n, err := strconv.ParseUint(strings.ReplaceAll(text, ",", ""), 10, 63)
		if err != nil || strings.Contains(text, ",") && text != grouped(int64(n)) {
			return errors.New("want a whole number of tokens")
		}
		*c = genaiusage.Tokens(int64(n))
		return nil
	}
}

func (o *options) setTolerance(text string) error {
	number, percent := strings.CutSuffix(text, "%")
	share, err := strconv.ParseFloat(number, 64)
	if percent {
		share /= 100
	}
	if valid := share >= 0 && share < 1; err != nil || !valid {
		return errors.New("want a share below 100%, such as 2% or 0.02")
	}
	o.tolerance = genaiusage.WithTolerance(share)
	return nil
}

func (o *options) addKey(text string) error {
	k := &o.keys
	counter, key, _ := strings.Cut(text, "=")
	list := map[string]*[]string{"input": &k.Input, "output": &k.Output, "cache_read": &k.CacheRead, "cache_write": &k.CacheWrite, "reasoning": &k.Reasoning}[counter]
	if list == nil {
		return errors.New("want input, output, cache_read, cache_write or reasoning, then = and an attribute key")
	}
	*list = append(*list, key)
	return nil
}

func (o *options) ignore(list string) error {
	for item := range strings.SplitSeq(list, ",") {
		parts := strings.SplitN(item, ":", 2)
		rule, err := genaiusage.ParseRule(parts[0])
		if err != nil {
			return err
		}
		o.ignored = append(o.ignored, genaiusage.Ignore(rule, parts[1:]...))
	}
	return nil
}

func (o *options) setFailOn(level string) error {
	i := slices.Index([]string{"info", "warning", "error", "never"}, level)
	if i < 0 {
		return errors.New("want info, warning, error or never")
	}
	o.failOn = genaiusage.Severity(i)
	return nil
}

// analysis returns the library's options for what the flags ask.
func (o *options) analysis() []genaiusage.Option {
	opts := append(slices.Clone(o.ignored), genaiusage.WithGroupBy(o.by...), genaiusage.WithKeys(o.keys))
	if o.strict {
		opts = append(opts, genaiusage.WithStrict())
	}
	if o.trace != "" {
		opts = append(opts, genaiusage.WithTraceFilter(func(id trace.TraceID) bool { return strings.HasPrefix(id.String(), o.trace) }))
	}
	return opts
}
