package tracefile_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/genaiusage/genaiusage/tracefile"
)

// jaegerAnswer is what /api/v3/traces gives for spans whose ids end in these digits.
func jaegerAnswer(ids ...int) string { return `{"result":` + request(ids...) + "}" }

func request(ids ...int) string {
	var spans []string
	for _, id := range ids {
		spans = append(spans, fmt.Sprintf(`"spanId":"%016d","endTimeUnixNano":"9"`, id))
	}
	return strings.TrimSpace(otlpSpan(strings.Join(spans, "},{")))
}

// idsIn reads each text under its name, and returns the last digit of each span's id.
func idsIn(option tracefile.Option, name, text string) (ids []int) {
	for span, err := range tracefile.Read(name, strings.NewReader(text), option) {
		ids = append(ids, int(must(span, err).SpanID[7]))
	}
	return ids
}

func TestASpanThatTwoAnswersShareIsReadOnce(t *testing.T) {
	const jaegerTrace = `{"spans":[{"spanID":"0000000000000001","startTime":1}],"processes":{}}`
	tempo := strings.ReplaceAll(request(1, 2), "resourceSpans", "batches")
	for reason, c := range map[string]struct {
		text string
		want []int
	}{
		"an answer for each service":       {jaegerAnswer(1, 2) + jaegerAnswer(2, 3) + "\n" + jaegerAnswer(1), []int{1, 2, 3}},
		"answers in an array":              {"[" + jaegerAnswer(1, 2) + "," + jaegerAnswer(2, 3) + "]", []int{1, 2, 3}},
		"answers that are parsed apart":    {jaegerAnswer(1) + strings.Repeat("\n{}", 10_000) + "\n" + jaegerAnswer(1, 2), []int{1, 2}},
		"Jaeger's lists, merged":           {`{"data":[` + jaegerTrace + "," + jaegerTrace + "]}", []int{1}},
		"a trace fetched twice from Tempo": {tempo + "\n" + `{"trace":` + request(1, 2) + "}", []int{1, 2}},
		"the backend holds the span twice": {jaegerAnswer(1, 1) + jaegerAnswer(1, 1), []int{1, 1}},
		"an exporter sent the span twice":  {request(1) + "\n" + request(1), []int{1, 1}},
		"the span has ended since":         {strings.Replace(jaegerAnswer(1), `"9"`, `"0"`, 1) + jaegerAnswer(1), []int{1, 1}},
	} {
		if diff := cmp.Diff(c.want, idsIn(nil, "file", c.text)); diff != "" {
			t.Errorf("%s:\n%s", reason, diff)
		}
	}
}

func TestWithoutOverlap(t *testing.T) {
	option := tracefile.WithoutOverlap()
	want := [][]int{{1, 2, 2}, {3}, {4}, nil}
	// The command reads its files a second time to count them without their receipts.
	for range 2 {
		got := [][]int{
			idsIn(option, "a", request(1, 2)+"\n"+request(2)), idsIn(option, "b", jaegerAnswer(2, 3)),
			idsIn(option, "c", request(3, 4)), idsIn(option, "d", request(1)),
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	}
}

func TestAMissingPageIsNamed(t *testing.T) {
	page := func(paging string) string {
		return `{"data":[{"span_id":"000000000000000b","start_time":1}],` + paging + "}\n"
	}
	numbered := func(numbers ...int) (text string) {
		for _, n := range numbers {
			text += page(fmt.Sprintf(`"meta":{"page":%d,"totalPages":3}`, n))
		}
		return text
	}
	const more = "the export says that it has more pages"
	langfuse, phoenix := page(`"meta":{"cursor":"abc"}`), page(`"next_cursor":"abc"`)
	for text, want := range map[string]string{
		langfuse:                                 "file:1: " + more,
		langfuse + langfuse:                      "file:2: " + more,
		langfuse + `{"level":"info","meta":{}}`:  more,
		phoenix:                                  more,
		page(`"nextPageToken":"abc"`):            more,
		numbered(1):                              "3 in all, and this file lacks page 2",
		numbered(1, 3):                           "lacks page 2",
		numbered(3, 2):                           "lacks page 1",
		langfuse + page(`"meta":{}`):             "",
		langfuse + `{"data":[],"meta":{}}`:       "",
		phoenix + page(`"next_cursor":null`):     "",
		numbered(3, 1, 2):                        "",
		page(`"meta":{"page":1,"totalPages":1}`): "",
		request(1) + `{"data":[7],"meta":{"cursor":"abc"}}`: "",
	} {
		_, skipped, err := read(strings.NewReader(text))
		if len(skipped) != min(len(want), 1) || !strings.Contains(fmt.Sprint(errors.Join(skipped...)), want) || err != nil {
			t.Errorf("%s gave %v, %v; want %q", text, skipped, err, want)
		}
	}
}

func TestAnAnswerThatIsAnErrorIsNamed(t *testing.T) {
	for text, isLoss := range map[string]bool{
		`{"error":{"httpCode":500,"message":"storage timeout"}}`:                    true,
		`[{"error":{"grpcCode":4,"httpCode":504,"message":"storage timeout"}}]`:     true,
		`{"error":{"httpCode":404,"message":"No traces found"}}`:                    false,
		`{"level":"error","error":{"httpCode":500,"message":"a line of some log"}}`: false,
		`{"error":"none"}`: false,
	} {
		spans, skipped, err := read(strings.NewReader(jaegerAnswer(1) + "\n" + text))
		if len(spans) != 1 || err != nil || (skipped != nil) != isLoss || isLoss && !strings.Contains(skipped[0].Error(), "storage timeout") {
			t.Errorf("%s gave %d spans, %v, %v", text, len(spans), skipped, err)
		}
	}
}
