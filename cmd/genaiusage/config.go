package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/settings"
)

// config is the settings of the Collector's processor.
type config struct {
	Strict bool
	Ignore []settings.Ignore
	Keys   settings.Keys
	// These mean nothing to an audit.
	Mode        string
	MaxSpans    string `yaml:"max_spans"`
	IdleTimeout string `yaml:"idle_timeout"`
}

const maxConfig = 1 << 20

// readConfig takes the processor's settings, alone or from a Collector's whole configuration.
func (o *options) readConfig(path string) error {
	o.configFiles = append(o.configFiles, path)
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	text, err := io.ReadAll(io.LimitReader(f, maxConfig+1))
	if err = errors.Join(err, f.Close()); err != nil || len(text) > maxConfig {
		return cmp.Or(err, errors.New("the file is larger than 1 MiB"))
	}
	if text, err = settingsIn(text); err != nil {
		return err
	}
	var c config
	strict := yaml.NewDecoder(bytes.NewReader(text))
	strict.KnownFields(true)
	if err := strict.Decode(&c); err != nil && !errors.Is(err, io.EOF) {
		return errors.New(strings.Join(strings.Fields(goType.ReplaceAllString(err.Error(), "")), " "))
	}
	return o.apply(&c)
}

// goType matches the end of a YAML error, which names a type that users do not know.
var goType = regexp.MustCompile(` in type .*`)

// settingsIn returns the part of a file that is the processor's.
func settingsIn(text []byte) ([]byte, error) {
	var top map[string]yaml.Node
	if err := yaml.Unmarshal(text, &top); err != nil {
		return nil, err
	}
	processors, isWhole := top["processors"]
	if isWhole {
		top = nil
		if err := processors.Decode(&top); err != nil {
			return nil, err
		}
	}
	maps.DeleteFunc(top, func(name string, _ yaml.Node) bool { return !strings.HasPrefix(name+"/", "genai_usage/") })
	switch {
	case len(top) == 0 && !isWhole:
		return text, nil
	case len(top) != 1:
		return nil, fmt.Errorf("want one genai_usage processor, and found %d", len(top))
	}
	// Decoding resolves aliases, whose anchors may lie outside this part.
	var part map[string]any
	if err := slices.Collect(maps.Values(top))[0].Decode(&part); err != nil {
		return nil, err
	}
	return yaml.Marshal(part)
}

func (o *options) apply(c *config) error {
	for _, ignore := range c.Ignore {
		if err := o.hide(ignore.Rule, ignore.Scopes); err != nil {
			return err
		}
	}
	o.strict, o.configKeys = o.strict || c.Strict, append(o.configKeys, genaiusage.Keys(c.Keys))
	return settings.Custom(&c.Keys).Validate()
}
