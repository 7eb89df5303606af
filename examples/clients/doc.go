// Package clients holds only tests. They send the providers' real Go clients through
// the receipt transport to a mock on loopback, and compare what is counted with its ledger.
package clients
