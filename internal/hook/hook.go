// Package hook gives other packages of this project what the root package does not export.
package hook

// CallOf is a func(*match.Call, []string) genaiusage.Call. Its type cannot be named here, since the root package imports this one.
var CallOf any
