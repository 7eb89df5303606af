package main

import "runtime/debug"

// released is set by scripts/release, since Go knows the version only of a tagged commit.
var released string

func version() string {
	if released != "" {
		return released
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
