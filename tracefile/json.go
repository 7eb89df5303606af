package tracefile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
	"go.opentelemetry.io/otel/attribute"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/genaiusage/genaiusage/internal/slab"
)

// batch is documents that are parsed together.
type batch struct {
	documents []document
	// text holds a copy of theirs.
	text *bytes.Buffer
}

var batchTexts = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// batchSize is enough text to be worth a goroutine, and so are batchDocuments.
const batchSize, batchDocuments = 256 << 10, 4096

func (b *batch) isFull() bool { return b.text.Len() >= batchSize || len(b.documents) >= batchDocuments }

func (b *batch) add(d document) {
	if b.text == nil {
		b.text, _ = batchTexts.Get().(*bytes.Buffer)
	}
	start := b.text.Len()
	b.text.Write(d.text)
	d.text = b.text.Bytes()[start:]
	b.documents = append(b.documents, d)
}

// parser reads JSON. Its first error sticks, and ends every loop.
type parser struct {
	in *jsontext.Decoder
	// text is what in reads.
	text []byte
	err  error
	*harvest
	document *document
	filter
	// room is how many more bytes the document may take once it is read.
	room int

	keys map[string]knownKey
	// These hold what many spans repeat, by its JSON.
	resources map[string][]attribute.KeyValue
	scopes    map[string]origin
	statuses  map[string]sdktrace.Status
	// lists and texts spare each attribute an allocation.
	lists slab.Slab[attribute.KeyValue]
	texts strings.Builder
	// observed holds the ids of Langfuse's observations, which its export lists twice.
	observed map[string]bool
	// These are memory that is used again and again. There is an object for each depth.
	objects  [maxPartDepth + 1]object
	scratch  []attribute.KeyValue
	unquoted []byte
}

var decoders = sync.Pool{New: func() any { return new(jsontext.Decoder) }}

const maxParsed, maxValue = 360 << 20, 16 << 20

var errTooMany = errors.New("a document holds too many spans or attributes, or a value above 16 MiB: write one export request a line, and shorten its values")

func (b batch) parse(f filter) *harvest {
	h, _ := harvests.Get().(*harvest)
	if b.documents == nil {
		return h
	}
	p := parser{harvest: h, filter: f, resources: map[string][]attribute.KeyValue{}, scopes: map[string]origin{}, statuses: map[string]sdktrace.Status{}}
	p.keys, _ = f.knownKeys.Get().(map[string]knownKey)
	defer f.knownKeys.Put(p.keys)
	for i := 0; i < len(b.documents) && p.fatal == nil; i++ {
		if d := &b.documents[i]; d.protobuf != nil {
			p.parseProtobuf(d)
		} else {
			p.parseDocument(d)
		}
	}
	if b.text != nil {
		b.text.Reset()
		batchTexts.Put(b.text)
	}
	return p.harvest
}

// notANumber matches what Python writes for such a float, which is not JSON.
var notANumber = regexp.MustCompile(`(": ?)(?:NaN|-?Infinity)(\s*[,}])`)

func (p *parser) parseDocument(d *document) {
	spans, problems := len(p.spans), len(p.problems)
	p.document, p.room, p.observed = d, maxParsed, nil
	err := p.readValues(d.text)
	var syntax *jsontext.SyntacticError
	if errors.As(err, &syntax) && bytes.ContainsAny(d.text[syntax.ByteOffset:min(int(syntax.ByteOffset)+2, len(d.text))], "NI") {
		p.spans, p.problems, p.room, p.observed = p.spans[:spans], p.problems[:problems], maxParsed, nil
		d.text = notANumber.ReplaceAll(d.text, []byte("${1}null$2"))
		err = p.readValues(d.text)
	}
	switch {
	case errors.Is(err, errTooMany):
		p.spans, p.fatal = nil, &problem{line: d.line, err: err}
	case err != nil && (!d.inLog || len(p.spans) == spans):
		p.noteBroken(d, err)
	}
}

// readValues keeps the spans of the values that are whole.
func (p *parser) readValues(text []byte) error {
	return p.within(text, func() {
		for p.in.PeekKind() != 0 && p.err == nil {
			spans := len(p.spans)
			p.search(0, false)
			if p.err != nil {
				p.spans = p.spans[:spans]
			}
		}
		if _, err := p.in.ReadToken(); !errors.Is(err, io.EOF) {
			p.fail(err)
		}
	})
}

// noteBroken passes over a line of a log that merely begins with a brace.
func (p *parser) noteBroken(d *document, err error) {
	broken := problem{line: d.line, ofTraces: looksLikeTraces(d.text)}
	var syntax *jsontext.SyntacticError
	if errors.As(err, &syntax) {
		broken.line, err = p.lineAt(syntax.ByteOffset), syntax.Err
	}
	rest := bytes.TrimLeft(d.text, "{[ \t\r\n")
	switch form := unreadableForm(d.text); {
	case form != "":
		broken.line, broken.err, broken.ofTraces = d.line, errors.New(form), true
	case errors.Is(err, io.ErrUnexpectedEOF) && d.last:
		broken.line, broken.err, broken.cutOff = d.line, errors.New("broken JSON: the file ends inside this document"), true
	case !broken.ofTraces && len(rest) > 0 && rest[0] != '"' && rest[0] != ']':
		return
	default:
		broken.err = fmt.Errorf("broken JSON: %w", err)
	}
	p.problems = append(p.problems, broken)
}

func (p *parser) lineAt(offset int64) int {
	text := bytes.TrimSpace(p.document.text)
	return p.document.line + bytes.Count(text[:min(int(offset), len(text))], []byte("\n"))
}

// within has read take its values from text, and returns the error in that.
func (p *parser) within(text []byte, read func()) error {
	outer, outerText, outerErr := p.in, p.text, p.err
	p.in, _ = decoders.Get().(*jsontext.Decoder)
	p.text = text
	p.in.Reset(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	read()
	p.in.Reset(strings.NewReader(""))
	decoders.Put(p.in)
	err := p.err
	p.in, p.text, p.err = outer, outerText, outerErr
	return err
}

func (p *parser) fail(err error) {
	if p.err == nil {
		p.err = err
	}
}

// spend fails once a document has taken more memory than its share.
func (p *parser) spend(bytes int) {
	p.room -= bytes
	if p.room < 0 {
		p.fail(errTooMany)
	}
}

// raw consumes a value. The result is void once the next has been read.
func (p *parser) raw() []byte {
	value, err := p.in.ReadValue()
	if err != nil {
		p.fail(err)
	}
	return value
}

// written is like raw, but the result is a part of the text, and lasts as long as that.
func (p *parser) written() []byte {
	size := len(p.kept())
	end := int(p.in.InputOffset())
	return p.text[end-size : end]
}

// value consumes a value that is small, or that is needed whole.
func (p *parser) value() gjson.Result {
	raw := string(p.kept())
	if strings.HasPrefix(raw, `"`) && strings.IndexByte(raw, '\\') < 0 { // it has been scanned once already
		return gjson.Result{Type: gjson.String, Raw: raw, Str: raw[1 : len(raw)-1]}
	}
	return gjson.Parse(raw)
}

// remembered consumes a value, and has it read only if its JSON is new.
func remembered[T any](p *parser, known map[string]T, read func(*parser) T) T {
	raw := p.kept()
	value, ok := known[string(raw)]
	if !ok && p.err == nil {
		p.fail(p.within(raw, func() { value = read(p) }))
		known[string(raw)] = value
	}
	return value
}

// textBlock bounds the memory that one short text keeps alive.
const textBlock = 4 << 10

// shortText is like string(b).
func (p *parser) shortText(b []byte) string {
	if p.texts.Cap()-p.texts.Len() < len(b) {
		p.texts.Reset()
		p.texts.Grow(textBlock)
	}
	p.texts.Write(b)
	return p.texts.String()[p.texts.Len()-len(b):]
}

// textIn returns what a JSON string holds, and any other value as it is.
func textIn(raw []byte) []byte {
	if !bytes.HasPrefix(raw, []byte(`"`)) {
		return raw
	}
	text, _ := jsontext.AppendUnquote(nil, raw) // it mends what is not UTF-8
	return text
}

// kept is like raw, for a value that is about to be copied.
func (p *parser) kept() []byte {
	raw := p.raw()
	if len(raw) > maxValue {
		p.fail(errTooMany)
		return nil
	}
	return raw
}

// each consumes an object or an array, and calls read until it ends. It passes over any other value.
func (p *parser) each(opening, closing jsontext.Kind, read func()) {
	if p.in.PeekKind() != opening {
		p.raw()
		return
	}
	_, err := p.in.ReadToken()
	for p.fail(err); p.err == nil && p.in.PeekKind() != closing; {
		read()
	}
	_, err = p.in.ReadToken()
	p.fail(err)
}

// fields calls read with the name of each field, as it is written. read must consume the value.
func (p *parser) fields(read func(name []byte)) {
	p.each('{', '}', func() {
		if name := p.raw(); p.err == nil {
			read(name[1 : len(name)-1])
		}
	})
}

// items calls read for each item, which it must consume.
func (p *parser) items(read func()) { p.each('[', ']', read) }
