package tracefile_test

import (
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/tracefile"
)

func ExampleRead() {
	f, err := os.Open("../testdata/formats/jaeger.json")
	if err != nil {
		log.Fatal(err)
	}
	analyzer := genaiusage.NewAnalyzer()
	for span, err := range tracefile.Read(f.Name(), f, tracefile.WithAttributeFilter(analyzer.Reads)) {
		switch {
		case err == nil:
			analyzer.Add(span)
		case errors.Is(err, tracefile.ErrSkipped):
			fmt.Println("the total may be short:", err)
		default:
			log.Fatal(err)
		}
	}
	fmt.Println(analyzer.Report().Total, f.Close())
	// Output: 2010 in / 166 out <nil>
}
