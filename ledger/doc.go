// Package ledger writes and reads ledgers: files of calls, with one JSON object a line.
//
//	book, err := ledger.Open("calls.jsonl")
//	tp := genaiusage.Wrap(sdk, genaiusage.WithCallHandler(book.Add))
//
// A line states a whole call under its id, so a repeat changes nothing. [ReadFiles] yields each call once.
// docs/ledger.md describes the format.
package ledger
