// Command mock runs the mock provider. It prints its URL, and serves until its input ends.
package main

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/genaiusage/genaiusage/internal/mockprovider"
)

// latency is enough for spans to overlap, and to follow each other, as they do with a real model.
const latency = 120 * time.Millisecond

func main() {
	provider := mockprovider.StartSlow(latency)
	fmt.Println(provider.URL)
	_, _ = io.Copy(io.Discard, os.Stdin) // any error ends it too
	provider.Close()
}
